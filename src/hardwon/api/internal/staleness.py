"""Refuse an action whose page showed records that have changed since."""

from collections.abc import Sequence
from dataclasses import replace

from sqlalchemy import Connection

from hardwon.api.agent import Agent
from hardwon.records import inputs
from hardwon.records.episodes import EpisodeRecord
from hardwon.records.errors import ConflictError
from hardwon.records.identity import Scope
from hardwon.records.lessons import Lesson
from hardwon.records.memories import Memory
from hardwon.records.workflows import Workflow, live_version
from hardwon.store.tables import episodes, lessons, memories, workflows

Shown = Lesson | Workflow | Memory | EpisodeRecord


def state_of(it: Shown) -> str:
    """The record's id, and all about it that a decision could rest on."""
    if isinstance(it, EpisodeRecord):
        return f"{it.id} {it.outcome and it.outcome.at.isoformat()}"
    if isinstance(it, Memory):
        return f"{it.id} {it.updated_at.isoformat()}"
    return f"{it.id} {it.status} {bool(it.review)} {isinstance(it, Lesson) and it.unconfirmed}"


def provided_unchanged(agent: Agent, states: Sequence[str], user: str | None, *, all_users: bool) -> Agent:
    """The same agent, for one write that takes place only if the records are still in these states."""
    env, scope = agent._env, agent._env.scope(user, all_users=all_users)
    seen = {it.partition(" ")[0]: it for it in inputs.names(states, "seen")}

    def require_unchanged(connection: Connection) -> None:
        found = _named(connection, scope, list(seen))
        for id, state in seen.items():
            if id not in found or state_of(found[id]) != state:
                since = _what_happened(connection, scope, found.get(id))
                raise ConflictError(f"That page was out of date, so nothing was changed. {since}")

    # The action's own checks come before its write, and would not say that the page was old.
    with env.database.read() as connection:
        require_unchanged(connection)
    return Agent(replace(env, database=env.database.provided(require_unchanged)))


def _named(connection: Connection, scope: Scope, ids: Sequence[str]) -> dict[str, Shown]:
    found: list[Shown] = [
        it for table in (lessons, memories, episodes) for it in table.get_many(connection, scope, ids)
    ]
    if len(found) < len(ids):
        found += workflows.versions(connection, scope)
    return {it.id: it for it in found}


def _what_happened(connection: Connection, scope: Scope, it: Shown | None) -> str:
    if isinstance(it, Lesson):
        done = it.status if it.status in ("retired", "replaced") else "decided on"
        return f"The lesson “{it.text}” has been {done} since."
    if isinstance(it, Workflow):
        live = live_version(workflows.versions(connection, scope, it.name))
        instead = f", and version {live.version} is live" if live and live.id != it.id else ""
        return f"Version {it.version} is now {it.status}{instead}."
    if isinstance(it, EpisodeRecord):
        return "Another result has been recorded for this episode since."
    return f"It has been changed to “{it.text}” since." if it else "What it showed is no longer held."
