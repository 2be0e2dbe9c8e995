"""What a reply says apart from its reasoning, and when two answers are the same."""

import re
import unicodedata

THOUGHT = "think|thinking|thought|reasoning"
_REASONING = re.compile(
    rf"(?:\s*+<({THOUGHT})>.*?(?:</\1>|\Z))+\s*+"
    # Some chat templates put the opening tag in the prompt.
    r"|(?:[^<`]++|<(?!/?think>)|`(?!``|</think>))*+</think>\s*+",
    re.I | re.S,
)
# NFKC would make 2² into 22.
_ON_THE_LINE = re.compile("[^²³¹¼-¾\u2070-\u209f\u2150-\u215f]+")
_CLOSING_MARK = re.compile(r"(?<=[^\s.])[.。]\Z|(?<=[^\W\d_]{2})!\Z")
CUT_SHORT = ("length", "content_filter")
"""The reasons that a provider gives for a reply that it stopped."""
_DANGLING = re.compile(r"\b(?:the|an|and|or|but|of|because|your)\Z")
_FENCE = re.compile(r"^ *+```", re.M)


def without_reasoning(reply: str) -> str:
    """What follows the reasoning that a reply opens with."""
    found = _REASONING.match(reply) if "<" in reply else None
    return reply[found.end() :] if found else reply


def folded(text: str) -> str:
    """Without differences of case, spacing, width, composition or apostrophe."""
    plain = _ON_THE_LINE.sub(lambda run: unicodedata.normalize("NFKC", run[0]), text)
    return " ".join(plain.casefold().replace("’", "'").replace("\u2212", "-").split())


def normal_form(answer: str) -> str:
    return _CLOSING_MARK.sub("", folded(without_reasoning(answer)))


def same_answer(one: str, other: str) -> bool:
    return normal_form(one) == normal_form(other)


def is_whole(draft: str) -> bool:
    """Whether a later draft may replace an earlier one: it says something, and does not plainly break off."""
    answer = without_reasoning(draft).strip()
    return bool(answer) and not _DANGLING.search(answer[-9:]) and len(_FENCE.findall(answer)) % 2 == 0
