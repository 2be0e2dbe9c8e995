"""The numbers of every episode, read in one pass, and the figures of any set of them."""

import math
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from datetime import datetime
from typing import Any, Literal

import numpy as np
from numpy.typing import NDArray

from hardwon.agent_env import AgentEnv
from hardwon.evals.outcomes import number_in, satisfaction_of
from hardwon.evals.statistics import student_reach, wilson
from hardwon.improve.themes.observations import task_id_of
from hardwon.records.answers import folded
from hardwon.records.episodes import success_of
from hardwon.records.limits import MAX_NAME, MAX_TAGS
from hardwon.records.reports import Figure, Figures
from hardwon.records.themes import MAX_CITED
from hardwon.store.queries import surveys

Positions = NDArray[np.intp]
Tag = tuple[Literal["capability", "skill"], str]

_MEASURES = ("success", "satisfaction", "seconds", "minutes", "cost")
_LONGEST_MINUTES = 1e9


@dataclass(frozen=True, slots=True)
class Ledger:
    """Each array has one place for each episode, in order of time. NaN stands for what was not recorded."""

    ids: Sequence[str]
    times: Sequence[datetime]
    tasks: NDArray[np.int64]
    """A small number, the same for all runs of one task."""
    measures: Mapping[str, NDArray[np.float64]]
    """By their names in `Figures`."""
    versions: Mapping[tuple[str, int], Positions] = field(default_factory=dict)
    tags: Mapping[Tag, Positions] = field(default_factory=dict)
    graded_by: Mapping[str, Positions] = field(default_factory=dict)

    def recorded(self, measure: str, among: Positions | None = None) -> Positions:
        """The episodes that have a value for it."""
        values = self.measures[measure]
        return np.flatnonzero(~np.isnan(values)) if among is None else among[~np.isnan(values[among])]

    def figures(self, positions: Positions) -> Figures:
        return Figures(
            episodes=len(positions),
            successes=int(np.nansum(self.measures["success"][positions])),
            **{measure: self.figure(measure, positions) for measure in self.measures},
        )

    def figure(self, measure: str, among: Positions | None = None) -> Figure:
        known = self.recorded(measure, among)
        if not len(known):
            return Figure()
        values = self.measures[measure][known]
        mean, interval = float(values.mean()), None
        if measure == "success":
            worth = _worth(values, self.tasks[known])
            interval = wilson(mean * worth, worth)
        elif len(known) > 1:
            low, high = (1, 5) if measure == "satisfaction" else (0, math.inf)
            reach = student_reach(len(known) - 1) * float(values.std(ddof=1)) / math.sqrt(len(known))
            interval = max(low, mean - reach), min(high, mean + reach)
        return Figure(mean, len(known), interval, tuple(self.ids[position] for position in known[::-1][:MAX_CITED]))


def _worth(results: NDArray[np.float64], tasks: NDArray[np.int64]) -> int:
    """How many independent results these are worth: runs of one task that agree count for little more than one."""
    tasks = tasks - tasks.min()
    different = int(np.count_nonzero(np.bincount(tasks)))
    if different in (1, len(results)) or results.var() == 0:
        return different
    spread = float(np.square(np.bincount(tasks, results - results.mean())).sum())
    worth = float(results.var()) * len(results) ** 2 / spread if spread else math.inf
    return round(min(max(worth, different), len(results)))


def read_ledger(env: AgentEnv, user: str | None) -> Ledger:
    scope = env.scope(user)
    return ledger_of(env.paged(lambda connection, after: surveys.measures(connection, scope, after)))


def ledger_of(rows: Iterable[Any]) -> Ledger:
    """From rows in the order of their ids."""
    ids, times, tasks, numbers = [], [], [], []
    versions: dict[tuple[str, int], list[int]] = defaultdict(list)
    tags: dict[Tag, list[int]] = defaultdict(list)
    graded_by: dict[str, list[int]] = defaultdict(list)
    for position, row in enumerate(rows):
        ids.append(row.id)
        times.append(row.at)
        tasks.append(task_of(row))
        minutes = number_in(row.outcome_metadata, "minutes", 0, _LONGEST_MINUTES)
        numbers.append((success_of(row), satisfaction_of(row), row.seconds, minutes, row.cost))
        if (grader := row.outcome_metadata.get("graded_by")) in ("tests", "judge"):
            graded_by[grader].append(position)
        if row.workflow is not None:
            versions[row.workflow, row.workflow_version].append(position)
        for tag in set(_tags(row.metadata)):
            tags[tag].append(position)
    order = np.array(sorted(range(len(ids)), key=times.__getitem__), np.intp)
    place = np.argsort(order)
    columns = np.array(numbers, np.float64).reshape(-1, len(_MEASURES))[order].T
    return Ledger(
        ids=[ids[position] for position in order],
        times=[times[position] for position in order],
        tasks=np.unique(np.array(tasks, np.int64), return_inverse=True)[1][order],
        measures=dict(zip(_MEASURES, columns, strict=True)),
        versions={version: np.sort(place[found]) for version, found in versions.items()},
        tags={tag: np.sort(place[found]) for tag, found in tags.items()},
        graded_by={grader: place[found] for grader, found in graded_by.items()},
    )


def task_of(row: Any) -> int:
    """The same for all runs of one task, within a process."""
    return hash(task_id_of(row.metadata) or folded(row.task))


def _tags(metadata: Mapping[str, Any]) -> Iterator[Tag]:
    yield from (("capability", name) for name in _names(metadata.get("capabilities")))
    yield from (("skill", name) for name in _names(metadata.get("skills")))


def _names(given: object) -> list[str]:
    """So that "code_generation" and "Code generation" are one."""
    items = given[:MAX_TAGS] if isinstance(given, list) else [given]
    return [name for item in items if isinstance(item, str) if (name := folded(item[:MAX_NAME].replace("_", " ")))]
