"""The numbers of every episode, read in one pass, and the figures of any set of them."""

import math
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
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

_LONGEST_MINUTES = 1e9


@dataclass(frozen=True, slots=True)
class Ledger:
    """Each array has one place for each episode, in order of time. NaN stands for what was not recorded."""

    ids: Sequence[str]
    times: Sequence[datetime]
    tasks: NDArray[np.int64]
    """A small number, the same for all runs of one task."""
    success: NDArray[np.float64]
    satisfaction: NDArray[np.float64]
    seconds: NDArray[np.float64]
    minutes: NDArray[np.float64]
    cost: NDArray[np.float64]
    graded_by: NDArray[np.str_]
    versions: Mapping[tuple[str, int], Positions]
    tags: Mapping[Tag, Positions]

    def figures(self, positions: Positions) -> Figures:
        return Figures(
            episodes=len(positions),
            successes=int(np.nansum(self.success[positions])),
            success=self.success_rate(positions),
            satisfaction=self.figure("satisfaction", positions),
            seconds=self.figure("seconds", positions),
            minutes=self.figure("minutes", positions),
            cost=self.figure("cost", positions),
        )

    def figure(self, measure: str, positions: Positions) -> Figure:
        """One of `Figures`, by its name."""
        if measure == "success":
            return self.success_rate(positions)
        return self._mean(getattr(self, measure), positions, *((1, 5) if measure == "satisfaction" else (0, math.inf)))

    def success_rate(self, positions: Positions) -> Figure:
        known = recorded(self.success, positions)
        if not len(known):
            return Figure()
        rate, worth = float(self.success[known].mean()), self._worth(known)
        return Figure(rate, len(known), wilson(rate * worth, worth), self._cited(known))

    def _worth(self, known: Positions) -> int:
        """How many independent results these are worth: runs of one task that agree count for little more than one."""
        results, tasks = self.success[known], self.tasks[known]
        tasks -= tasks.min()
        different = int(np.count_nonzero(np.bincount(tasks)))
        if different in (1, len(known)) or results.var() == 0:
            return different
        spread = float(np.square(np.bincount(tasks, results - results.mean())).sum())
        worth = float(results.var()) * len(known) ** 2 / spread if spread else math.inf
        return round(min(max(worth, different), len(known)))

    def _mean(self, values: NDArray[np.float64], positions: Positions, low: float, high: float) -> Figure:
        known = recorded(values, positions)
        if not len(known):
            return Figure()
        mean, interval = float(values[known].mean()), None
        if len(known) > 1:
            reach = student_reach(len(known) - 1) * float(values[known].std(ddof=1)) / math.sqrt(len(known))
            interval = max(low, mean - reach), min(high, mean + reach)
        return Figure(mean, len(known), interval, self._cited(known))

    def _cited(self, known: Positions) -> tuple[str, ...]:
        return tuple(self.ids[position] for position in known[::-1][:MAX_CITED])


def read_ledger(env: AgentEnv, user: str | None) -> Ledger:
    scope = env.scope(user)
    return ledger_of(env.paged(lambda connection, after: surveys.measures(connection, scope, after)))


def ledger_of(rows: Iterable[Any]) -> Ledger:
    """From rows in the order of their ids."""
    ids, times, tasks, numbers, graders = [], [], [], [], []
    versions: dict[tuple[str, int], list[int]] = defaultdict(list)
    tags: dict[Tag, list[int]] = defaultdict(list)
    for position, row in enumerate(rows):
        ids.append(row.id)
        times.append(row.at)
        tasks.append(task_of(row))
        minutes = number_in(row.outcome_metadata, "minutes", 0, _LONGEST_MINUTES)
        numbers.append((success_of(row), satisfaction_of(row), row.seconds, minutes, row.cost))
        grader = row.outcome_metadata.get("graded_by")
        graders.append(grader if grader in ("tests", "judge") else "")
        if row.workflow is not None:
            versions[row.workflow, row.workflow_version].append(position)
        for tag in set(_tags(row.metadata)):
            tags[tag].append(position)
    order = np.array(sorted(range(len(ids)), key=times.__getitem__), np.intp)
    place = np.argsort(order)
    success, satisfaction, seconds, minutes, cost = np.array(numbers, np.float64).reshape(-1, 5)[order].T
    return Ledger(
        ids=[ids[position] for position in order],
        times=[times[position] for position in order],
        tasks=np.unique(np.array(tasks, np.int64), return_inverse=True)[1][order],
        success=success,
        satisfaction=satisfaction,
        seconds=seconds,
        minutes=minutes,
        cost=cost,
        graded_by=np.array(graders, np.str_)[order],
        versions={version: np.sort(place[found]) for version, found in versions.items()},
        tags={tag: np.sort(place[found]) for tag, found in tags.items()},
    )


def task_of(row: Any) -> int:
    """The same for all runs of one task, within a process."""
    return hash(task_id_of(row.metadata) or folded(row.task))


def recorded(values: NDArray[np.float64], positions: Positions) -> Positions:
    return positions[~np.isnan(values[positions])]


def _tags(metadata: Mapping[str, Any]) -> Iterator[Tag]:
    yield from (("capability", name) for name in _names(metadata.get("capabilities")))
    yield from (("skill", name) for name in _names(metadata.get("skills")))


def _names(given: object) -> list[str]:
    """So that "code_generation" and "Code generation" are one."""
    items = given[:MAX_TAGS] if isinstance(given, list) else [given]
    return [name for item in items if isinstance(item, str) if (name := folded(item[:MAX_NAME].replace("_", " ")))]
