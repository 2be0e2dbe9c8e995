"""Find the episode behind a turn of a conversation."""

from collections.abc import Sequence
from datetime import datetime
from typing import Any

from sqlalchemy import Connection, Row, bindparam, select

from hardwon.records.identity import Scope, now
from hardwon.store.schema.core import episodes, open_chats
from hardwon.store.schema.traces import chat_links
from hardwon.store.tables import rows

_RECENT = 20
# `|| ''` keeps the planner on the index of references.
_OF_USER = (
    select(*episodes.c["id", "reply", "ending"])
    .where(rows.of_bound_agent(episodes), episodes.c.ref == bindparam("ref"))
    .where(episodes.c.user.concat("") == bindparam("user"))
    .order_by(episodes.c.id.desc())
    .limit(_RECENT)
)
_OF_SESSION = _OF_USER.where(episodes.c.session.concat("") == bindparam("session"))


def recent(connection: Connection, scope: Scope, ref: str, session: str | None) -> list[Row[Any]]:
    """The latest episodes of exactly this scope's user that have this reference, newest first."""
    query = _OF_USER if session is None else _OF_SESSION
    return list(connection.execute(query, rows.bound(scope, ref=ref, user=scope.user or "", session=session)))


def leave(connection: Connection, scope: Scope, story: str, session: str) -> None:
    """Note how far the conversation of this scope's user has come."""
    connection.execute(open_chats.delete().where(rows.of_agent(open_chats, scope), open_chats.c.user == scope.user))
    row = {"user": scope.user, "story": story, "session": session, "at": now()}
    connection.execute(open_chats.insert(), rows.key(scope) | row)


def take(connection: Connection, scope: Scope, story: str) -> str | None:
    """The session of the latest conversation that has come this far. `leave` then moves it on."""
    query = select(open_chats.c.session).where(rows.of_agent(open_chats, scope), open_chats.c.story == story)
    session: str | None = connection.scalar(query.order_by(open_chats.c.at.desc()).limit(1))
    return session


def link(connection: Connection, scope: Scope, id: str, episode: str, calls: Sequence[Any]) -> None:
    """Note which episode of this scope's user a provider's id stands for. One that was erased gets no link."""
    connection.execute(chat_links.delete().where(rows.of_agent(chat_links, scope), chat_links.c.id == id))
    if connection.scalar(select(episodes.c.id).where(rows.of_agent(episodes, scope), episodes.c.id == episode)):
        row = {"id": id, "user": scope.user, "episode": episode, "calls": calls, "at": now()}
        connection.execute(chat_links.insert(), rows.key(scope) | row)


def linked(connection: Connection, scope: Scope, id: str) -> Row[Any] | None:
    remains = select(episodes.c.id).where(rows.of_agent(episodes, scope), episodes.c.id == chat_links.c.episode)
    query = select(chat_links).where(rows.of_agent(chat_links, scope), chat_links.c.id == id, remains.exists())
    return connection.execute(query).first()


def forget_before(connection: Connection, scope: Scope, moment: datetime) -> None:
    for table in (open_chats, chat_links):
        connection.execute(table.delete().where(rows.of_agent(table, scope), table.c.at < moment))
