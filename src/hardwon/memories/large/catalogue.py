"""Remember for a moment which shelves an agent has, which spares nearly every search a query.

An old answer is safe: a process searches by itself whatever was written after the revision that it was told.
"""

import time
from collections.abc import Mapping
from dataclasses import dataclass
from weakref import WeakKeyDictionary

from hardwon.search.cards import RECIPE
from hardwon.space import Space
from hardwon.store.agents import AgentState
from hardwon.store.backend import Backend
from hardwon.store.nearest import shelves
from hardwon.store.nearest.shelves import Shelf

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


def recent(space: Space, state: AgentState) -> Shelves:
    answers = _answers.setdefault(space.database.backend, {})
    answer = answers.get((space.tenant, space.agent))
    if answer is None or answer.epoch < state.epoch or answer.until < time.monotonic():
        with space.database.read() as connection:
            listed = shelves.listed(connection, space.scope())
        if len(answers) >= _MOST_AGENTS:
            answers.clear()
        usable = {(shelf.user, shelf.embedder): shelf for shelf in listed if shelf.recipe == RECIPE}
        answer = answers[space.tenant, space.agent] = _Answer(usable, state.epoch, time.monotonic() + _SECONDS)
    return answer.shelves


def forget(space: Space) -> None:
    _answers.get(space.database.backend, {}).pop((space.tenant, space.agent), None)
