"""Figures over an agent's latest episodes. Each reads a bounded number of rows, however many there are."""

from collections import defaultdict
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from typing import Any

from sqlalchemy import Connection

from hardwon.agent_env import AgentEnv
from hardwon.improve.report.ledger import Ledger, ledger_of
from hardwon.improve.themes import Study, study
from hardwon.improve.themes.observations import observations_of
from hardwon.records.identity import Scope
from hardwon.store.queries import surveys

RECENT = 1_000


@dataclass(frozen=True, slots=True)
class Recent:
    env: AgentEnv
    user: str | None
    first: str | None
    last: str | None
    """The ids of the oldest and the newest. Given `last`, `recent` finds the same episodes again."""
    count: int
    is_all: bool

    def ledger(self) -> Ledger:
        return ledger_of(self._read(surveys.measures_between))

    def repeats(self) -> dict[str, list[Any]]:
        return by_lesson(self._read(surveys.reinforcing_between))

    def study(self) -> Study:
        return study(observations_of(self._read(surveys.judged_between)))

    def _read(self, between: Callable[[Connection, Scope, str, str], list[Any]]) -> list[Any]:
        if self.first is None or self.last is None:
            return []
        with self.env.database.read() as connection:
            return between(connection, self.env.scope(self.user), self.first, self.last)


def recent(env: AgentEnv, user: str | None, last: str | None = None) -> Recent:
    with env.database.read() as connection:
        found = surveys.latest_ids(connection, env.scope(user), last, RECENT + 1)
    ids = found[:RECENT]
    return Recent(env, user, ids[-1] if ids else None, ids[0] if ids else None, len(ids), len(found) <= RECENT)


def by_lesson(reinforcing: Iterable[Any]) -> dict[str, list[Any]]:
    """The feedback that repeated each lesson."""
    repeats: dict[str, list[Any]] = defaultdict(list)
    for given in reinforcing:
        for lesson in {rule["lesson"] for rule in given.rules if rule["action"] == "reinforced" and rule["lesson"]}:
            repeats[lesson].append(given)
    return repeats
