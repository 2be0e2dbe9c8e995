"""Find reversals between two rules that are worded alike but for one place, or but for their order."""

from collections.abc import Sequence
from itertools import takewhile

from hardwon.learning.relations.words import lemma

_PIVOTS = frozenset({"then", "before", "after", "over", "above", "below", "than", "not"})
_OPPOSITE_PLACES = ({"before", "after"}, {"above", "below"}, {"inside", "outside"})
_DEFINITE = frozenset({"the", "my", "our"})
_PLACING = frozenset({"go", "goes", "put", "keep", "save", "store", "file", "charge", "pay", "book", "work"})
_PLACES = frozenset({"on", "in", "to", "from"})
_PRICING = frozenset({"quote", "bill", "charge", "price", "pay", "prices", "rates"})
_CONDITIONS = frozenset({"for", "when", "whenever", "if", "unless", "also"})
_LONGEST_FILLER = 2


def turns_round(old: Sequence[str], new: Sequence[str]) -> bool:
    """Whether the second wording changes only what can be one way at a time. Both are of rules that ask for a thing."""
    old, new = ([word for word in each if word != "always"] for each in (old, new))
    before = _common_start(old, new)
    after = _common_start(old[len(before) :][::-1], new[len(before) :][::-1])[::-1]
    was, now = (each[len(before) : len(each) - len(after)] for each in (old, new))
    if not was or not now:
        return False
    if {" ".join(was), " ".join(now)} in _OPPOSITE_PLACES:
        return bool(before) and not _CONDITIONS.intersection(before)
    if _PIVOTS.intersection(was) and sorted(was) == sorted(now):
        return was[0] == now[-1] and was[-1] == now[0] and not {"and", "or"}.intersection(was)
    return max(len(was), len(now)) <= _LONGEST_FILLER and _differ(was, now) and _holds_one(before, after)


def _common_start(first: Sequence[str], second: Sequence[str]) -> list[str]:
    return [word for word, _ in takewhile(lambda pair: pair[0] == pair[1], zip(first, second, strict=False))]


def _differ(was: Sequence[str], now: Sequence[str]) -> bool:
    return set(map(lemma, was)).isdisjoint(map(lemma, now))


def _holds_one(before: Sequence[str], after: Sequence[str]) -> bool:
    if len(before) < 2 or _CONDITIONS.intersection(before):
        return False
    if before[-1] == "per":  # "Quote prices per ..."
        return not after and before[0] in _PRICING
    if before[-1] not in _DEFINITE or not after or after[0].endswith("s"):
        return False
    if before[-2] == "use":  # "Use the ... database for tests"
        return len(after) > 2 and after[1] == "for"
    # "Meetings go on the ... calendar"
    return before[-2] in _PLACES and len(after) == 1 and bool(_PLACING.intersection(before))
