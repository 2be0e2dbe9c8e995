"""Build the database indexes of large scopes and keep them up to date. No search and no write waits for this."""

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
from hardwon.search.search_rows import RECIPE
from hardwon.search.shortlist import strengths
from hardwon.store.engine.backend import Backend
from hardwon.store.queries.nearest import db_indexes, reading, writing
from hardwon.store.queries.nearest.db_indexes import DbIndex
from hardwon.store.queries.nearest.locking import upkeep_lock
from hardwon.store.tables import agents
from hardwon.store.tables.agents import AgentState

LARGE = 50_000
"""From this many memories of its own a scope gets a database index, and keeps it down to half as many.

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
    for db_index in db_indexes.listed(connection):
        if db_index.ready and db_index.recipe == RECIPE:
            usable = db_index.embedder == (agents.state(connection, db_index.scope).embedder or db_index.embedder)
            seen |= {db_index.scope: db_index.seen} if usable else {}
    return [
        Backlog(scope, size, db_indexes.count_since(connection, scope, seen.get(scope, -1)), scope in seen)
        for scope, size in db_indexes.large_scopes(connection, LARGE // 2).items()
        if size >= LARGE or scope in seen
    ]


def catch_up(env: AgentEnv) -> int:
    """Bring every large scope of the agent up to date, and return how many memories that took in or out.

    Safe to stop, to repeat and to run in several processes at once. Call it outside any write.
    """
    if not env.database.is_postgresql:
        return 0
    db_indexes.drop_abandoned(env.database)
    with env.database.read() as connection:
        large = db_indexes.large_scopes(connection, LARGE, env.scope())
        scopes = {*large, *(db_index.scope for db_index in db_indexes.listed(connection, env.scope()))}
    embedder = embedder_of(env, env.embed("What is this embedder's size?")) if scopes else ""
    return sum(_maintain(env, scope, embedder, wait=True) for scope in scopes)


def ready_db_indexes(
    env: AgentEnv, user: str | None, vector: Vectors | None, state: AgentState
) -> dict[str | None, DbIndex]:
    """Those that a user's search can use, by owner. Any that is behind starts to catch up."""
    if not env.database.is_postgresql:
        return {}
    embedder, known = embedder_of(env, vector), catalogue.recent(env, state)
    found = [known[owner, embedder] for owner in {None, user} if (owner, embedder) in known]
    for db_index in found:
        if not db_index.ready or db_index.is_behind(state):
            catch_up_soon(env, db_index.user, embedder)
    return {db_index.user: db_index for db_index in found if db_index.ready}


def catch_up_soon(env: AgentEnv, user: str | None, embedder: str) -> None:
    """In a thread, unless this process is at it or has only just been. Closing the database ends the thread."""
    turns, task = _next_turns.setdefault(env.database.backend, {}), (os.getpid(), env.scope(user))
    if time.monotonic() < turns.get(task, 0):
        return

    def run() -> None:
        pause = _PAUSE_AFTER_FAILURE
        try:
            _maintain(env, env.scope(user), embedder, wait=False)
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
        threading.Thread(target=run, name="hardwon-index", daemon=True).start()
    except RuntimeError:
        # The process has no thread to spare, or is exiting. The search does not need one.
        turns[task] = time.monotonic() + _PAUSE


def embedder_of(env: AgentEnv, vector: Vectors | None) -> str:
    return "" if env.encoder is None or vector is None else label(env.encoder, vector)


def _maintain(env: AgentEnv, scope: Scope, embedder: str, *, wait: bool) -> int:
    with upkeep_lock(env.database, scope, wait=wait) as connection:
        if connection is None:
            return 0
        changed = sum(
            _update(connection, env, db_index) for db_index in _find_or_create(connection, env, scope, embedder)
        )
        catalogue.forget(env)
        db_indexes.drop_abandoned(env.database)
        return changed


def _find_or_create(connection: Connection, env: AgentEnv, scope: Scope, embedder: str) -> list[DbIndex]:
    """The embedder's database index, and any of words alone, which might otherwise keep deleted memories for good.

    Database indexes that have gone out of use are dropped on the way.
    """
    state = agents.state(connection, scope)
    if embedder:
        state.require_embedder(embedder)
    found = {}
    for db_index in db_indexes.listed(connection, scope):
        if db_index.user != scope.user:
            continue
        if db_index.recipe != RECIPE or db_index.embedder not in ("", state.embedder or db_index.embedder):
            db_indexes.drop(connection, db_index)
        elif db_index.embedder in ("", embedder):
            found[db_index.embedder] = db_index
    if embedder not in found:
        # Under the agent's lock, so that a user who has just been erased gets no database index.
        with env.database.write() as locked:
            if db_indexes.count_since(locked, scope, -1, at_most=LARGE) >= LARGE:
                found[embedder] = db_indexes.create(locked, scope, embedder, RECIPE)
    return list(found.values())


def _update(connection: Connection, env: AgentEnv, db_index: DbIndex) -> int:
    changed = 0
    try:
        changed = _fill(connection, env if db_index.embedder else replace(env, encoder=None), db_index)
        filled = _now(connection, db_index)
        if filled and _needs_rebuilding(filled):
            db_indexes.drop(connection, filled)
        elif filled and not filled.ready:
            db_indexes.build_indexes(connection, filled, is_pooled=env.database.backend.is_pooled)
    except (StoreError, DBAPIError):
        # Its user may have been erased meanwhile.
        if connection.invalidated or _now(connection, db_index):
            raise
    return changed


def _fill(connection: Connection, env: AgentEnv, db_index: DbIndex) -> int:
    state = agents.state(connection, db_index.scope)
    if not db_index.is_behind(state):
        return 0
    outdated = writing.outdated(connection, db_index, thorough=db_index.epoch != state.epoch)
    for ids in _batches(outdated, _PASSAGES_AT_ONCE_INTO_A_GRAPH if db_index.ready else _PASSAGES_AT_ONCE):
        # Not on the connection that holds the upkeep lock, so that closing the database ends the work.
        with env.database.read() as reader:
            found = reading.stored(reader, db_index.scope, ids)
        vectors = indexes.stored_vectors(env, state, [(it.memory, it.embedding) for it in found], passages=True)
        items = [
            writing.Item(it.memory.id, it.revision, strengths(it.memory.text), passages)
            for it, passages in zip(found, vectors, strict=True)
        ]
        if not writing.replace_rows(connection, db_index, ids, items):
            return 0
    db_indexes.amend(connection, db_index, seen=state.memories, epoch=state.epoch)
    return len(outdated)


def _needs_rebuilding(db_index: DbIndex) -> bool:
    """If its scope is still large, the next search starts a new one."""
    return db_index.size < LARGE // 2 or db_index.slots > _SLOTS_PER_MEMORY * db_index.size


def _now(connection: Connection, db_index: DbIndex) -> DbIndex | None:
    return next((found for found in db_indexes.listed(connection, db_index.scope) if found.name == db_index.name), None)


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
