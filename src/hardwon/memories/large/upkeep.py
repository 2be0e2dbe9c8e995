"""Build the shelves of large scopes and keep them up to date. No search and no write waits for this."""

import logging
import math
import os
import threading
import time
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from weakref import WeakKeyDictionary

from sqlalchemy import Connection
from sqlalchemy.exc import DBAPIError

from hardwon import indexes
from hardwon.agent_env import AgentEnv
from hardwon.embedding.embedder import Vectors
from hardwon.embedding.packing import label
from hardwon.memories.large import catalogue
from hardwon.records.errors import HardwonError, StoreError
from hardwon.records.identity import Scope
from hardwon.search.cards import RECIPE
from hardwon.search.shortlist import strengths
from hardwon.store.engine.backend import Backend
from hardwon.store.queries.nearest import reading, shelves, stocking
from hardwon.store.queries.nearest.keeping import keeping
from hardwon.store.queries.nearest.shelves import Shelf
from hardwon.store.tables import agents
from hardwon.store.tables.agents import AgentState

LARGE = 50_000
"""From this many memories of its own a scope gets a shelf, and keeps it down to half as many.

Below it a process is exact and quicker. Here it takes half a second to load the scope, and a seventh of its cache.
"""
# An erasure of the scope's user waits for one batch, and adding a passage to a graph takes milliseconds.
_PASSAGES_AT_ONCE, _PASSAGES_AT_ONCE_INTO_A_GRAPH = 1_000, 200
_SLOTS_PER_MEMORY = 10
_PAUSE, _PAUSE_AFTER_FAILURE = 1.0, 60.0

_log = logging.getLogger("hardwon.search")
_next_turns: WeakKeyDictionary[Backend, dict[tuple[int, Scope], float]] = WeakKeyDictionary()
"""For each open database, by process and scope: when a thread may next start. Never, while one is running."""


@dataclass(frozen=True, slots=True)
class Backlog:
    scope: Scope
    memories: int
    behind: int
    """How many of them servers still search in their own memory."""
    ready: bool


