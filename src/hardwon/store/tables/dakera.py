"""Dakera's votes and sessions, and the listings and counts of memories that its routes need."""

from collections.abc import Iterable, Sequence
from typing import Any

from sqlalchemy import ColumnElement, Connection, func, select

from hardwon.records.dakera import Session, Vote
from hardwon.records.identity import Scope
from hardwon.store.schema.core import agents, memories
from hardwon.store.schema.vendors import dakera_sessions as sessions
from hardwon.store.schema.vendors import dakera_votes as votes
from hardwon.store.tables import rows
from hardwon.store.tables.agents import register
from hardwon.store.tables.memories import unexpired


def insert_vote(connection: Connection, scope: Scope, vote: Vote) -> None:
    connection.execute(votes.insert(), rows.key(scope) | rows.columns_of(vote))


def delete_votes(connection: Connection, scope: Scope, memory_ids: Iterable[str]) -> None:
    for chunk in rows.chunked(memory_ids):
        connection.execute(votes.delete().where(rows.of_agent(votes, scope), votes.c.memory.in_(chunk)))


def latest_votes(connection: Connection, scope: Scope, memory: str, limit: int) -> list[Vote]:
    """Oldest first."""
    query = select(votes).where(rows.visible(votes, scope), votes.c.memory == memory)
    found = connection.execute(rows.page(query, after=None, newest_first=True, size=limit))
    return [rows.record_of(Vote, row) for row in found][::-1]


def count_votes(connection: Connection, scope: Scope) -> dict[str, int]:
    """By signal, on living memories."""
    living = votes.c.memory.in_(select(memories.c.id).where(*_living(scope)))
    query = select(votes.c.signal, func.count()).where(rows.visible(votes, scope), living).group_by(votes.c.signal)
    return {row[0]: row[1] for row in connection.execute(query)}


def count_memories(connection: Connection, scope: Scope) -> tuple[int, float]:
    """How many there are, and their mean importance."""
    count, mean = connection.execute(select(func.count(), func.avg(memories.c.importance)).where(*_living(scope))).one()
    return count, float(mean or 0)


def newest_memories(
    connection: Connection, scope: Scope, *, session: str | None = None, limit: int, offset: int
) -> Sequence[str]:
    """By time, since a client may choose ids that are in no order."""
    query = select(memories.c.id).where(*_living(scope))
    if session is not None:
        query = query.where(memories.c.session == session)
    query = query.order_by(memories.c.created_at.desc(), memories.c.id.desc())
    return connection.scalars(query.limit(limit).offset(offset)).all()


def agents_with_memory(connection: Connection, tenant: str, user: str | None, id: str) -> Sequence[str]:
    seen = (memories.c.id == id, memories.c.user.in_({"", user or ""}), unexpired())
    query = select(memories.c.agent).where(memories.c.tenant == tenant, memories.c.agent.in_(_agents(tenant)), *seen)
    return connection.scalars(query).all()


def save_session(connection: Connection, tenant: str, session: Session) -> None:
    scope = Scope(tenant, session.agent)
    register(connection, scope)
    connection.execute(sessions.delete().where(rows.of_agent(sessions, scope), sessions.c.id == session.id))
    connection.execute(sessions.insert(), {"tenant": tenant} | rows.columns_of(session))


def find_sessions(
    connection: Connection, tenant: str, user: str | None, *, agent: str | None, id: str | None = None
) -> list[Session]:
    """Of exactly this user, in one agent or in all, newest first."""
    where = sessions.c.agent.in_(_agents(tenant)) if agent is None else sessions.c.agent == agent
    query = select(sessions).where(sessions.c.tenant == tenant, where, sessions.c.user == user)
    if id is not None:
        query = query.where(sessions.c.id == id)
    return [rows.record_of(Session, row) for row in connection.execute(query.order_by(sessions.c.id.desc()))]


def count_in_sessions(connection: Connection, scope: Scope, ids: Sequence[str]) -> dict[str, int]:
    query = select(memories.c.session, func.count()).where(*_living(scope)).group_by(memories.c.session)
    return {
        session: count
        for chunk in rows.chunked(ids)
        for session, count in connection.execute(query.where(memories.c.session.in_(chunk)))
    }


def _agents(tenant: str) -> Any:
    """Naming the agents lets a search by id alone use the primary key."""
    return select(agents.c.agent).where(agents.c.tenant == tenant)


def _living(scope: Scope) -> tuple[ColumnElement[bool], ...]:
    return rows.visible(memories, scope), unexpired()
