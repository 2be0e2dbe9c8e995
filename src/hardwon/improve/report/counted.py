"""Find all the episodes that a figure of the overview counts. A figure itself cites only twenty."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass
from typing import Any

import numpy as np

from hardwon.agent_env import AgentEnv
from hardwon.evals.outcomes import satisfaction_of
from hardwon.improve.report.ledger import Ledger, Positions
from hardwon.improve.report.recent import Recent, recent
from hardwon.improve.report.results import all_results
from hardwon.improve.themes import Observation
from hardwon.records.episodes import success_of
from hardwon.records.errors import NotFoundError
from hardwon.records.overview import EPISODES_PER_PAGE, FigureRef
from hardwon.records.reports import Figure
from hardwon.store.queries import surveys

_GONE = "Episodes behind this figure have been erased or have changed. Open the overview again for the figure as it is."


@dataclass(frozen=True, kw_only=True, slots=True)
class Listed:
    row: Any
    success: bool | None
    satisfaction: float | None


@dataclass(frozen=True, slots=True)
class CountedEpisodes:
    count: int
    figure: Figure | None
    """The mean over all of them, for a figure that is one."""
    episodes: tuple[Listed, ...]
    """One page, newest first."""


def behind(env: AgentEnv, user: str | None, pointer: FigureRef, page: int = 1) -> CountedEpisodes:
    shown = slice((page - 1) * EPISODES_PER_PAGE, page * EPISODES_PER_PAGE)
    if pointer.figure in ("success", "satisfaction"):
        with all_results(env, user) as results:
            count, figure, ids = _measured(results.ledger(), results.find, pointer, shown)
    elif pointer.figure in ("cost", "capability", "skill"):
        ledger = recent(env, user, pointer.through).ledger()
        count, figure, ids = _measured(ledger, ledger.ids.index, pointer, shown)
    else:
        latest = recent(env, user, pointer.through)
        found = set(_repeating(latest, pointer.name) if pointer.figure == "repeated" else _weak(latest, pointer))
        count, figure, ids = len(found), None, sorted(found, reverse=True)[shown]
    with env.database.read() as connection:
        rows = surveys.summaries(connection, env.scope(user), ids)
    listed = (Listed(row=row, success=success_of(row), satisfaction=satisfaction_of(row)) for row in rows)
    return CountedEpisodes(count, figure, tuple(listed))


def _measured(
    ledger: Ledger, find: Callable[[str], int], pointer: FigureRef, shown: slice
) -> tuple[int, Figure | None, list[str]]:
    measure = pointer.figure if pointer.figure in ("satisfaction", "cost") else "success"
    positions = ledger.recorded(measure, _within(ledger, find, pointer))
    if pointer.badly:
        positions = positions[ledger.measures["success"][positions] == 0]
    figure = None if pointer.badly else ledger.figure(measure, positions)
    return len(positions), figure, [ledger.ids[position] for position in positions[::-1][shown]]


def _within(ledger: Ledger, find: Callable[[str], int], pointer: FigureRef) -> Positions:
    try:
        start = 0 if pointer.first is None else find(pointer.first)
        end = len(ledger.ids) if pointer.last is None else find(pointer.last) + 1
    except ValueError:
        raise NotFoundError(_GONE) from None
    positions = np.arange(start, end)
    if pointer.figure == "capability" or pointer.figure == "skill":
        return np.intersect1d(positions, ledger.tags.get((pointer.figure, pointer.name or ""), positions[:0]))
    return positions


def _repeating(latest: Recent, lesson: str | None) -> Iterable[str]:
    return (it.episode for id, given in latest.repeats().items() if lesson in (None, id) for it in given)


def _weak(latest: Recent, pointer: FigureRef) -> Iterable[str]:
    study = latest.study()
    found: list[Observation] | None
    if pointer.figure == "step":
        wanted = pointer.event != "not called"
        trait = (pointer.name, pointer.event if wanted else "called")
        found = [it for it in study.observations if (trait in it.events) == wanted]
    else:
        groups = [it.members for it in study.groups()] if pointer.figure == "theme" else study.confused()
        found = next((it for it in map(study.at, groups) if any(one.id == pointer.name for one in it)), None)
    if found is None:
        raise NotFoundError(_GONE)
    return (it.id for it in found if it.id and (it.went_badly or not pointer.badly))
