"""Prune one agent: its old episodes, its expired memories, and the notes of earlier deletions."""

import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from datetime import datetime
from typing import Any, get_args

from sqlalchemy import Connection, Row

from hardwon.agent_env import AgentEnv
from hardwon.memories import storing as memories
from hardwon.records.operations import Pruned
from hardwon.store.queries import retention
from hardwon.store.tables import agents, messages, traces, turns
from hardwon.store.tables.agents import Source


def prune(env: AgentEnv, *, before: datetime | None, dry_run: bool) -> Pruned:
    """Each batch is whole in itself, so this is safe to stop and to repeat. With no `before`, every episode stays."""
    with env.database.read() as connection:
        pruned = Pruned(removals=retention.count_removals(connection, env.scope()))
    pruned += _prune_memories(env, before, dry_run)
    if before is not None:
        pruned += _prune_episodes(env, before, dry_run)
    if before is not None and not dry_run:
        with env.database.write() as connection:
            messages.delete_read(connection, env.scope(), before)
            turns.forget_before(connection, env.scope(), before)
            traces.forget_before(connection, env.scope(), before)
    if not dry_run and (pruned.episodes or pruned.memories or pruned.removals):
        _prune_removals(env)
    return pruned


def _prune_memories(env: AgentEnv, before: datetime | None, dry_run: bool) -> Pruned:
    scope, count = env.scope(all_users=True), 0
    for ids in _batches(env, lambda connection, after: retention.expired_memories(connection, scope, before, after)):
        if dry_run:
            count += len(ids)
            continue
        with _short_write(env) as connection:
            count += memories.delete_in(connection, env, scope, retention.still_expired(connection, scope, ids))
    return Pruned(memories=count)


def _prune_episodes(env: AgentEnv, before: datetime, dry_run: bool) -> Pruned:
    scope, pruned, revision = env.scope(), Pruned(), 0
    needs = retention.Needs(scope)
    with env.database.read() as connection:
        needs.catch_up(connection)
    for ids in _batches(env, lambda connection, after: retention.old_episodes(connection, scope, before, after)):
        with env.database.snapshot() if dry_run else _short_write(env) as connection:
            needed = needs.among(connection, ids)
            free = [id for id in ids if id not in needed]
            pruned += Pruned(len(free), retention.count_feedback(connection, scope, free), kept=len(needed))
            if free and not dry_run:
                revision = retention.delete_episodes(connection, scope, free, since=revision)
    return pruned


def _prune_removals(env: AgentEnv) -> None:
    scope = env.scope()
    with env.database.write() as connection:
        agents.tick(connection, scope, "epoch")
        state = agents.state(connection, scope)
    for source in get_args(Source):
        more = True
        while more:
            with _short_write(env) as connection:
                more = retention.delete_removals(connection, scope, source, getattr(state, source)) > 0


def _batches(env: AgentEnv, find: Callable[[Connection, Row[Any] | None], Sequence[Row[Any]]]) -> Iterator[list[str]]:
    """The search for each batch, which can be long, holds no lock."""
    after = None
    while True:
        with env.database.read() as connection:
            found = find(connection, after)
        if not found:
            return
        yield [row.id for row in found]
        after = found[-1]


@contextmanager
def _short_write(env: AgentEnv) -> Iterator[Connection]:
    """Then rests as long as it worked: SQLite's other writers only poll for the lock, and would seldom find it free."""
    with env.database.write() as connection:
        started = time.monotonic()
        yield connection
    time.sleep(time.monotonic() - started)
