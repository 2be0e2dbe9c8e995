"""Every result that an agent has had, held in memory and caught up from its counters at each read."""

import math
from array import array
from bisect import bisect_left, bisect_right
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from datetime import datetime
from operator import itemgetter
from typing import Any

import numpy as np

from hardwon import indexes
from hardwon.agent_env import AgentEnv
from hardwon.evals.outcomes import satisfaction_of
from hardwon.improve.report.ledger import Ledger, task_of
from hardwon.records.episodes import success_of
from hardwon.records.identity import Scope
from hardwon.store.queries import surveys
from hardwon.store.tables import agents
from hardwon.store.tables.agents import AgentState

_BYTES_EACH = 330


class Results:
    """Columns in order of time, and then of id. They hold nobody's words."""

    def __init__(self) -> None:
        self._time_of: dict[str, datetime] = {}
        self._task_numbers: dict[int, int] = {}
        self._times: list[datetime] = []
        self._ids: list[str] = []
        self._tasks, self._success, self._satisfaction = array("q"), array("d"), array("d")
        self._columns: tuple[Any, ...] = (self._times, self._ids, self._tasks, self._success, self._satisfaction)

    @property
    def nbytes(self) -> int:
        return _BYTES_EACH * len(self._ids)

    def put(self, rows: Iterable[Any]) -> None:
        numbers = self._task_numbers
        found = sorted(
            (
                it.at,
                it.id,
                numbers.setdefault(task_of(it), len(numbers)),
                _or_nan(success_of(it)),
                _or_nan(satisfaction_of(it)),
            )
            for it in rows
        )
        self.drop(map(itemgetter(1), found) if self._ids else ())
        # Those later than all that are held, which at first is all of them, are added together.
        later = bisect_right(found, self._times[-1], key=itemgetter(0)) if self._times else 0
        for values in found[:later]:
            position = self._position(*values[:2])
            for column, value in zip(self._columns, values, strict=True):
                column.insert(position, value)
        for number, column in enumerate(self._columns):
            column.extend(map(itemgetter(number), found[later:]))
        self._time_of.update(map(itemgetter(1, 0), found))

    def drop(self, ids: Iterable[str]) -> None:
        for id in ids:
            if (time := self._time_of.pop(id, None)) is not None:
                position = self._position(time, id)
                for column in self._columns:
                    del column[position]

    def find(self, id: str) -> int:
        """As `ledger().ids.index`, without the search."""
        if id not in self._time_of:
            raise ValueError(id)
        return self._position(self._time_of[id], id)

    def ledger(self) -> Ledger:
        """With success and satisfaction alone. It lasts until the next change."""
        measures = {"success": np.array(self._success), "satisfaction": np.array(self._satisfaction)}
        return Ledger(self._ids, self._times, np.array(self._tasks, np.int64), measures)

    def _position(self, time: datetime, id: str) -> int:
        return bisect_left(self._ids, id, bisect_left(self._times, time), bisect_right(self._times, time))


@contextmanager
def all_results(env: AgentEnv, user: str | None) -> Iterator[Results]:
    """Every episode with an outcome or a rating. Only those have a revision, so only they can be caught up with."""
    with indexes.current(env, _RESULTS, user, env.state(None)) as (results,):
        yield results


def _catch_up(results: Results, env: AgentEnv, scope: Scope, seen: int, state: AgentState) -> None:
    with env.database.snapshot() as connection:
        if seen >= 0:
            results.drop(agents.removed_since(connection, scope, "episodes", seen))
        results.put(surveys.results_since(connection, scope, seen))


_RESULTS = indexes.Kind("results", "episodes", lambda env: Results(), _catch_up, shared=False)


def _or_nan(value: float | None) -> float:
    return math.nan if value is None else float(value)
