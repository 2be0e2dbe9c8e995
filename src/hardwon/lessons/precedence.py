"""Whose lesson wins when two disagree."""

from collections.abc import MutableMapping, Sequence

from hardwon.embedding.embedder import Vectors
from hardwon.lessons.relating import checks_conflict, relate
from hardwon.lessons.relevance import LessonIndex
from hardwon.records.lessons import Lesson

_MAX_REMEMBERED_PAIRS = 50_000


def rank(lesson: Lesson) -> int:
    """Operators over users over inference; of one origin, a lesson for this user over one for everyone."""
    return 2 * ("inferred", "user", "operator").index(lesson.origin) + (lesson.user is not None)


def overruled(
    lessons: Sequence[Lesson], indexes: Sequence[LessonIndex], known: MutableMapping[tuple[str, str], bool]
) -> dict[str, Lesson]:
    """By id, the lessons that a higher one repeats or contradicts, or that a session sets aside, with that one.

    Lessons of one scope are reconciled when they are taught. This covers the rest, such as an operator's rule for
    everyone that came after a user's own. A lesson's text never changes, so `known` keeps the verdicts on pairs.
    """
    if len(known) > _MAX_REMEMBERED_PAIRS:
        known.clear()

    def vector_of(lesson: Lesson) -> Vectors | None:
        return next((it for index in indexes if (it := index.vector_of(lesson.id)) is not None), None)

    ranks = {lesson.id: rank(lesson) for lesson in lessons}
    top = max(ranks.values(), default=0)
    losers = {id: it for it in lessons if it.session for id in it.may_conflict_with if id in ranks}
    for lesson in (lesson for lesson in lessons if ranks[lesson.id] < top):
        higher = [other for other in lessons if ranks[other.id] > ranks[lesson.id]]
        if fresh := [other for other in higher if (lesson.id, other.id) not in known]:
            related = relate(lesson, vector_of(lesson), [(other, vector_of(other)) for other in fresh])
            relations = {other.id: relation for other, relation in related}
            for other in fresh:
                relation = relations.get(other.id)
                defies = other.origin == "operator" != lesson.origin and (
                    relation == "exception" or checks_conflict(lesson, other)
                )
                known[lesson.id, other.id] = relation in ("repeat", "reversal") or defies
        if winner := next((other for other in higher if known[lesson.id, other.id]), None):
            losers[lesson.id] = winner
    return losers
