"""Choose the lessons that bear on a task."""

import math
from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from datetime import datetime
from itertools import islice

import numpy as np
from numpy.typing import NDArray

from hardwon.embedding.embedder import Vectors
from hardwon.english.contexts import applies_to, context_terms, task_terms
from hardwon.english.topics import topics_of
from hardwon.english.words import terms
from hardwon.records.lessons import Lesson

MAX_TOPICAL = 20
_MAX_LESSONS = 25
"""Past five standing lessons, each takes the place of a topical one, down to half of those."""
_MAX_EXCEPTIONS = 4
"""How many exceptions come along with a rule, beyond those that are relevant in their own right."""
_FEW = MAX_TOPICAL
"""With no more topical lessons than this, serving a needless one costs less than missing a needed one."""

# A score is a cosine, plus these for a rare shared word, a shared topic and a matching context.
_WORD_BONUS = 0.08
_TOPIC_BONUS = 0.16  # Enough to pass the floor by itself.
_CONTEXT_BONUS = 0.3
_FLOOR = 0.15
_FLOOR_FOR_FEW = 0.1

_TASK_ENDS = 1_000
_LESSON_BYTES = 3_000

_Rows = NDArray[np.intp]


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
    topics: frozenset[str]
    context: frozenset[str]


@dataclass(frozen=True, slots=True)
class _Task:
    vector: Vectors | None
    terms: frozenset[str]
    context: str | None
    now: datetime


class _Table:
    """The lessons of one index, newest first, laid out for scoring. It never changes, so readers need no lock."""

    def __init__(self, entries: Mapping[str, _Entry]) -> None:
        self.source = entries
        rows = sorted(entries.values(), key=lambda entry: entry.lesson.created_at)[::-1]
        self.lessons = [entry.lesson for entry in rows]
        self.row_of = {lesson.id: row for row, lesson in enumerate(self.lessons)}
        self.standing = np.array([lesson.standing for lesson in self.lessons], bool)
        self._of_session = np.array([lesson.session is not None for lesson in self.lessons], bool)
        self._ends = np.array([lesson.until.timestamp() if lesson.until else math.inf for lesson in self.lessons])
        vectors = [entry.vector for entry in rows if entry.vector is not None]
        self.matrix = np.stack(vectors) if vectors and len(vectors) == len(rows) else None
        self._with_term = _postings(entry.terms for entry in rows)
        self._with_topic = _postings(entry.topics for entry in rows)
        self.exceptions_to = _postings([lesson.exception_to] if lesson.exception_to else [] for lesson in self.lessons)
        self._limited = np.array([bool(entry.context) for entry in rows], bool)
        self._with_context = _postings(entry.context for entry in rows)

    def scores(self, task: _Task) -> Vectors:
        """How much each lesson bears on the task; minus infinity if it has lapsed or is for another context."""
        count = len(self.lessons)
        scores = (
            np.zeros(count, np.float32) if task.vector is None or self.matrix is None else self.matrix @ task.vector
        )
        for term in task.terms & self._with_term.keys():
            rows = self._with_term[term]
            scores[rows] += _WORD_BONUS * math.log(1 + count / len(rows)) / math.log(1 + count)
        for topic in topics_of(task.terms) & self._with_topic.keys():
            rows = self._with_topic[topic]
            scores[rows] = np.maximum(scores[rows], 0) + _TOPIC_BONUS
        # A session's own lessons are about the work in hand.
        scores[self._of_session] += 1
        barred = self._limited.copy()
        for term in (context_terms(task.context or "") or task.terms) & self._with_context.keys():
            for row in self._with_context[term].tolist():
                barred[row] = not applies_to(self.lessons[row].context or "", task.terms, task.context)
        scores[self._limited] += _CONTEXT_BONUS
        scores[barred | (self._ends <= task.now.timestamp())] = -np.inf
        return scores


