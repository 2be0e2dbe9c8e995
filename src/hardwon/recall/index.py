"""One scope's memories, held in the arrays that a search reads."""

from bisect import bisect_left
from collections import defaultdict
from collections.abc import Callable, Iterable, Sequence
from datetime import UTC, datetime, timedelta
from typing import Any

import numpy as np

from hardwon.recall.columns import Categories, Column, Mask
from hardwon.recall.embedder import Vectors
from hardwon.recall.filters import Filter
from hardwon.recall.postings import Postings, has_speaker
from hardwon.recall.vectors import VectorTable
from hardwon.recall.where import MISSING, AllOf, Condition, Not, OneOf
from hardwon.records.memories import Memory

NO_ROW = -1
_EPOCH = datetime(1970, 1, 1, tzinfo=UTC)
_MICROSECOND = timedelta(microseconds=1)
_NEVER = np.iinfo(np.int64).max
_GONE = np.iinfo(np.int64).min
_CODED_FIELDS = 32
_BYTES_PER_MEMORY = 800
_BYTES_PER_TERM = 200


def microseconds(moment: datetime) -> int:
    return (moment - _EPOCH) // _MICROSECOND


class Index:
    """Rows are only appended: a removed or replaced memory leaves a dead row, until half the rows are dead.

    Not safe across threads, even for reading: the caller holds a lock.
    """

    def __init__(self) -> None:
        self._start(VectorTable())

    def _start(self, vectors: VectorTable) -> None:
        self.vectors = vectors
        self.postings = Postings()
        self.memories: dict[int, Memory] = {}
        """By row."""
        self.at = Column(np.int64)
        self.importance = Column(np.float64)
        self.length = Column(np.float32)
        """In terms."""
        self.has_speaker = Column(np.bool_)
        self.previous = Column(np.intp)
        """The row before this one in its session, or NO_ROW."""
        self.next = Column(np.intp)
        self._expiry = Column(np.int64)
        self._text_hash = Column(np.int64)
        self._row_of: dict[str, int] = {}
        self._sessions: defaultdict[str, list[tuple[int, str, int]]] = defaultdict(list)
        self._coded: dict[tuple[str, ...], Categories] = {}
        self._content_bytes = 0

    def __len__(self) -> int:
        return len(self.memories)

    @property
    def rows(self) -> int:
        return len(self.at.values)

    @property
    def has_sessions(self) -> bool:
        return bool(self._sessions)

    @property
    def nbytes(self) -> int:
        """An estimate of the memory held."""
        coded = sum(categories.nbytes for categories in self._coded.values())
        return self.vectors.nbytes + self._content_bytes + _BYTES_PER_TERM * len(self.postings) + coded

    def put(self, memories: Sequence[Memory], vectors: Sequence[Vectors | None]) -> None:
        """Insert memories, or replace those with the same id. Each comes with the vectors of its passages, if any."""
        latest = {memory.id: (memory, passages) for memory, passages in zip(memories, vectors, strict=True)}
        self.remove(latest)
        self.vectors.extend([passages for _, passages in latest.values()])
        self._append([memory for memory, _ in latest.values()])

    def remove(self, ids: Iterable[str]) -> None:
        """Unknown ids are ignored."""
        rows = [self._row_of.pop(memory_id) for memory_id in ids if memory_id in self._row_of]
        removed = {row: self.memories.pop(row) for row in rows}
        if 2 * len(self) >= self.rows:
            for row, memory in removed.items():
                self._retire(row, memory)
        else:
            living = self.memories
            self._start(self.vectors.only(np.fromiter(living, np.intp)))
            self._append(list(living.values()))

    def living(self, now: datetime) -> Mask:
        return self._expiry.values > microseconds(now)

    def with_text(self, text: str) -> list[int]:
        """The rows that have this very text."""
        rows = np.flatnonzero(self._text_hash.values == hash(text.strip())).tolist()
        return [row for row in rows if row in self.memories]

    def accepted_by(self, keep: Filter) -> Mask:
        """`keep.accepts` for every row at once."""
        mask = self._meeting(keep.condition)
        if keep.session is not None:
            in_session = np.zeros_like(mask)
            in_session[[row for _, _, row in self._sessions.get(keep.session, ())]] = True
            mask &= in_session
        if keep.tags:
            mask &= self._code(("tags",), lambda memory: memory.tags).passing(frozenset(keep.tags).issubset)
        if keep.since is not None:
            mask &= self.at.values >= microseconds(keep.since)
        if keep.until is not None:
            mask &= self.at.values <= microseconds(keep.until)
        if keep.min_importance is not None:
            mask &= self.importance.values >= keep.min_importance
        return mask

    def _meeting(self, condition: Condition) -> Mask:
        if isinstance(condition, Not):
            return ~self._meeting(condition.part)
        if isinstance(condition, AllOf):
            mask = np.ones(self.rows, np.bool_)
            for part in condition.parts:
                mask &= self._meeting(part)
            return mask
        values = self._code(("metadata", condition.key), lambda memory: memory.metadata.get(condition.key, MISSING))
        return values.among(condition.values) if isinstance(condition, OneOf) else values.passing(condition.test)

    def _code(self, field: tuple[str, ...], read: Callable[[Memory], Any]) -> Categories:
        """A field is coded when a filter first names it; those least recently named are dropped."""
        values = self._coded[field] = self._coded.pop(field) if field in self._coded else Categories()
        if len(self._coded) > _CODED_FIELDS:
            del self._coded[next(iter(self._coded))]
        unread = map(self.memories.get, range(len(values), self.rows))
        values.extend(() if memory is None else read(memory) for memory in unread)
        return values

    def _append(self, memories: Sequence[Memory]) -> None:
        first = self.rows
        lengths = []
        for row, memory in enumerate(memories, first):
            self.memories[row] = memory
            self._row_of[memory.id] = row
            lengths.append(self.postings.add(row, memory.text))
            self._content_bytes += _BYTES_PER_MEMORY + 2 * len(memory.text) + 4 * len(repr(memory.metadata))
        times = [microseconds(memory.at) for memory in memories]
        self.at.extend(times)
        self.length.extend(lengths)
        self.has_speaker.extend([has_speaker(memory.text) for memory in memories])
        self.importance.extend([memory.importance for memory in memories])
        self._expiry.extend([microseconds(memory.expires_at) if memory.expires_at else _NEVER for memory in memories])
        self._text_hash.extend([hash(memory.text.strip()) for memory in memories])
        self.previous.extend([NO_ROW] * len(memories))
        self.next.extend([NO_ROW] * len(memories))
        for row, (memory, at) in enumerate(zip(memories, times, strict=True), first):
            if memory.session is not None:
                self._join(self._sessions[memory.session], (at, memory.id, row))

    def _join(self, session: list[tuple[int, str, int]], turn: tuple[int, str, int]) -> None:
        place = bisect_left(session, turn)
        if place:
            self._link(session[place - 1][2], turn[2])
        if place < len(session):
            self._link(turn[2], session[place][2])
        session.insert(place, turn)

    def _link(self, earlier: int, later: int) -> None:
        if earlier != NO_ROW:
            self.next.values[earlier] = later
        if later != NO_ROW:
            self.previous.values[later] = earlier

    def _retire(self, row: int, memory: Memory) -> None:
        self._expiry.values[row] = _GONE
        self.postings.remove(row, memory.text)
        if memory.session is not None:
            session = self._sessions[memory.session]
            del session[bisect_left(session, (microseconds(memory.at), memory.id, row))]
            self._link(self.previous.values[row], self.next.values[row])
