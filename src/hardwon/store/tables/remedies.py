"""Read and add to the desk's ledger."""

from decimal import Decimal

from sqlalchemy import Connection, select

from hardwon.records.desk import Remedy
from hardwon.records.identity import Scope
from hardwon.store.schema.desk import remedies
from hardwon.store.tables import rows


def find(connection: Connection, scope: Scope, order: str | None = None) -> list[Remedy]:
    """Oldest first."""
    query = select(remedies).where(rows.of_agent(remedies, scope)).order_by(remedies.c.at, remedies.c.position)
    if order is not None:
        query = query.where(remedies.c.order == order)
    return [rows.record_of(Remedy, row, amount=Decimal(row.cents).scaleb(-2)) for row in connection.execute(query)]


def append(connection: Connection, scope: Scope, remedy: Remedy, *, after: int) -> bool:
    """False if the order has gained a line since the caller read its `after` lines."""
    values = rows.columns_of(remedy, without=["amount"]) | {"position": after, "cents": int(remedy.amount * 100)}
    return rows.insert_if_absent(connection, remedies, rows.key(scope) | values) == 1
