"""The runs that a trial or a series of cycles has handed to workers: first the request, then the result."""

from collections.abc import Collection, Mapping
from dataclasses import dataclass
from datetime import datetime

from sqlalchemy import ColumnElement, Connection, and_, select

from hardwon.records.identity import Scope, now
from hardwon.store import queue
from hardwon.store.schema.jobs import handed_runs
from hardwon.store.tables import rows


@dataclass(frozen=True, slots=True)
class Handed:
    ticket: int
    result: str | None


def add(
    connection: Connection, scope: Scope, owner: str, app: str, requests: Mapping[str, tuple[str | None, str]]
) -> None:
    """Each request comes with its case's user. One that was handed over before is not queued again."""
    known = find(connection, scope, owner, requests)
    if new := [id for id in requests if id not in known]:
        tickets = queue.put(connection, scope, queue.RUN, queue_of(app), [{"owner": owner, "id": id} for id in new])
        shared = rows.key(scope) | {"owner": owner, "attempts": 0, "at": now()}
        listed = [
            shared | {"id": id, "ticket": ticket, "user": requests[id][0], "request": requests[id][1]}
            for id, ticket in zip(new, tickets, strict=True)
        ]
        connection.execute(handed_runs.insert(), listed)


def queue_of(app: str) -> str:
    return queue.name(queue.RUN, app)


def find(connection: Connection, scope: Scope, owner: str, ids: Collection[str]) -> dict[str, Handed]:
    query = select(*handed_runs.c["id", "ticket", "result"]).where(_of_owner(scope, owner))
    return {row.id: Handed(row.ticket, row.result) for row in rows.by_ids(connection, query, ids)}


def start(connection: Connection, scope: Scope, owner: str, id: str) -> tuple[str, int] | None:
    """The request, and which attempt this is. None if it has been answered or is no longer wanted."""
    started = handed_runs.update().where(_unanswered(scope, owner, id)).values(attempts=handed_runs.c.attempts + 1)
    row = connection.execute(started.returning(*handed_runs.c["request", "attempts"])).first()
    return row and (row.request, row.attempts)


def answer(connection: Connection, scope: Scope, owner: str, id: str, result: str) -> None:
    """The first answer stands. A request that was erased meanwhile gets none."""
    connection.execute(handed_runs.update().where(_unanswered(scope, owner, id)).values(request=None, result=result))


def delete(connection: Connection, scope: Scope, owner: str, id: str | None = None) -> None:
    these = handed_runs.delete().where(_of_owner(scope, owner))
    connection.execute(these if id is None else these.where(handed_runs.c.id == id))


def delete_old(connection: Connection, before: datetime) -> None:
    """In every tenant: what trials that were given up have left."""
    connection.execute(rows.delete_unlocked(handed_runs, handed_runs.c.at < before))


def delete_all(connection: Connection, scope: Scope) -> None:
    connection.execute(handed_runs.delete().where(rows.of_agent(handed_runs, scope)))


def _of_owner(scope: Scope, owner: str) -> ColumnElement[bool]:
    return and_(rows.of_agent(handed_runs, scope), handed_runs.c.owner == owner)


def _unanswered(scope: Scope, owner: str, id: str) -> ColumnElement[bool]:
    return and_(_of_owner(scope, owner), handed_runs.c.id == id, handed_runs.c.result.is_(None))
