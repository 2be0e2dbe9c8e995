"""List and count what waits for a person, oldest first."""

from collections.abc import Callable, Sequence
from functools import reduce
from operator import add
from typing import Any, Literal

from sqlalchemy import Connection, Table, and_, select

from hardwon.records.approvals import Approval
from hardwon.records.identity import Scope
from hardwon.records.lessons import IN_FORCE
from hardwon.store import approvals as stored_approvals
from hardwon.store import handovers as stored_handovers
from hardwon.store import lessons as stored_lessons
from hardwon.store import rows
from hardwon.store.listings import stretches
from hardwon.store.listings.stretches import Condition, Paging, Stretch
from hardwon.store.schema.core import lessons
from hardwon.store.schema.desk import handovers
from hardwon.store.schema.runtime import approvals

Queue = Literal["approvals", "handovers", "candidates", "reviews"]
"""The last two hold lessons: those that are pending, and those in force that were flagged."""


def waiting(connection: Connection, scope: Scope, queue: Queue, paging: Paging) -> Stretch[Any]:
    table, sources = _sources(scope, queue)
    found = stretches.by_id(connection, table, sources, paging, newest_first=False)
    return stretches.filled(found, _reader(connection, scope, table))


def counts(connection: Connection, scope: Scope, queues: Sequence[Queue], up_to: int) -> dict[Queue, int]:
    parts = [(queue, *_sources(scope, queue)) for queue in queues]
    counted = [
        reduce(add, (stretches.count_up_to(select(table.c.id).where(it).order_by(table.c.id), up_to) for it in sources))
        for _, table, sources in parts
    ]
    return {
        queue: min(count, up_to)
        for queue, count in zip(queues, connection.execute(select(*counted)).one(), strict=True)
    }


def unfinished(connection: Connection, scope: Scope, count: int) -> list[Approval]:
    """The latest calls that were approved, and are not known to have ended."""
    sources = [and_(_own(approvals, scope), approvals.c.status == it) for it in ("approved", "running", "unknown")]
    return stored_approvals.get_many(
        connection, scope, stretches.by_id(connection, approvals, sources, Paging(size=count)).items
    )


def _own(table: Table, scope: Scope) -> Condition:
    """Users do not see the approvals and hand-overs that have no user."""
    here = rows.of_agent(table, scope)
    return here if scope.all_users else and_(here, table.c.user == scope.user)


def _sources(scope: Scope, queue: Queue) -> tuple[Table, list[Condition]]:
    if queue == "approvals":
        return approvals, [and_(_own(approvals, scope), approvals.c.status == "pending")]
    if queue == "handovers":
        return handovers, [and_(_own(handovers, scope), handovers.c.status == "open")]
    flagged = [and_(lessons.c.status == status, lessons.c.review.is_not(None)) for status in IN_FORCE]
    states = flagged if queue == "reviews" else [lessons.c.status == "pending"]
    return lessons, [and_(owner, state) for owner in stretches.owners(lessons, scope) for state in states]


def _reader(connection: Connection, scope: Scope, table: Table) -> Callable[[list[str]], list[Any]]:
    store = {approvals: stored_approvals, handovers: stored_handovers, lessons: stored_lessons}[table]
    return lambda ids: store.get_many(connection, scope, ids)
