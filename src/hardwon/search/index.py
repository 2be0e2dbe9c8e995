"""One scope's memories, held in the arrays that a search reads."""

import json
from bisect import bisect_left
from collections import defaultdict
from collections.abc import Callable, Iterable, Sequence
from datetime import datetime
from typing import Any, TypeVar

import numpy as np

from hardwon.embedding.embedder import Vectors
from hardwon.records.filters import Filter
from hardwon.records.memories import Memory
from hardwon.records.where import MISSING, AllOf, Condition, Not, OneOf
from hardwon.search.columns import Categories, Column, Mask
from hardwon.search.postings import Postings
from hardwon.search.search_rows import HEAD, Records, make_search_rows, microseconds, text_hash
from hardwon.search.vectors import VectorTable
from hardwon.store.tables.search_rows import SearchRows

T = TypeVar("T")
NO_ROW = -1
_GONE = np.iinfo(np.int64).min
_CODED_FIELDS = 32
_BYTES_PER_MEMORY = 650

_Turn = tuple[int, str, int]
"""A memory's time, id and row."""


class Index:
    """Rows are only appended: a removed or replaced memory leaves a dead row.

    Not safe across threads, even for reading: the caller holds a lock.
    """

    def __init__(self, *, is_whole: bool = True) -> None:
        self.is_whole = is_whole
        """If not, it holds only the candidates for one query, which say nothing of what is usual in the scope."""
        self.vectors = VectorTable()
        self.postings = Postings()
        self.memories = Records()
        self.at = Column(np.int64)
        self.importance = Column(np.float64)
        self.length = Column(np.float32)
        """In terms."""
        self.has_speaker = Column(np.bool_)
        self.previous = Column(np.intp)
        """The row before this one in its session, or NO_ROW."""
        self.next = Column(np.intp)
        self._expiry = Column(np.int64)
        self._text_hash = Column(np.uint32)
        self._row_of: dict[str, int] = {}
        self._sessions: dict[str, list[_Turn]] = {}
        self._coded: dict[tuple[str, ...], Categories] = {}
        self._derived: dict[Callable[[Index], Any], Any] = {}
        self._content_bytes = 0

    def __len__(self) -> int:
        return len(self._row_of)

    @property
    def rows(self) -> int:
        return len(self.at.values)

    @property
    def has_sessions(self) -> bool:
        return bool(self._sessions)

    @property
    def is_stored(self) -> Mask:
        return self._expiry.values > _GONE

    @property
    def nbytes(self) -> int:
        """An estimate of the memory held."""
        coded = sum(categories.nbytes for categories in self._coded.values())
        return self.vectors.nbytes + self.postings.nbytes + self._content_bytes + coded

    def put(self, memories: Sequence[Memory], vectors: Sequence[Vectors | None]) -> None:
        """Insert memories, or replace those with the same id. Each comes with the vectors of its passages, if any."""
        latest = {memory.id: place for place, memory in enumerate(memories)}.values()
        self.load(make_search_rows([memories[place] for place in latest], [vectors[place] for place in latest]))

    def load(self, search_rows: SearchRows, *, with_vectors: bool = True) -> None:
        """As `put`, from search rows with distinct ids."""
        if not search_rows.id:
            return
        self._derived.clear()
        if self._row_of:
            self.remove(search_rows.id)
        rows = range(self.rows, self.rows + len(search_rows.id))
        heads = np.frombuffer(packed := b"".join(search_rows.head), HEAD)
        self.vectors.extend(search_rows.codes, heads["passages"] * with_vectors, heads["width"] * with_vectors)
        self.postings.extend(search_rows.terms, heads["terms"])
        self.memories.extend(search_rows, packed)
        self.at.extend(heads["at"])
        self.importance.extend(heads["importance"])
        self.length.extend(heads["length"])
        self.has_speaker.extend(heads["has_speaker"])
        self._expiry.extend(heads["expiry"])
        self._text_hash.extend(heads["text_hash"])
        self.previous.extend(unlinked := np.full(len(rows), NO_ROW))
        self.next.extend(unlinked)
        self._row_of.update(zip(search_rows.id, rows, strict=True))
        characters = sum(map(len, search_rows.text)) + sum(map(len, search_rows.labels))
        self._content_bytes += _BYTES_PER_MEMORY * len(rows) + 2 * characters
        if any(session is not None for session in set(search_rows.session)):
            self._thread(search_rows.session, zip(heads["at"].tolist(), search_rows.id, rows, strict=True))

    def remove(self, ids: Iterable[str]) -> None:
        """Unknown ids are ignored."""
        for id in self._row_of.keys() & ids:
            row = self._row_of.pop(id)
            self._derived.clear()
            self._expiry.values[row] = _GONE
            self.postings.remove(row)
            self.memories.forget(row)
            if (name := self.memories.sessions[row]) is not None:
                session = self._sessions[name]
                del session[bisect_left(session, (int(self.at.values[row]), id, row))]
                self._link(self.previous.values[row], self.next.values[row])
                if not session:
                    del self._sessions[name]

    def derived(self, work_out: "Callable[[Index], T]") -> T:
        """The function's result, which is kept until the index changes."""
        if work_out not in self._derived:
            self._derived[work_out] = work_out(self)
        result: T = self._derived[work_out]
        return result

    def living(self, now: datetime) -> Mask:
        return self._expiry.values > microseconds(now)

    def with_text(self, text: str) -> list[int]:
        """The rows that have this very text."""
        rows = (self._text_hash.values == text_hash(text)).nonzero()[0].tolist()
        return [row for row in rows if self.memories.texts[row].strip() == text.strip()]

    def accepted_by(self, keep: Filter) -> Mask:
        """`keep.accepts` for every row at once."""
        mask = self._meeting(keep.condition)
        if keep.session is not None:
            in_session = np.zeros_like(mask)
            in_session[[row for _, _, row in self._sessions.get(keep.session, ())]] = True
            mask &= in_session
        if keep.tags:
            mask &= self._code(("tags",), lambda metadata, tags: tags).passing(frozenset(keep.tags).issubset)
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
        values = self._code(("metadata", condition.key), lambda metadata, tags: metadata.get(condition.key, MISSING))
        return values.among(condition.values) if isinstance(condition, OneOf) else values.passing(condition.test)

    def _code(self, field: tuple[str, ...], read: Callable[..., Any]) -> Categories:
        """A field is coded when a filter first names it; those least recently named are dropped."""
        values = self._coded[field] = self._coded.pop(field) if field in self._coded else Categories()
        if len(self._coded) > _CODED_FIELDS:
            del self._coded[next(iter(self._coded))]
        if unread := self.memories.labels[len(values) :]:
            distinct = dict.fromkeys(unread)
            parsed = json.loads(f"[{','.join(distinct)}]")
            codes = {labels: values.code(read(*both)) for labels, both in zip(distinct, parsed, strict=True)}
            values.extend([codes[labels] for labels in unread])
        return values

    def _thread(self, sessions: Iterable[str | None], turns: Iterable[_Turn]) -> None:
        """Link new rows into their sessions: one by one into a session that is known, and all at once otherwise."""
        new: defaultdict[str, list[_Turn]] = defaultdict(list)
        for name, turn in zip(sessions, turns, strict=True):
            if name in self._sessions:
                self._join(self._sessions[name], turn)
            elif name is not None:
                new[name].append(turn)
        earlier, later = [], []
        for session in new.values():
            session.sort()
            rows = [row for _, _, row in session]
            earlier += rows[:-1]
            later += rows[1:]
        self.next.values[earlier], self.previous.values[later] = later, earlier
        self._sessions.update(new)

    def _join(self, session: list[_Turn], turn: _Turn) -> None:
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
