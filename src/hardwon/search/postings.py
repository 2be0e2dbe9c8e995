"""Which rows hold which terms."""

import re
from collections import Counter
from collections.abc import Sequence
from functools import lru_cache
from hashlib import blake2b
from itertools import starmap

import numpy as np
from numpy.typing import NDArray

from hardwon.english.lexicon import TIME_WORDS
from hardwon.english.words import all_terms, terms
from hardwon.records.errors import StoreError
from hardwon.search.columns import Column, Rows

# No term of a text holds a space after its first character, so these cannot clash with one.
SAYS_WHEN = "says when"
"""A mark on the rows whose text places something in time."""

_LABEL = re.compile(r"(?:\[[^\]\n]{1,60}\] ?)?([^\s:]{1,30}(?: [^\s:]{1,30}){0,2}): ")
_TIME_TERMS = frozenset([*terms(TIME_WORDS), *map(str, range(1900, 2100))])
# An entry is one number: a term's hash, then how often a row holds the term, then the row. The first two are stored.
_HASH_BITS, _COUNT_BITS, _ROW_BITS = 36, 3, 24
MOST_COUNTED, _LAST_ROW = (1 << _COUNT_BITS) - 1, (1 << _ROW_BITS) - 1
_PACKED_BYTES = 5
_RUN_RATIO = 8


def said_by(term: str) -> str:
    """The mark on rows that open with this term as their label, as in "Ada: I moved to Leeds"."""
    return f"by {term}"


def has_speaker(text: str) -> bool:
    return _LABEL.match(text) is not None


def number_of(term: str) -> int:
    """What search rows and database indexes keep in its place."""
    return int.from_bytes(blake2b(term.encode(), digest_size=8).digest()) >> (64 - _HASH_BITS)


def pack_terms(text: str) -> tuple[bytes, int, int]:
    """A text's distinct terms and marks as bytes, how many those are, and the text's length in terms."""
    found = all_terms(text)
    counts = Counter(found)
    if label := _LABEL.match(text):
        counts.update(map(said_by, terms(label[1])))
    if not _TIME_TERMS.isdisjoint(found):
        counts[SAYS_WHEN] = 1
    return b"".join(starmap(_packed, counts.items())), len(counts), len(found)


def unpack_terms(packed: bytes) -> dict[int, int]:
    """How often the text holds each term, by the term's number."""
    entries = (int.from_bytes(packed[at : at + _PACKED_BYTES], "little") for at in range(0, len(packed), _PACKED_BYTES))
    return {entry >> _COUNT_BITS: entry & MOST_COUNTED for entry in entries}


class Postings:
    """A few sorted runs of entries, each much shorter than the one before, so that taking in a row costs little."""

    def __init__(self) -> None:
        self._runs: list[NDArray[np.intp]] = []
        self._present = Column(np.bool_)
        self._all_present = True

    @property
    def nbytes(self) -> int:
        return sum(run.nbytes for run in self._runs)

    def extend(self, packed: Sequence[bytes], sizes: NDArray[np.uint32]) -> None:
        """Take in the next rows, each as `pack_terms` gave it."""
        first = len(self._present.values)
        if first + len(packed) > _LAST_ROW:
            raise StoreError(
                "One scope has too many memories to search in a process. Spread them over users or agents."
            )
        self._present.extend(np.ones(len(packed), np.bool_))
        # Eight bytes are read at every fifth, and the shift drops the three that belong to the next term.
        data = b"".join([*packed, bytes(8)])
        run: NDArray[np.intp] = np.ndarray((len(data) - 8) // _PACKED_BYTES, "<i8", data, strides=_PACKED_BYTES)
        run = run << _ROW_BITS
        run |= np.arange(first, first + len(packed)).repeat(sizes)
        while self._runs and len(self._runs[-1]) <= _RUN_RATIO * len(run):
            run = np.concatenate([self._runs.pop(), run])
        run.sort()
        self._runs.append(run)

    def remove(self, row: int) -> None:
        self._present.values[row] = self._all_present = False

    def frequency(self, term: str) -> int:
        """How many rows hold the term."""
        return len(self._entries(term))

    def find(self, term: str) -> tuple[Rows, Rows]:
        """The rows that hold the term, in no order, and how often each does."""
        entries = self._entries(term)
        return entries & _LAST_ROW, (entries >> _ROW_BITS) & MOST_COUNTED

    def _entries(self, term: str) -> NDArray[np.intp]:
        bounds = _bounds(term)
        parts = [run[slice(*run.searchsorted(bounds).tolist())] for run in self._runs]
        entries = parts[0] if len(parts) == 1 else np.concatenate([np.empty(0, np.intp), *parts])
        return entries if self._all_present else entries[self._present.values[entries & _LAST_ROW]]


@lru_cache(maxsize=1 << 16)
def _packed(term: str, count: int) -> bytes:
    return (number_of(term) << _COUNT_BITS | min(count, MOST_COUNTED)).to_bytes(_PACKED_BYTES, "little")


@lru_cache(maxsize=1 << 13)
def _bounds(term: str) -> NDArray[np.intp]:
    lowest = number_of(term) << (_COUNT_BITS + _ROW_BITS)
    return np.array([lowest, lowest | MOST_COUNTED << _ROW_BITS | _LAST_ROW])
