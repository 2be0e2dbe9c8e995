"""Remember for a moment which database indexes an agent has, which spares nearly every search a query.

An old answer is safe: a process searches by itself whatever was written after the revision that it was told.
"""

import time
from collections.abc import Mapping
from dataclasses import dataclass
from weakref import WeakKeyDictionary

from hardwon.agent_env import AgentEnv
from hardwon.search.search_rows import RECIPE
from hardwon.store.engine.backend import Backend
from hardwon.store.queries.nearest import db_indexes
from hardwon.store.queries.nearest.db_indexes import DbIndex
from hardwon.store.tables.agents import AgentState

DbIndexes = Mapping[tuple[str | None, str], DbIndex]
"""By owner and embedder."""

_SECONDS = 1.0
_MOST_AGENTS = 1_000


@dataclass(frozen=True, slots=True)
class _Answer:
    db_indexes: DbIndexes
    epoch: int
    until: float


_answers: WeakKeyDictionary[Backend, dict[tuple[str, str], _Answer]] = WeakKeyDictionary()


def recent(env: AgentEnv, state: AgentState) -> DbIndexes:
    answers = _answers.setdefault(env.database.backend, {})
    answer = answers.get((env.tenant, env.agent))
    if answer is None or answer.epoch < state.epoch or answer.until < time.monotonic():
        with env.database.read() as connection:
            listed = db_indexes.listed(connection, env.scope())
        if len(answers) >= _MOST_AGENTS:
            answers.clear()
        usable = {(db_index.user, db_index.embedder): db_index for db_index in listed if db_index.recipe == RECIPE}
        answer = answers[env.tenant, env.agent] = _Answer(usable, state.epoch, time.monotonic() + _SECONDS)
    return answer.db_indexes


def forget(env: AgentEnv) -> None:
    _answers.get(env.database.backend, {}).pop((env.tenant, env.agent), None)
