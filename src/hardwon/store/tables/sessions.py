"""Read and write sessions, and the messages that are paused in them."""

from collections.abc import Mapping, Set
from dataclasses import replace
from typing import Any

from sqlalchemy import Connection, bindparam, select

from hardwon.records.conversations import Exchange, Session
from hardwon.records.identity import Scope
from hardwon.store.schema.runtime import pauses, sessions
from hardwon.store.tables import agents, rows

_ONE = (rows.of_bound_agent(sessions), sessions.c.user == bindparam("owner"), sessions.c.name == bindparam("session"))
_GET = select(sessions).where(*_ONE)
_LOCK = _GET.with_for_update()
_UPDATE = sessions.update().where(*_ONE)
_TAKE_STEP = _UPDATE.where(sessions.c.steps < bindparam("cap")).values(steps=sessions.c.steps + 1)
_NO_CAP = 2**62


def get(connection: Connection, scope: Scope, name: str, *, lock: bool = False) -> Session | None:
    """Only the user's very own: a session with no user is not shared with those who have one."""
    row = connection.execute(_LOCK if lock else _GET, _which(scope, name)).first()
    if row is None:
        return None
    return Session(facts=dict(row.facts), history=tuple(Exchange(*it) for it in row.history), steps=row.steps)


def create(connection: Connection, scope: Scope, name: str) -> None:
    agents.register(connection, scope)
    empty: dict[str, Any] = {"user": scope.user, "name": name, "facts": [], "history": [], "steps": 0}
    rows.insert_if_absent(connection, sessions, rows.key(scope) | empty)


def save(connection: Connection, scope: Scope, name: str, session: Session) -> None:
    history = [[it.message, it.reply, it.episode] for it in session.history]
    connection.execute(_UPDATE, _which(scope, name) | {"facts": list(session.facts.items()), "history": history})


def existing(connection: Connection, scope: Scope, named: Set[tuple[str | None, str]]) -> list[tuple[str | None, str]]:
    """Which of these users and names have a session. Only the runtime keeps one, so most episodes' do not."""
    users, names = {user or "" for user, _ in named}, {name for _, name in named}
    query = select(sessions.c.user, sessions.c.name).where(
        rows.of_agent(sessions, scope), sessions.c.user.in_(users), sessions.c.name.in_(names)
    )
    return [(user, name) for user, name in connection.execute(query) if (user, name) in named]


def forget(connection: Connection, scope: Scope, name: str, episodes: Set[str]) -> bool:
    """Drop these episodes' exchanges. True if the session exists and has no others."""
    if (session := get(connection, scope, name)) is None:
        return False
    history = tuple(it for it in session.history if it.episode not in episodes)
    if history != session.history:
        save(connection, scope, name, replace(session, history=history))
    return not history


def delete(connection: Connection, scope: Scope, name: str) -> None:
    connection.execute(sessions.delete().where(*_ONE), _which(scope, name))


def take_step(connection: Connection, scope: Scope, name: str, cap: int | None) -> bool:
    """Count a model call, unless the session has had them all."""
    step = _which(scope, name) | {"cap": cap or _NO_CAP}
    if connection.execute(_TAKE_STEP, step).rowcount:
        return True
    # An old session may have been pruned just as a new message came.
    create(connection, scope, name)
    return connection.execute(_TAKE_STEP, step).rowcount == 1


def pause(connection: Connection, scope: Scope, episode: str, progress: Mapping[str, Any]) -> None:
    connection.execute(pauses.insert(), rows.key(scope) | {"id": episode, "user": scope.user, "progress": progress})


def paused(connection: Connection, scope: Scope, episode: str) -> dict[str, Any] | None:
    query = select(pauses.c.progress).where(rows.visible(pauses, scope), pauses.c.id == episode)
    progress: dict[str, Any] | None = connection.scalar(query)
    return progress


def all_paused(connection: Connection, scope: Scope) -> list[str]:
    return list(connection.scalars(select(pauses.c.id).where(rows.visible(pauses, scope)).order_by(pauses.c.id)))


def unpause(connection: Connection, scope: Scope, episode: str, progress: Mapping[str, Any]) -> bool:
    """True for exactly one caller. One who read an earlier pause of the same episode is too late."""
    this = (rows.of_agent(pauses, scope), pauses.c.id == episode)
    if connection.scalar(select(pauses.c.progress).where(*this).with_for_update()) != progress:
        return False
    return connection.execute(pauses.delete().where(*this)).rowcount == 1


def _which(scope: Scope, name: str) -> dict[str, Any]:
    return rows.bound(scope, owner=scope.user, session=name)
