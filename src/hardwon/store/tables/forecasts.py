"""Keep a large scope's forecasts, so that a new process need not make them again."""

from sqlalchemy import Connection, bindparam, select

from hardwon.records.identity import Scope
from hardwon.store.schema.experience import forecasts
from hardwon.store.tables import rows

_OF_SCOPE = (rows.of_bound_agent(forecasts), forecasts.c.user == bindparam("of_user"))


def get(connection: Connection, scope: Scope) -> tuple[int, str, bytes] | None:
    query = select(*forecasts.c["answered", "digest", "numbers"]).where(*_OF_SCOPE)
    row = connection.execute(query, rows.bound(scope, of_user=scope.user)).first()
    return None if row is None else (row.answered, row.digest, row.numbers)


def replace(connection: Connection, scope: Scope, answered: int, digest: str, numbers: bytes) -> None:
    discard(connection, scope)
    values = {"user": scope.user, "answered": answered, "digest": digest, "numbers": numbers}
    connection.execute(forecasts.insert(), rows.key(scope) | values)


def discard(connection: Connection, scope: Scope) -> None:
    connection.execute(forecasts.delete().where(*_OF_SCOPE), rows.bound(scope, of_user=scope.user))
