"""The runs that an unfinished trial or series of cycles has paid for."""

from collections.abc import Collection, Mapping
from dataclasses import dataclass
from typing import Any

from sqlalchemy import Connection, func, select

from hardwon.records.identity import Scope
from hardwon.store.schema.core import episodes
from hardwon.store.schema.improvement import paid_runs
from hardwon.store.tables import handed_runs, rows


@dataclass(frozen=True, slots=True)
class Spent:
    runs: int = 0
    cost: float | None = None
    tokens: int | None = None


@dataclass(frozen=True, slots=True)
class Payment:
    owner: str
    payer: str
    id: str
    user: str | None
    result: Mapping[str, Any]
    spent: Spent


def add(connection: Connection, scope: Scope, payment: Payment) -> None:
    values = rows.columns_of(payment, without=["spent"]) | rows.columns_of(payment.spent)
    rows.insert_if_absent(connection, paid_runs, rows.key(scope) | values)


def enrol(connection: Connection, scope: Scope, owner: str, users: Collection[str]) -> None:
    """An empty payment for each user."""
    empty = rows.key(scope) | {"owner": owner, "payer": owner, "result": {}} | rows.columns_of(Spent())
    rows.insert_if_absent(connection, paid_runs, [empty | {"id": f"user {user}", "user": user} for user in users])


def users(connection: Connection, scope: Scope, owner: str) -> set[str | None]:
    query = select(paid_runs.c.user).distinct().where(rows.of_agent(paid_runs, scope), paid_runs.c.owner == owner)
    return set(connection.scalars(query))


def results(connection: Connection, scope: Scope, owner: str) -> dict[str, dict[str, Any]]:
    query = select(*paid_runs.c["id", "result"]).where(rows.of_agent(paid_runs, scope), paid_runs.c.owner == owner)
    return {row.id: row.result for row in connection.execute(query) if row.result}


def spent(connection: Connection, scope: Scope, owner: str, payer: str) -> Spent:
    sums = select(*(func.sum(column).label(column.name) for column in paid_runs.c["runs", "cost", "tokens"]))
    theirs = (rows.of_agent(paid_runs, scope), paid_runs.c.owner == owner, paid_runs.c.payer == payer)
    row = connection.execute(sums.where(*theirs)).one()
    return Spent(int(row.runs or 0), row.cost, None if row.tokens is None else int(row.tokens))


def forget(connection: Connection, scope: Scope, owner: str) -> None:
    connection.execute(paid_runs.delete().where(rows.of_agent(paid_runs, scope), paid_runs.c.owner == owner))
    handed_runs.delete(connection, scope, owner)


def may_borrow_words(connection: Connection, scope: Scope) -> bool:
    """Whether any user has shared an episode, whose words may then reach another's briefing."""
    shared = select(episodes.c.id).where(rows.of_agent(episodes, scope), episodes.c.user > "", episodes.c.share > "")
    return connection.execute(shared.limit(1)).first() is not None
