"""Whose lesson wins when two disagree."""

from collections.abc import Iterator, Sequence
from itertools import combinations

import numpy as np

from hardwon.embedding.embedder import Vectors
from hardwon.embedding.packing import hashed_words
from hardwon.lessons.relating import checks_conflict, kinship, relate, same_words
from hardwon.lessons.relevance import LessonIndex
from hardwon.records.lessons import Lesson

_Entry = tuple[Lesson, Vectors | None]
_RIVALS = 2
_NEAR = 0.35
_MAX_REMEMBERED_PAIRS = 50_000


def rank(lesson: Lesson) -> int:
    """Operators over users over inference; of one origin, a lesson for this user over one for everyone."""
    return 2 * ("inferred", "user", "operator").index(lesson.origin) + (lesson.user is not None)


class Precedence:
    """For one user's view. Lessons of one scope are reconciled when they are taught, and this covers the rest.

    An example is an operator's rule for everyone that came after a user's own. A lesson's text never changes, so what
    has been worked out about a pair is kept.
    """

    def __init__(self) -> None:
        self._rivals: tuple[list[object], dict[str, list[Lesson]]] = ([], {})
        self._verdicts: dict[tuple[str, str], bool] = {}

    def overruled(self, served: Sequence[Lesson], indexes: Sequence[LessonIndex]) -> dict[str, Lesson]:
        """By id, the lessons that a higher one repeats or contradicts, or that a session sets aside, with that one."""
        by_id = {lesson.id: lesson for lesson in served}
        losers = {id: it for it in served if it.session for id in it.may_conflict_with if id in by_id}
        for id, higher in self._rivals_in(indexes).items():
            if id in by_id and (
                winner := next((it for it in higher if it.id in by_id and self._beats(it, by_id[id])), None)
            ):
                losers[id] = winner
        return losers

    def _rivals_in(self, indexes: Sequence[LessonIndex]) -> dict[str, list[Lesson]]:
        """By id, the few higher lessons that could overrule each."""
        versions, (seen, rivals) = [index.version for index in indexes], self._rivals
        if list(map(id, versions)) != list(map(id, seen)):
            by_rank: dict[int, list[_Entry]] = {}
            for entry in (entry for index in indexes for entry in index.entries()):
                by_rank.setdefault(rank(entry[0]), []).append(entry)
            rivals = {}
            for low, high in combinations(sorted(by_rank), 2):
                for lower, higher in (*_near(by_rank[low], by_rank[high]), *_clashing(by_rank[low], by_rank[high])):
                    rivals.setdefault(lower.id, []).append(higher)
            self._rivals = versions, rivals
        return rivals

    def _beats(self, higher: Lesson, lower: Lesson) -> bool:
        if (verdict := self._verdicts.get((higher.id, lower.id))) is None:
            if len(self._verdicts) > _MAX_REMEMBERED_PAIRS:
                self._verdicts.clear()
            verdict = self._verdicts[higher.id, lower.id] = _beats(higher, lower)
        return verdict


def _beats(higher: Lesson, lower: Lesson) -> bool:
    binds = higher.origin == "operator" != lower.origin
    if binds and checks_conflict(lower, higher):
        return True
    if binds and lower.created_at > higher.updated_at:
        # It would have been refused when it was taught, had it gone against that rule.
        return same_words(lower.text, higher.text)
    relations = [relation for _, relation in relate(lower, None, [(higher, None)])]
    return bool({"repeat", "reversal", *(["exception"] if binds else [])}.intersection(relations))


def _near(lower: Sequence[_Entry], higher: Sequence[_Entry]) -> Iterator[tuple[Lesson, Lesson]]:
    """Pairs in which each is among the nearest to the other, so there are few however many lessons there are."""
    if any(vector is None for _, vector in (*lower, *higher)):
        ours, theirs = (hashed_words([lesson.text for lesson, _ in side]) for side in (lower, higher))
    else:
        ours, theirs = (np.array([vector for _, vector in side]) for side in (lower, higher))
    scores = ours @ theirs.T + kinship([it for it, _ in lower], [it for it, _ in higher])
    among_rows, among_columns = (np.argsort(np.argsort(-scores, axis), axis) < _RIVALS for axis in (0, 1))
    for row, column in np.argwhere(among_rows & among_columns & (scores >= _NEAR)).tolist():
        yield lower[row][0], higher[column][0]


def _clashing(lower: Sequence[_Entry], higher: Sequence[_Entry]) -> Iterator[tuple[Lesson, Lesson]]:
    checked = [it for it, _ in higher if it.checks and it.origin == "operator"]
    yield from ((it, other) for it, _ in lower if it.checks for other in checked if checks_conflict(it, other))
