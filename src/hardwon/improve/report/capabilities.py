"""Capability scores, from the outcomes of episodes whose metadata lists `capabilities` and `skills`."""

from dataclasses import replace

import numpy as np

from hardwon.agent_env import AgentEnv
from hardwon.evals.statistics import gap_interval
from hardwon.improve.report.ledger import Ledger, Positions, Tag, read_ledger
from hardwon.improve.report.periods import runs_of
from hardwon.records.reports import Capability, Figure

STANDARD = ("problem solving", "code generation", "error handling")
LEARNING = "learning efficiency"
_MAX_OTHERS = 50
_RUNS = 6
_SHORTEST_RUN = 5


def capability_scores(env: AgentEnv, *, user: str | None = None) -> tuple[Capability, ...]:
    """The standard capabilities, learning efficiency, and then the others, most used first. Empty with no tags."""
    return capabilities_of(read_ledger(env, user))


def capabilities_of(ledger: Ledger) -> tuple[Capability, ...]:
    graded = {tag: ledger.recorded("success", found) for tag, found in ledger.tags.items()}
    graded = {tag: found for tag, found in graded.items() if len(found) and tag != ("capability", LEARNING)}
    if not graded:
        return ()
    everything = np.unique(np.concatenate(list(graded.values())))
    standard = [
        _capability(ledger, ("capability", name), graded.pop(("capability", name), everything[:0])) for name in STANDARD
    ]
    others = sorted(graded, key=lambda tag: (tag[0], -len(graded[tag]), tag[1]))[:_MAX_OTHERS]
    return (*standard, _learning(ledger, everything), *(_capability(ledger, tag, graded[tag]) for tag in others))


def trend_runs(graded: Positions) -> list[Positions]:
    return runs_of(graded, _RUNS, _SHORTEST_RUN)


def difference(early: Figure, late: Figure) -> Figure:
    """The later figure minus the earlier."""
    count = early.count + late.count
    if early.value is None or late.value is None or not (early.interval and late.interval):
        return Figure(count=count)
    interval = gap_interval(late.value, late.interval, early.value, early.interval)
    return Figure(late.value - early.value, count, interval, late.episodes)


def _capability(ledger: Ledger, tag: Tag, graded: Positions) -> Capability:
    return Capability(
        name=tag[1],
        kind=tag[0],
        score=ledger.figure("success", graded),
        judged=len(_graded_by(ledger, "judge", graded)),
        by_tests=ledger.figure("success", _graded_by(ledger, "tests", graded)),
        trend=tuple(ledger.figure("success", run) for run in trend_runs(graded)),
    )


def _learning(ledger: Ledger, graded: Positions) -> Capability:
    level = _capability(ledger, ("capability", LEARNING), graded)
    return replace(level, score=_gain(ledger, graded), by_tests=_gain(ledger, _graded_by(ledger, "tests", graded)))


def _graded_by(ledger: Ledger, grader: str, graded: Positions) -> Positions:
    return np.intersect1d(graded, ledger.graded_by.get(grader, graded[:0]))


def _gain(ledger: Ledger, graded: Positions) -> Figure:
    early, late = (ledger.figure("success", half) for half in np.array_split(graded, 2))
    return difference(early, late) if late.count >= _SHORTEST_RUN else Figure(count=len(graded))