class LessonIndex:
    """One scope's lessons in force. Writers take turns; readers may run beside them."""

    def __init__(self) -> None:
        self._entries: dict[str, _Entry] = {}
        self._table = _Table(self._entries)

    def put(self, entries: Sequence[tuple[Lesson, Vectors | None]]) -> None:
        """Insert or replace by id. A vector is the unit vector of the lesson's text."""
        added = {}
        for lesson, vector in entries:
            words = frozenset(terms(lesson.text))
            added[lesson.id] = _Entry(lesson, vector, words, topics_of(words), context_terms(lesson.context or ""))
        if added:
            self._entries = self._entries | added

    def remove(self, ids: Iterable[str]) -> None:
        if gone := self._entries.keys() & set(ids):
            self._entries = {key: entry for key, entry in self._entries.items() if key not in gone}
            self._table = _Table({})  # An erased lesson should not linger until the next briefing.

    def entries(self) -> list[tuple[Lesson, Vectors | None]]:
        return [(entry.lesson, entry.vector) for entry in self._entries.values()]

    @property
    def version(self) -> object:
        """Another object after each change."""
        return self._entries

    def __len__(self) -> int:
        return len(self._entries)

    @property
    def nbytes(self) -> int:
        first = next(iter(self._entries.values()), None)
        vector_bytes = 0 if first is None or first.vector is None else first.vector.nbytes
        return len(self) * (_LESSON_BYTES + 2 * vector_bytes)

    def _current(self) -> _Table:
        table, entries = self._table, self._entries
        if table.source is not entries:
            table = self._table = _Table(entries)
        return table


def choose(
    indexes: Sequence[LessonIndex], task: str, vector: Vectors | None, *, context: str | None, now: datetime
) -> Chosen:
    """Standing lessons, operators' first and then the newest; after them topical lessons, the most relevant first."""
    tables = [index._current() for index in indexes if len(index)]
    if not tables:
        return Chosen([], [])
    ends = task if len(task) <= 2 * _TASK_ENDS else f"{task[:_TASK_ENDS]} {task[-_TASK_ENDS:]}"
    ranking = _Ranking(tables, _Task(vector, task_terms(ends), context, now))
    standing = sorted(
        ranking.standing, key=lambda lesson: (lesson.origin == "operator", lesson.created_at), reverse=True
    )
    room = min(MAX_TOPICAL, max(MAX_TOPICAL // 2, _MAX_LESSONS - len(standing)))
    # The partners of standing lessons come first, but leave half the room to what the task is about.
    partners = (partner for lesson in standing for partner in ranking.family(lesson) if not partner.standing)
    topical = {partner.id: partner for partner in islice(partners, room // 2)}
    for lesson in ranking.relevant:
        family = {member.id: member for member in ranking.family(lesson) if not member.standing}
        if len(topical.keys() | family.keys()) > room:
            break
        topical |= family
    return Chosen([*standing, *topical.values()], [lesson for lesson in ranking.relevant if lesson.id not in topical])


class _Ranking:
    """The lessons of several tables, scored for one task."""

    def __init__(self, tables: Sequence[_Table], task: _Task) -> None:
        self._scored = [(table, table.scores(task)) for table in tables]
        lessons = [lesson for table in tables for lesson in table.lessons]
        scores = np.concatenate([scores for _, scores in self._scored])
        standing, applies = np.concatenate([table.standing for table in tables]), np.isfinite(scores)
        few = np.count_nonzero(applies & ~standing) <= _FEW
        if task.vector is None or any(table.matrix is None for table in tables):
            # Words alone cannot show that a lesson is unrelated.
            relevant = applies if few else scores > 0
        else:
            relevant = scores >= (_FLOOR_FOR_FEW if few else _FLOOR)
        rows = np.flatnonzero(relevant & ~standing)
        self.relevant = [lessons[row] for row in rows[np.argsort(-scores[rows], kind="stable")].tolist()]
        self.standing = [lessons[row] for row in np.flatnonzero(applies & standing).tolist()]

    def family(self, lesson: Lesson) -> list[Lesson]:
        """A lesson, between the rule that it narrows and its own exceptions, as far as those apply."""
        rules, exceptions = [], []
        for table, scores in self._scored:
            row = table.row_of.get(lesson.exception_to or "")
            if row is not None and scores[row] > -np.inf:
                rules.append(table.lessons[row])
            if lesson.id in table.exceptions_to:
                rows = table.exceptions_to[lesson.id]
                best = rows[np.argsort(-scores[rows], kind="stable")[:_MAX_EXCEPTIONS]].tolist()
                exceptions += [table.lessons[row] for row in best if scores[row] > -np.inf]
        return [*rules, lesson, *exceptions]


def _postings(keys_by_row: Iterable[Iterable[str]]) -> dict[str, _Rows]:
    rows: dict[str, list[int]] = defaultdict(list)
    for row, keys in enumerate(keys_by_row):
        for key in keys:
            rows[key].append(row)
    return {key: np.array(found, np.intp) for key, found in rows.items()}
