"""Lay two texts side by side, with the words that differ marked."""

import re
from dataclasses import dataclass
from difflib import SequenceMatcher
from itertools import zip_longest

Pieces = list[tuple[str, bool]]
"""The parts of a line, each with whether it differs."""
# Matching takes quadratic time. Past these sizes, lines are paired by their place, and a line is marked whole.
_MOST_LINES, _MOST_WORDS = 1_000, 200


@dataclass(frozen=True, slots=True)
class Line:
    before: Pieces
    after: Pieces
    changed: bool


def side_by_side(before: str, after: str) -> list[Line]:
    lines = []
    for _, old, new in _runs(before.splitlines(), after.splitlines(), _MOST_LINES):
        for left, right in zip_longest(old, new, fillvalue=""):
            runs = _runs(re.findall(r"\s+|\S+", left), re.findall(r"\s+|\S+", right), _MOST_WORDS)
            removed = [("".join(words), not same) for same, words, _ in runs if words]
            added = [("".join(words), not same) for same, _, words in runs if words]
            lines.append(Line(removed, added, left != right))
    return lines


def _runs(old: list[str], new: list[str], most: int) -> list[tuple[bool, list[str], list[str]]]:
    if old == new or max(len(old), len(new)) > most:
        return [(old == new, old, new)]
    steps = SequenceMatcher(None, old, new).get_opcodes()
    return [(step == "equal", old[a:b], new[c:d]) for step, a, b, c, d in steps]
