"""Hold past tasks in the order they were learned, so that they can be read as of any earlier moment."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from hashlib import blake2b
from itertools import pairwise
from zlib import crc32

import numpy as np
from numpy.typing import NDArray

from hardwon.recall.embedder import Vectors
from hardwon.recall.words import all_terms

Rows = NDArray[np.intp]

NO_ROW = -1
_NEVER = np.iinfo(np.intp).max
_END_CHARACTERS = 400
_ROW_BYTES = 900


@dataclass(frozen=True)
class Past:
    id: str
    task: str
    vector: Vectors
    answer: str | None
    """None for an episode with an outcome but no right answer."""
    visible: bool
    """False when it trains the suggestion but is never listed."""


class Phrasing:
    """The words and pairs of words at both ends of a task, cut only when they are first compared."""

    def __init__(self, task: str) -> None:
        self.text = task if len(task) <= 2 * _END_CHARACTERS else f"{task[:_END_CHARACTERS]} {task[-_END_CHARACTERS:]}"

    @cached_property
    def hashes(self) -> NDArray[np.uint32]:
        # Stop words stay: "why" or "not" often decides between two answers.
        words = all_terms(self.text)
        return np.fromiter({crc32(_bytes(term)) for term in (*words, *map("\n".join, pairwise(words)))}, np.uint32)


@dataclass(frozen=True, slots=True)
class Entry:
    id: str
    task_key: int
    phrasing: Phrasing
    answer: str | None


def key_of(text: str) -> int:
    return int.from_bytes(blake2b(_bytes(text), digest_size=8).digest(), signed=True)


def _bytes(text: str) -> bytes:
    return text.encode(errors="surrogatepass")


class Ledger:
    """Rows are only appended. A removed row is blanked, and the gaps are closed when they are half of all rows.

    Answered rows with the same task are linked by `earlier` and `later`, and only the last of them is a precedent.
    """

    def __init__(self) -> None:
        self.entries: dict[int, Entry] = {}
        self.row_of: dict[str, int] = {}
        self.answer_counts: Counter[str] = Counter()
        self.end = 0
        self._newest: dict[int, int] = {}
        self._characters = 0
        self.vectors: Vectors = np.empty((0, 0), np.float32)
        self.visible = np.empty(0, np.bool_)
        self.answered = np.empty(0, np.bool_)
        self.answer_keys = np.empty(0, np.int64)
        self.earlier = np.empty(0, np.intp)
        self.later = np.empty(0, np.intp)

    @property
    def nbytes(self) -> int:
        return self.vectors.nbytes + _ROW_BYTES * len(self.entries) + 3 * self._characters

    def newest(self, task: str) -> int:
        """The last answered row with this very task."""
        return self._newest.get(key_of(task.strip()), NO_ROW)

    def precedents(self, before: int) -> NDArray[np.bool_]:
        """Which of the rows before this one held the last answer to their task at that moment."""
        return self.answered[:before] & (self.later[:before] >= before)

    def extend(self, items: Sequence[Past]) -> None:
        """Append items whose ids are not held."""
        if items:
            self._reserve(len(items), len(items[0].vector))
        for item in items:
            entry = Entry(item.id, key_of(item.task.strip()), Phrasing(item.task), item.answer)
            self._append(entry, item.vector, item.visible)

    def blank(self, row: int) -> None:
        entry = self.entries.pop(row)
        del self.row_of[entry.id]
        self._characters -= _length(entry)
        self.vectors[row] = self.answer_keys[row] = 0
        self.visible[row] = self.answered[row] = False
        if entry.answer is None:
            return
        self.answer_counts[entry.answer] -= 1
        if not self.answer_counts[entry.answer]:
            del self.answer_counts[entry.answer]
        earlier, later = int(self.earlier[row]), int(self.later[row])
        if earlier != NO_ROW:
            self.later[earlier] = later
        if later != _NEVER:
            self.earlier[later] = earlier
        elif earlier != NO_ROW:
            self._newest[entry.task_key] = earlier
        else:
            del self._newest[entry.task_key]

    def compacted(self) -> "Ledger":
        """This ledger, or a copy without the blank rows when they outnumber the rest."""
        if self.end <= 2 * len(self.entries):
            return self
        copy = Ledger()
        copy._reserve(len(self.entries), self.vectors.shape[1])
        for row, entry in self.entries.items():
            copy._append(entry, self.vectors[row], self.visible[row])
        return copy

    def _append(self, entry: Entry, vector: Vectors, visible: bool) -> None:
        row = self.end
        self.vectors[row] = vector
        self.end += 1
        self.entries[row] = entry
        self.row_of[entry.id] = row
        self._characters += _length(entry)
        self.visible[row] = visible
        self.answered[row] = entry.answer is not None
        if entry.answer is None:
            return
        self.answer_counts[entry.answer] += 1
        self.answer_keys[row] = key_of(entry.answer)
        self.earlier[row] = earlier = self._newest.get(entry.task_key, NO_ROW)
        self.later[row] = _NEVER
        self._newest[entry.task_key] = row
        if earlier != NO_ROW:
            self.later[earlier] = row

    def _reserve(self, extra: int, dimensions: int) -> None:
        if self.end + extra <= len(self.vectors):
            return
        capacity = (self.end + extra) * 5 // 4
        vectors = np.zeros((capacity, dimensions), np.float32)
        if self.end:
            vectors[: self.end] = self.vectors[: self.end]
        self.vectors = vectors
        room = (0, capacity - len(self.visible))
        self.visible = np.pad(self.visible, room)
        self.answered = np.pad(self.answered, room)
        self.answer_keys = np.pad(self.answer_keys, room)
        self.earlier = np.pad(self.earlier, room)
        self.later = np.pad(self.later, room)


def _length(entry: Entry) -> int:
    return len(entry.phrasing.text) + len(entry.answer or "")