def backlog(connection: Connection) -> list[Backlog]:
    """Every large scope of every tenant. It reads only."""
    if connection.dialect.name != "postgresql":
        return []
    seen: dict[Scope, int] = {}
    for shelf in shelves.listed(connection):
        if shelf.ready and shelf.recipe == RECIPE:
            usable = shelf.embedder == (agents.state(connection, shelf.scope).embedder or shelf.embedder)
            seen |= {shelf.scope: shelf.seen} if usable else {}
    return [
        Backlog(scope, size, shelves.count_since(connection, scope, seen.get(scope, -1)), scope in seen)
        for scope, size in shelves.large_scopes(connection, LARGE // 2).items()
        if size >= LARGE or scope in seen
    ]


def catch_up(env: AgentEnv) -> int:
    """Bring every large scope of the agent up to date, and return how many memories that took in or out.

    Safe to stop, to repeat and to run in several processes at once. Call it outside any write.
    """
    if not env.database.is_postgresql:
        return 0
    shelves.drop_abandoned(env.database)
    with env.database.read() as connection:
        large = shelves.large_scopes(connection, LARGE, env.scope())
        scopes = {*large, *(shelf.scope for shelf in shelves.listed(connection, env.scope()))}
    embedder = embedder_of(env, env.embed("What is this embedder's size?")) if scopes else ""
    return sum(_keep(env, scope, embedder, wait=True) for scope in scopes)


def ready_shelves(
    env: AgentEnv, user: str | None, vector: Vectors | None, state: AgentState
) -> dict[str | None, Shelf]:
    """Those that a user's search can use, by owner. Any that is behind starts to catch up."""
    if not env.database.is_postgresql:
        return {}
    embedder, known = embedder_of(env, vector), catalogue.recent(env, state)
    found = [known[owner, embedder] for owner in {None, user} if (owner, embedder) in known]
    for shelf in found:
        if not shelf.ready or shelf.is_behind(state):
            catch_up_soon(env, shelf.user, embedder)
    return {shelf.user: shelf for shelf in found if shelf.ready}


def catch_up_soon(env: AgentEnv, user: str | None, embedder: str) -> None:
    """In a thread, unless this process is at it or has only just been. Closing the database ends the thread."""
    turns, task = _next_turns.setdefault(env.database.backend, {}), (os.getpid(), env.scope(user))
    if time.monotonic() < turns.get(task, 0):
        return

    def run() -> None:
        pause = _PAUSE_AFTER_FAILURE
        try:
            _keep(env, env.scope(user), embedder, wait=False)
            pause = _PAUSE
        except Exception as error:  # noqa: BLE001
            if not env.database.is_closed:
                message = "The search index of a large scope of %r is falling behind: %s"
                _log.warning(message, env.agent, error, exc_info=not isinstance(error, HardwonError))
        finally:
            turns[task] = time.monotonic() + pause

    # Two searches may both get here. One of their threads then finds the scope kept, and ends.
    turns[task] = math.inf
    try:
        threading.Thread(target=run, name="hardwon-shelf", daemon=True).start()
    except RuntimeError:
        # The process has no thread to spare, or is exiting. The search does not need one.
        turns[task] = time.monotonic() + _PAUSE


def embedder_of(env: AgentEnv, vector: Vectors | None) -> str:
    return "" if env.encoder is None or vector is None else label(env.encoder, vector)


def _keep(env: AgentEnv, scope: Scope, embedder: str, *, wait: bool) -> int:
    with keeping(env.database, scope, wait=wait) as connection:
        if connection is None:
            return 0
        changed = sum(_tend(connection, env, shelf) for shelf in _find_or_create(connection, env, scope, embedder))
        catalogue.forget(env)
        shelves.drop_abandoned(env.database)
        return changed


def _find_or_create(connection: Connection, env: AgentEnv, scope: Scope, embedder: str) -> list[Shelf]:
    """The embedder's shelf, and any of words alone, which might otherwise keep deleted memories for good.

    Shelves that have gone out of use are dropped on the way.
    """
    state = agents.state(connection, scope)
    if embedder:
        state.require_embedder(embedder)
    found = {}
    for shelf in shelves.listed(connection, scope):
        if shelf.user != scope.user:
            continue
        if shelf.recipe != RECIPE or shelf.embedder not in ("", state.embedder or shelf.embedder):
            shelves.drop(connection, shelf)
        elif shelf.embedder in ("", embedder):
            found[shelf.embedder] = shelf
    if embedder not in found:
        # Under the agent's lock, so that a user who has just been erased gets no shelf.
        with env.database.write() as writing:
            if shelves.count_since(writing, scope, -1, at_most=LARGE) >= LARGE:
                found[embedder] = shelves.create(writing, scope, embedder, RECIPE)
    return list(found.values())


def _tend(connection: Connection, env: AgentEnv, shelf: Shelf) -> int:
    changed = 0
    try:
        changed = _stock(connection, env if shelf.embedder else replace(env, encoder=None), shelf)
        stocked = _now(connection, shelf)
        if stocked and _is_worn(stocked):
            shelves.drop(connection, stocked)
        elif stocked and not stocked.ready:
            shelves.build_indexes(connection, stocked)
    except (StoreError, DBAPIError):
        # Its user may have been erased meanwhile.
        if connection.invalidated or _now(connection, shelf):
            raise
    return changed


def _stock(connection: Connection, env: AgentEnv, shelf: Shelf) -> int:
    state = agents.state(connection, shelf.scope)
    if not shelf.is_behind(state):
        return 0
    outdated = stocking.outdated(connection, shelf, thorough=shelf.epoch != state.epoch)
    for ids in _batches(outdated, _PASSAGES_AT_ONCE_INTO_A_GRAPH if shelf.ready else _PASSAGES_AT_ONCE):
        # Not on the keeper's connection, so that closing the database ends the work.
        with env.database.read() as reader:
            found = reading.stored(reader, shelf.scope, ids)
        vectors = indexes.stored_vectors(env, state, [(it.memory, it.embedding) for it in found], passages=True)
        items = [
            stocking.Item(it.memory.id, it.revision, strengths(it.memory.text), passages)
            for it, passages in zip(found, vectors, strict=True)
        ]
        if not stocking.restock(connection, shelf, ids, items):
            return 0
    shelves.amend(connection, shelf, seen=state.memories, epoch=state.epoch)
    return len(outdated)


def _is_worn(shelf: Shelf) -> bool:
    """If its scope is still large, the next search starts a new one."""
    return shelf.size < LARGE // 2 or shelf.slots > _SLOTS_PER_MEMORY * shelf.size


def _now(connection: Connection, shelf: Shelf) -> Shelf | None:
    return next((found for found in shelves.listed(connection, shelf.scope) if found.name == shelf.name), None)


def _batches(outdated: Sequence[tuple[str, int]], most: int) -> Iterator[list[str]]:
    batch, weight = list[str](), 0
    for id, passages in outdated:
        if batch and weight + passages > most:
            yield batch
            batch, weight = [], 0
        batch.append(id)
        weight += passages
    if batch:
        yield batch
