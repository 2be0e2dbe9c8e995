"""List and count what waits for a person, oldest first."""

from collections.abc import Callable, Sequence
from functools import reduce
from operator import add
from typing import Any

from sqlalchemy import Connection, Table, and_, select

from hardwon.records.identity import Scope, now
from hardwon.records.lessons import IN_FORCE
from hardwon.records.listings import COUNTED_UP_TO, Queue
from hardwon.records.pages import Paging, SearchPage
from hardwon.store.queries.listings import scanning
from hardwon.store.queries.listings.scanning import Condition
from hardwon.store.schema.core import lessons
from hardwon.store.schema.desk import handovers
from hardwon.store.schema.runtime import approvals
from hardwon.store.tables import approvals as stored_approvals
from hardwon.store.tables import handovers as stored_handovers
from hardwon.store.tables import lessons as stored_lessons
from hardwon.store.tables import rows


def waiting(connection: Connection, scope: Scope, queue: Queue, paging: Paging) -> SearchPage[Any]:
    table, sources = _sources(scope, queue)
    found = scanning.by_id(connection, table, sources, paging, newest_first=False)
    return scanning.filled(found, _reader(connection, scope, table))


def counts(connection: Connection, scope: Scope, queues: Sequence[Queue]) -> dict[Queue, int]:
    parts = [(queue, *_sources(scope, queue)) for queue in queues]
    counted = [
        reduce(add, (scanning.count_up_to(select(table.c.id).where(it).order_by(table.c.id)) for it in sources))
        for _, table, sources in parts
    ]
    return {
        queue: min(count, COUNTED_UP_TO)
        for queue, count in zip(queues, connection.execute(select(*counted)).one(), strict=True)
    }


def _own(table: Table, scope: Scope) -> Condition:
    """Users do not see the approvals and hand-overs that have no user."""
    here = rows.of_agent(table, scope)
    return here if scope.all_users else and_(here, table.c.user == scope.user)


def _sources(scope: Scope, queue: Queue) -> tuple[Table, list[Condition]]:
    status, overdue = approvals.c.status, approvals.c.deadline < now()
    calls = {
        "approvals": [status == "pending"],
        "unknown": [status == "unknown", and_(status == "running", overdue)],
        "unfinished": [status == "approved", and_(status == "running", ~overdue)],
    }
    if queue in calls:
        return approvals, [and_(_own(approvals, scope), state) for state in calls[queue]]
    if queue == "handovers":
        return handovers, [and_(_own(handovers, scope), handovers.c.status == "open")]
    flagged = [and_(lessons.c.status == status, lessons.c.review.is_not(None)) for status in IN_FORCE]
    states = (
        flagged if queue == "reviews" else [and_(lessons.c.status == "pending", lessons.c.unconfirmed.is_not(True))]
    )
    return lessons, [and_(owner, state) for owner in scanning.owners(lessons, scope) for state in states]


def _reader(connection: Connection, scope: Scope, table: Table) -> Callable[[list[str]], list[Any]]:
    store = {approvals: stored_approvals, handovers: stored_handovers, lessons: stored_lessons}[table]
    return lambda ids: store.get_many(connection, scope, ids)
