"""Answer a task from the shared past and a user's own."""

from collections.abc import Sequence
from dataclasses import dataclass

from hardwon.embedding.embedder import Vectors
from hardwon.records.answers import same_answer
from hardwon.store.queries.judged import Judged
from hardwon.suggestion.codes import Codes
from hardwon.suggestion.experience import Experience
from hardwon.suggestion.history import NO_ROW
from hardwon.suggestion.meanings import Meanings
from hardwon.suggestion.repeats import repeat_confidence
from hardwon.suggestion.vote import Neighbourhood, best_rows, vote

_LISTED = 32
_CLOSE = 0.8
_RELATED = 0.6
_CONTESTED_CONFIDENCE = 0.75


@dataclass(frozen=True)
class Suggested:
    answer: str | None
    """None while no right answer is known."""
    confidence: float
    nearest: list[tuple[Judged, float]]
    """The most similar visible items and their cosines, best first."""


@dataclass(frozen=True)
class _View:
    """One experience, as seen from the task."""

    experience: Experience
    near: Neighbourhood


def suggest(task: str, vector: Vectors, shared: Experience, own: Experience | None = None) -> Suggested:
    if not shared and not own:
        return Suggested(None, 0.0, [])
    code, meanings = Codes.of(vector[None]), shared.meanings
    nearest: list[tuple[Judged, float]] = []
    views: list[_View] = []
    for experience in filter(None, (own, shared)):
        history, cosines = experience.history, code.cosines(experience.history.codes)[0]
        rows = best_rows(cosines, history.visible.values, _LISTED)
        items = [history.entries[row] for row in rows.tolist()]
        nearest += zip(items, cosines[rows].clip(-1, 1).tolist(), strict=True)
        if history.answer_counts:
            views.append(_View(experience, Neighbourhood(history, cosines)))
    nearest.sort(key=lambda pair: -pair[1])
    answer, confidence = _answer(task, code, views, meanings) if views else (None, 0.0)
    if len(views) == 2 and _own_precedent_rules(task, views[0], views[1], meanings):
        personal, own_confidence = _answer(task, code, views[:1], meanings)
        if not same_answer(personal or "", answer or ""):
            answer, confidence = personal, min(own_confidence, _CONTESTED_CONFIDENCE)
    return Suggested(answer, confidence, nearest[:_LISTED])


def _answer(task: str, code: Codes, views: Sequence[_View], meanings: Meanings) -> tuple[str | None, float]:
    """With its confidence."""
    for view in views:
        history = view.experience.history
        if (row := history.newest(task)) != NO_ROW:
            return history.entries[row].answer, repeat_confidence(history, row)
    cast = vote(task, code, [view.near for view in views], meanings)
    best_informed = max(views, key=lambda view: float((view.near.cosines + 1).sum()))
    confidence = best_informed.experience.calibration(meanings).confidence(cast)
    if len(views) == 1:
        best_informed.experience.foresee(task, code, cast, best_informed.near.reach)
    return cast.answer, confidence


def _own_precedent_rules(task: str, own: _View, shared: _View, meanings: Meanings) -> bool:
    mine, theirs = (meanings.rescale(view.near.cosines)[0] for view in (own, shared))
    is_shared_repeat = shared.experience.history.newest(task) != NO_ROW
    return bool(mine >= _CLOSE or (mine >= max(theirs, _RELATED) and not is_shared_repeat))
