"""Papr's users, the searches that may get feedback, and that feedback."""

from dataclasses import replace
from datetime import timedelta
from typing import Any

from sqlalchemy import Connection, Table, func, select

from hardwon.records.errors import ConflictError, InputError
from hardwon.records.identity import Scope, new_id, now
from hardwon.records.papr import Feedback, Search, User
from hardwon.store.schema import metadata
from hardwon.store.schema.core import lessons
from hardwon.store.schema.server import keys
from hardwon.store.schema.vendors import papr_feedback, papr_searches, papr_users
from hardwon.store.tables import agents, memories, rows

SEARCHES_KEPT = timedelta(days=30)


def find_users(
    connection: Connection, scope: Scope, *, limit: int = 1, offset: int = 0, **columns: str | None
) -> list[User]:
    """Those with the given values, oldest first."""
    query = select(papr_users).where(*_matching(scope, columns)).order_by(papr_users.c.id).limit(limit).offset(offset)
    return [rows.record_of(User, row) for row in connection.execute(query)]


def count_users(connection: Connection, scope: Scope, **columns: str | None) -> int:
    return connection.execute(select(func.count()).where(*_matching(scope, columns))).scalar_one()


def enrol(
    connection: Connection, scope: Scope, name: str, *, email: str | None = None, about: dict[str, Any] | None = None
) -> User:
    """The user with this name, who is created if need be."""
    agents.register(connection, scope)
    for user in find_users(connection, scope, user=name):
        return user
    created = now()
    user = User(id=new_id("usr"), user=name, email=email, metadata=about or {}, created_at=created, updated_at=created)
    connection.execute(papr_users.insert(), rows.key(scope) | rows.columns_of(user))
    return user


def update_user(connection: Connection, scope: Scope, user: User) -> None:
    one = (rows.of_agent(papr_users, scope), papr_users.c.id == user.id)
    connection.execute(papr_users.update().where(*one), rows.columns_of(user))


def rename_user(connection: Connection, scope: Scope, old: str, new: str) -> None:
    """Move all that the agent holds of a user to a name that it does not know yet."""
    for table in _owned():
        if connection.execute(select(table.c.user).where(*_of_user(table, scope, new)).limit(1)).first():
            raise InputError("external_id: another user has it. Choose one that is free.")
    # A memory's fingerprint holds its user, so these are written one by one.
    for memory, _ in memories.changed_since(connection, replace(scope, user=old), 0):
        memories.update(connection, scope, replace(memory, user=new), new_text=False, embedding=None)
    for table in _owned():
        connection.execute(table.update().where(*_of_user(table, scope, old)).values(user=new))
    copies = lessons.update().where(rows.of_agent(lessons, scope), lessons.c.drawn_from == old)
    connection.execute(copies.values(drawn_from=new))
    agents.tick(connection, scope, "epoch")


def rename_in_keys(connection: Connection, scope: Scope, old: str, new: str, *, in_every_agent: bool) -> None:
    """A key left behind would open the records of whoever takes the old name next. Call it under the tenant's lock."""
    theirs = (keys.c.tenant == scope.tenant, keys.c.only_user == old, keys.c.revoked_at.is_(None))
    unlimited = keys.c.only_agent.is_(None)
    if connection.execute(select(keys.c.id).where(*theirs, unlimited).limit(1)).first() and (
        not in_every_agent or _known_elsewhere(connection, scope, [old, new])
    ):
        raise ConflictError(
            "external_id: this user has a key to every agent, and the new name would hold in this agent only. "
            "Revoke that key, or replace it with one for each agent."
        )
    connection.execute(keys.update().where(*theirs, unlimited | (keys.c.only_agent == scope.agent)), {"only_user": new})


def insert_search(connection: Connection, scope: Scope, search: Search) -> None:
    stale = papr_searches.c.at < search.at - SEARCHES_KEPT
    connection.execute(papr_searches.delete().where(rows.of_agent(papr_searches, scope), stale))
    connection.execute(papr_searches.insert(), rows.key(scope) | rows.columns_of(search))


def get_search(connection: Connection, scope: Scope, id: str) -> Search | None:
    row = connection.execute(_one(papr_searches, scope, id)).first()
    return None if row is None else rows.record_of(Search, row)


def insert_feedback(connection: Connection, scope: Scope, feedback: Feedback) -> None:
    connection.execute(papr_feedback.insert(), rows.key(scope) | rows.columns_of(feedback))


def get_feedback(connection: Connection, scope: Scope, id: str) -> Feedback | None:
    row = connection.execute(_one(papr_feedback, scope, id)).first()
    return None if row is None else rows.record_of(Feedback, row)


def _one(table: Table, scope: Scope, id: str) -> Any:
    """A user's scope holds that user's rows alone: in Papr nothing is shared."""
    query = select(table).where(rows.of_agent(table, scope), table.c.id == id)
    return query if scope.all_users else query.where(table.c.user == scope.user)


def _matching(scope: Scope, columns: dict[str, str | None]) -> list[Any]:
    given = [papr_users.c[name] == value for name, value in columns.items() if value is not None]
    return [rows.of_agent(papr_users, scope), *given, *([papr_users.c.user == scope.user] if scope.user else [])]


def _owned() -> list[Table]:
    return [table for table in metadata.sorted_tables if {"agent", "user"} <= set(table.c.keys())]


def _known_elsewhere(connection: Connection, scope: Scope, users: list[str]) -> bool:
    return any(
        connection.execute(
            select(table.c.agent)
            .where(table.c.tenant == scope.tenant, table.c.agent != scope.agent, table.c.user.in_(users))
            .limit(1)
        ).first()
        for table in _owned()
    )


def _of_user(table: Table, scope: Scope, user: str) -> tuple[Any, ...]:
    return rows.of_agent(table, scope), table.c.user == user
