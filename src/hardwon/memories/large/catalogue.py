"""Remember for a moment which shelves an agent has, which spares nearly every search a query.

An old answer is safe: a process searches by itself whatever was written after the revision that it was told.
"""

import time
from collections.abc import Mapping
from dataclasses import dataclass
from weakref import WeakKeyDictionary

from hardwon.agent_env import AgentEnv
from hardwon.search.cards import RECIPE
from hardwon.store.engine.backend import Backend
from hardwon.store.queries.nearest import shelves
from hardwon.store.queries.nearest.shelves import Shelf
from hardwon.store.tables.agents import AgentState

Shelves = Mapping[tuple[str | None, str], Shelf]
"""By owner and embedder."""

_SECONDS = 1.0
_MOST_AGENTS = 1_000


@dataclass(frozen=True, slots=True)
class _Answer:
    shelves: Shelves
    epoch: int
    until: float


_answers: WeakKeyDictionary[Backend, dict[tuple[str, str], _Answer]] = WeakKeyDictionary()


def recent(env: AgentEnv, state: AgentState) -> Shelves:
    answers = _answers.setdefault(env.database.backend, {})
    answer = answers.get((env.tenant, env.agent))
    if answer is None or answer.epoch < state.epoch or answer.until < time.monotonic():
        with env.database.read() as connection:
            listed = shelves.listed(connection, env.scope())
        if len(answers) >= _MOST_AGENTS:
            answers.clear()
        usable = {(shelf.user, shelf.embedder): shelf for shelf in listed if shelf.recipe == RECIPE}
        answer = answers[env.tenant, env.agent] = _Answer(usable, state.epoch, time.monotonic() + _SECONDS)
    return answer.shelves


def forget(env: AgentEnv) -> None:
    _answers.get(env.database.backend, {}).pop((env.tenant, env.agent), None)
