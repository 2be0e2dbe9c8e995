"""Answer a task from the shared past and a user's own."""

from collections.abc import Sequence
from dataclasses import dataclass

from hardwon.learning.experience.ledger import NO_ROW, Phrasing
from hardwon.learning.experience.repeats import repeat_confidence
from hardwon.learning.experience.scope import Experience
from hardwon.learning.experience.vote import Neighbourhood, best_rows, vote
from hardwon.recall.embedder import Vectors

_LISTED = 32
_CLOSE = 0.8
_RELATED = 0.6
_CONTESTED_CONFIDENCE = 0.75


@dataclass(frozen=True)
class Recollection:
    answer: str | None
    """None while no right answer is known."""
    confidence: float
    nearest: list[tuple[str, float]]
    """The ids and cosines of the most similar visible items, best first."""


@dataclass(frozen=True)
class _Suggestion:
    answer: str | None
    confidence: float


@dataclass(frozen=True)
class _View:
    """One experience, as seen from the task."""

    experience: Experience
    near: Neighbourhood


def recollect(task: str, vector: Vectors, shared: Experience, own: Experience | None) -> Recollection:
    nearest: list[tuple[str, float]] = []
    views: list[_View] = []
    for experience in filter(None, (own, shared)):
        ledger, cosines = experience.ledger, experience.cosines(vector)
        rows = best_rows(cosines, ledger.visible[: ledger.end], _LISTED)
        ids = [ledger.entries[row].id for row in rows.tolist()]
        nearest += zip(ids, cosines[rows].clip(-1, 1).tolist(), strict=True)
        if ledger.answer_counts:
            views.append(_View(experience, Neighbourhood(ledger, cosines)))
    nearest.sort(key=lambda pair: -pair[1])
    suggestion = _suggest(task, vector, views) if views else _Suggestion(None, 0.0)
    if len(views) == 2 and _own_precedent_rules(task, *views):
        personal = _suggest(task, vector, views[:1])
        if personal.answer != suggestion.answer:
            suggestion = _Suggestion(personal.answer, min(personal.confidence, _CONTESTED_CONFIDENCE))
    return Recollection(suggestion.answer, suggestion.confidence, nearest[:_LISTED])


def _suggest(task: str, vector: Vectors, views: Sequence[_View]) -> _Suggestion:
    for view in views:
        ledger = view.experience.ledger
        if (row := ledger.newest(task)) != NO_ROW:
            return _Suggestion(ledger.entries[row].answer, repeat_confidence(ledger, row))
    # The first view is the user's own when there are two, and keeps the wording of its answers out of the shared one.
    cast = vote(Phrasing(task), vector, [view.near for view in views], views[0].experience.meanings)
    best_informed = max(views, key=lambda view: float((view.near.cosines + 1).sum()))
    confidence = best_informed.experience.calibration().confidence(cast)
    if len(views) == 1:
        best_informed.experience.foresee(task, cast)
    return _Suggestion(cast.answer, confidence)


def _own_precedent_rules(task: str, own: _View, shared: _View) -> bool:
    mine, theirs = (shared.experience.meanings.rescale(view.near.cosines)[0] for view in (own, shared))
    is_shared_repeat = shared.experience.ledger.newest(task) != NO_ROW
    return bool(mine >= _CLOSE or (mine >= max(theirs, _RELATED) and not is_shared_repeat))
