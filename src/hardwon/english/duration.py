"""Words that say whether a request is meant for good, or for the work in hand."""

import re

FOR_GOOD = re.compile(
    r"\b(?:always|from (?:now|here) on|going forward|future|any ?more|(?:every|each) time|whenever"
    r"|not (?:just|only))\b",
    re.IGNORECASE,
)
_IN_HAND = re.compile(r"\b(?:this|that|these|those|it|here|an?|today|tomorrow|for now|longer|shorter)\b", re.IGNORECASE)


def points_at_work_in_hand(request: str, *, beside: str) -> bool:
    """As "make it casual" does, with a word that the rule beside it lacks."""
    pointers, known = ({word.lower() for word in _IN_HAND.findall(text)} for text in (request, beside))
    return bool(pointers - known) and not FOR_GOOD.search(request)
