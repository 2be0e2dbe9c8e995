"""Which rows hold which terms."""

import re
from array import array
from bisect import bisect_left
from collections import Counter, defaultdict
from functools import partial

import numpy as np

from hardwon.recall.columns import Rows
from hardwon.recall.english import TIME_WORDS
from hardwon.recall.words import all_terms, terms

# No term of a text holds a space after its first character, so these cannot clash with one.
SAYS_WHEN = "says when"
"""A mark on the rows whose text places something in time."""

_LABEL = re.compile(r"(?:\[[^\]\n]{1,60}\] ?)?([^\s:]{1,30}(?: [^\s:]{1,30}){0,2}): ")
_TIME_TERMS = frozenset([*terms(TIME_WORDS), *map(str, range(1900, 2100))])
_COUNT_BITS = 3
_MOST_COUNTED = (1 << _COUNT_BITS) - 1


def said_by(term: str) -> str:
    """The mark on rows that open with this term as their label, as in "Ada: I moved to Leeds"."""
    return f"by {term}"


def has_speaker(text: str) -> bool:
    return _LABEL.match(text) is not None


class Postings:
    def __init__(self) -> None:
        # An entry packs a row with how often the term occurs in it.
        self._entries: defaultdict[str, array[int]] = defaultdict(partial(array, "I"))

    def __len__(self) -> int:
        return len(self._entries)

    def add(self, row: int, text: str) -> int:
        """Take in a row higher than any before it, and return its length in terms."""
        entries, base = self._entries, row << _COUNT_BITS
        counts, length = _count(text)
        for term, count in counts.items():
            entries[term].append(base + (count if count < _MOST_COUNTED else _MOST_COUNTED))
        return length

    def remove(self, row: int, text: str) -> None:
        for term in _count(text)[0]:
            entries = self._entries[term]
            del entries[bisect_left(entries, row << _COUNT_BITS)]
            if not entries:
                del self._entries[term]

    def frequency(self, term: str) -> int:
        """How many rows hold the term."""
        return len(self._entries.get(term, ()))

    def find(self, term: str) -> tuple[Rows, Rows]:
        """The rows that hold the term, and how often each does."""
        entries = np.array(self._entries.get(term, ()), np.intp)
        return entries >> _COUNT_BITS, entries & _MOST_COUNTED


def _count(text: str) -> tuple[Counter[str], int]:
    found = all_terms(text)
    marks = [said_by(term) for term in terms(label[1])] if (label := _LABEL.match(text)) else []
    if not _TIME_TERMS.isdisjoint(found):
        marks.append(SAYS_WHEN)
    return Counter(found + marks), len(found)
