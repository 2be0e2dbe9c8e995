"""Read and write the record of the messages that were observed."""

from datetime import datetime
from typing import Any

from sqlalchemy import Connection, Row, Select, bindparam, select

from hardwon.records.episodes import RuleReceipt
from hardwon.records.identity import Scope
from hardwon.records.messages import Observed
from hardwon.store.schema.core import messages
from hardwon.store.tables import agents, rows

_DELETE = messages.delete().where(rows.of_bound_agent(messages), messages.c.id == bindparam("id"))


def save(connection: Connection, scope: Scope, message: Observed) -> None:
    """In place of an earlier try at reading it."""
    agents.register(connection, scope)
    connection.execute(_DELETE, rows.bound(scope, id=message.id))
    receipts = [rows.columns_of(rule) for rule in message.rules]
    connection.execute(messages.insert(), rows.key(scope) | rows.columns_of(message) | {"rules": receipts})


def get(connection: Connection, scope: Scope, id: str) -> Observed | None:
    return next(map(_observed, connection.execute(_own(scope).where(messages.c.id == id))), None)


def with_key(connection: Connection, scope: Scope, key: str) -> Observed | None:
    return next(map(_observed, connection.execute(_own(scope).where(messages.c.key == key))), None)


def latest(connection: Connection, scope: Scope, count: int) -> list[Observed]:
    return list(map(_observed, connection.execute(_own(scope).order_by(messages.c.id.desc()).limit(count))))


def delete_read(connection: Connection, scope: Scope, before: datetime) -> None:
    old = (messages.c.at < before, messages.c.unread.is_(None))
    connection.execute(messages.delete().where(rows.of_agent(messages, scope), *old))


def _own(scope: Scope) -> Select[Any]:
    return select(messages).where(rows.of_agent(messages, scope), messages.c.user == scope.user)


def _observed(row: Row[Any]) -> Observed:
    return rows.record_of(Observed, row, rules=tuple(RuleReceipt(**it) for it in row.rules), facts=tuple(row.facts))
