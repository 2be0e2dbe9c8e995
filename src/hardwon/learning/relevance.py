"""Choose the lessons that bear on a task."""

import math
from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from datetime import datetime

import numpy as np
from numpy.typing import NDArray

from hardwon.learning.relations.words import content_stems
from hardwon.recall.embedder import Vectors
from hardwon.records.lessons import Lesson

MAX_TOPICAL = 20
_FEW = 8
"""With no more topical lessons than this, serving a needless one costs less than missing a needed one."""
_FLOOR_FOR_FEW = 0.05
_FLOOR = 0.15
_WORD_WEIGHT = 0.15
_TASK_ENDS = 1_000
_LESSON_BYTES = 2_000


@dataclass(frozen=True, slots=True)
class Chosen:
    served: list[Lesson]
    """In the order in which they should claim the token budget."""
    overflow: list[Lesson]
    """Relevant, but past the cap on topical lessons."""


@dataclass(frozen=True, slots=True)
class _Entry:
    lesson: Lesson
    vector: Vectors | None
    terms: frozenset[str]


class _Table:
    """The lessons of one index, laid out for scoring. It never changes, so readers need no lock."""

    def __init__(self, entries: dict[str, _Entry]) -> None:
        self.entries = entries
        lessons = [entry.lesson for entry in entries.values()]
        topical = [entry for entry in entries.values() if not entry.lesson.standing]
        self.standing = [lesson for lesson in lessons if lesson.standing]
        self.topical = [entry.lesson for entry in topical]
        self.lapsing = [lesson for lesson in lessons if lesson.until]
        self.exceptions = [lesson for lesson in lessons if lesson.exception_to]
        self.by_context: dict[str, list[Lesson]] = defaultdict(list)
        for lesson in lessons:
            if lesson.context:
                self.by_context[lesson.context].append(lesson)
        vectors = [entry.vector for entry in topical if entry.vector is not None]
        self.matrix = np.stack(vectors) if vectors and len(vectors) == len(topical) else None
        self.rows_with: dict[str, list[int]] = defaultdict(list)
        for row, entry in enumerate(topical):
            for term in entry.terms:
                self.rows_with[term].append(row)


class LessonIndex:
    """One scope's lessons in force. Writers take turns; readers may run beside them."""

    def __init__(self) -> None:
        self._entries: dict[str, _Entry] = {}
        self._table = _Table(self._entries)

    def put(self, lessons: Sequence[Lesson], vectors: Sequence[Vectors | None]) -> None:
        """Insert or replace by id. A vector is the unit vector of the lesson's text."""
        self._entries = self._entries | {
            lesson.id: _Entry(lesson, vector, content_stems(lesson.text))
            for lesson, vector in zip(lessons, vectors, strict=True)
        }

    def remove(self, ids: Iterable[str]) -> None:
        gone = set(ids)
        self._entries = {key: entry for key, entry in self._entries.items() if key not in gone}

    def entries(self) -> list[tuple[Lesson, Vectors | None]]:
        return [(entry.lesson, entry.vector) for entry in self._entries.values()]

    def __len__(self) -> int:
        return len(self._entries)

    @property
    def nbytes(self) -> int:
        first = next(iter(self._entries.values()), None)
        vector_bytes = 0 if first is None or first.vector is None else first.vector.nbytes
        return len(self) * (_LESSON_BYTES + 2 * vector_bytes)

    def _current(self) -> _Table:
        table, entries = self._table, self._entries
        if table.entries is not entries:
            table = self._table = _Table(entries)
        return table


def choose(
    indexes: Sequence[LessonIndex], task: str, vector: Vectors | None, *, context: str | None, now: datetime
) -> Chosen:
    """Standing lessons, operators' first and then the newest; after them topical lessons, the most relevant first."""
    tables = [index._current() for index in indexes]
    terms = content_stems(task if len(task) <= 2 * _TASK_ENDS else f"{task[:_TASK_ENDS]} {task[-_TASK_ENDS:]}")
    setting = content_stems(context) if context else terms
    barred = {lesson.id for table in tables for lesson in table.lapsing if lesson.until and lesson.until <= now}
    for table in tables:
        for name, lessons in table.by_context.items():
            if not content_stems(name) & setting:
                barred.update(lesson.id for lesson in lessons)
    standing = [lesson for table in tables for lesson in table.standing if lesson.id not in barred]
    standing.sort(key=lambda lesson: (lesson.origin == "operator", lesson.updated_at), reverse=True)
    topical = [lesson for lesson in _relevant(tables, terms, vector) if lesson.id not in barred]
    return Chosen(standing + topical[:MAX_TOPICAL], topical[MAX_TOPICAL:])


def _relevant(tables: Sequence[_Table], terms: frozenset[str], vector: Vectors | None) -> list[Lesson]:
    lessons = [lesson for table in tables for lesson in table.topical]
    if not lessons:
        return []
    scores = np.concatenate([_scores(table, terms, vector) for table in tables])
    rows = np.flatnonzero(scores >= (_FLOOR_FOR_FEW if len(lessons) <= _FEW else _FLOOR))
    return [lessons[row] for row in rows[np.argsort(-scores[rows], kind="stable")].tolist()]


def _scores(table: _Table, terms: frozenset[str], vector: Vectors | None) -> NDArray[np.float32]:
    count = len(table.topical)
    scores = np.zeros(count, np.float32) if vector is None or table.matrix is None else table.matrix @ vector
    for term in terms:
        if rows := table.rows_with.get(term):
            scores[rows] += _WORD_WEIGHT * math.log(1 + count / len(rows)) / math.log(1 + count)
    return scores
