"""Read and write hand-overs."""

from collections.abc import Sequence
from typing import Any

from sqlalchemy import Connection, Row, select

from hardwon.records.desk import Handover
from hardwon.records.identity import Scope
from hardwon.records.secrets import mask_json
from hardwon.store.schema.desk import handovers
from hardwon.store.tables import rows


def insert(connection: Connection, scope: Scope, handover: Handover) -> None:
    connection.execute(handovers.insert(), rows.key(scope) | mask_json(rows.columns_of(handover)))


def get(connection: Connection, scope: Scope, id: str) -> Handover:
    return _handover(rows.owned_one(connection, handovers, scope, id, "hand-over"))


def get_many(connection: Connection, scope: Scope, ids: Sequence[str]) -> list[Handover]:
    return [_handover(row) for row in rows.owned_by_ids(connection, handovers, scope, ids)]


def find(
    connection: Connection, scope: Scope, *, statuses: Sequence[str] = (), episode: str | None = None
) -> list[Handover]:
    """Oldest first."""
    query = select(handovers).where(rows.owned(handovers, scope))
    if statuses:
        query = query.where(handovers.c.status.in_(statuses))
    if episode is not None:
        query = query.where(handovers.c.episode == episode)
    return sorted(map(_handover, connection.execute(query)), key=lambda it: it.id)


def move(connection: Connection, scope: Scope, id: str, *, was: str, **values: Any) -> bool:
    """Of several simultaneous callers, only one finds the status that it expects."""
    this = (rows.owned(handovers, scope), handovers.c.id == id, handovers.c.status == was)
    return connection.execute(handovers.update().where(*this).values(values)).rowcount == 1


def _handover(row: Row[Any]) -> Handover:
    return rows.record_of(Handover, row, notes=tuple(row.notes))
