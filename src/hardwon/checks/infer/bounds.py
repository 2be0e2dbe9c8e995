"""Read an amount: "under 100", "at least twice", "3 to 5", "200 or more"."""

import re

from hardwon.checks.infer.clauses import negated
from hardwon.english.lexicon import SMALL_NUMBERS, TENS

_VALUES = SMALL_NUMBERS | TENS | {"a": 1, "single": 1, "once": 1, "twice": 2, "thrice": 3}
NUMBER = (
    rf"(?:\d{{1,3}}(?:,\d{{3}})+|\d{{1,6}}|(?:a|{'|'.join(SMALL_NUMBERS)}) (?:hundred|thousand)"
    rf"|(?:{'|'.join(TENS)})(?:[ -](?:{'|'.join(list(SMALL_NUMBERS)[1:10])}))?|{'|'.join(SMALL_NUMBERS)}"
    r"|a single|once|twice|thrice)\b"
)
_RELATIONS = {
    "at least": r"at ?least|(?:a )?min(?:imum)?(?: of)?|not? (?:less|fewer|shorter) than",
    "at most": (
        r"at most|(?:a )?max(?:imum|\.)?(?: of|:)?|not? (?:more"
        r"|longer|greater) than|up to|within|limit(?: of| is|:)"
    ),
    "over": r"(?:more|longer|greater) than|over|above|beyond|past|exceed(?:s|ing)?",
    "under": r"(?:less|fewer|shorter) than|under|below|< ?",
    "exactly": r"exactly|precisely|only|just",
    "about": r"about|around|roughly|approximately|approx\.?|circa|some|~|first|last|next|top|these|those|the|every",
}
AMOUNT = (
    rf"(?<![\w.$-])(?:(?P<relation>{'|'.join(_RELATIONS.values())}) ?)?(?:between (?P<between>{NUMBER}) and "
    rf"|(?P<low>{NUMBER})(?: (?:to|or) | ?[-–] ?))?(?P<number>{NUMBER})(?P<open>\+| or (?:more|less|fewer))?"
)
TRAILER = (
    r"(?P<trailer>(?: long)?,? (?:or (?:more|less|fewer|longer|shorter|under|so)|max(?:imum)?|tops|at (?:the )?most"
    r"|min(?:imum)?|at least|limit)\b(?! (?:of |than )?\d))?"
)

Bounds = dict[str, int]


def read_bounds(found: re.Match[str], *, bare: str | None) -> Bounds | None:
    """The bounds in a match of AMOUNT and TRAILER. `bare` is the relation meant when only a number is given."""
    number = value(found["number"])
    relation = _relation(found) or bare
    if negated(found):
        relation = {"over": "at most", "under": "at least"}.get(relation or "")
    elif (low := found["between"] or found["low"]) and _relation(found) in (None, "exactly"):
        return _usable({"min": value(low), "max": number})
    options = {
        "at least": {"min": number},
        "at most": {"max": number},
        "over": {"min": number + 1},
        "under": {"max": number - 1},
        "exactly": {"min": number, "max": number},
    }
    return _usable(options[relation]) if relation in options else None


def value(number: str) -> int:
    if number[0].isdigit():
        return int(number.replace(",", ""))
    total = 0
    for word in re.split("[ -]", number.casefold().removeprefix("a ") if "single" in number else number.casefold()):
        scale = {"hundred": 100, "thousand": 1000}.get(word, 1)
        total = total * scale + _VALUES.get(word, 0)
    return total


def _relation(found: re.Match[str]) -> str | None:
    for relation, pattern in _RELATIONS.items():
        if re.fullmatch(pattern, found["relation"] or "", re.I):
            return relation
    after = f"{found['open'] or ''}{found['trailer'] or ''}".lower()
    if not after:
        return None
    if after.endswith(" so"):
        return "about"
    return "at least" if re.search(r"\+|more|longer|min|least", after) else "at most"


def _usable(bounds: Bounds) -> Bounds | None:
    if bounds.get("min") == 0:
        del bounds["min"]
    return bounds if bounds and bounds.get("min", 0) <= bounds.get("max", bounds.get("min", 0)) else None
