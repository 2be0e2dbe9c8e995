"""Read and write approvals."""

import os
import socket
from collections.abc import Sequence
from datetime import datetime
from typing import Any

from sqlalchemy import Connection, Row, bindparam, select

from hardwon.records.approvals import Approval, ApprovalStatus
from hardwon.records.identity import Scope, now
from hardwon.records.secret_files import mask_call, mask_error, mask_result
from hardwon.store.schema.runtime import approvals
from hardwon.store.tables import rows

_OPEN_IN_SESSION = select(approvals).where(
    rows.of_bound_agent(approvals),
    approvals.c.user == bindparam("owner"),
    approvals.c.session == bindparam("session"),
    approvals.c.status.in_(("pending", "approved", "running")),
)


def insert(connection: Connection, scope: Scope, approval: Approval) -> None:
    converted = {"lessons": [], "returned": [], "app": approval.app or {}}
    connection.execute(approvals.insert(), rows.key(scope) | rows.columns_of(approval, without=["result"]) | converted)


def get(connection: Connection, scope: Scope, id: str) -> Approval:
    return _approval(rows.owned_one(connection, approvals, scope, id, "approval"))


def get_many(connection: Connection, scope: Scope, ids: Sequence[str]) -> list[Approval]:
    return [_approval(row) for row in rows.owned_by_ids(connection, approvals, scope, ids)]


def find(
    connection: Connection, scope: Scope, *, statuses: Sequence[ApprovalStatus] = (), episode: str | None = None
) -> list[Approval]:
    """Oldest first."""
    query = select(approvals).where(rows.owned(approvals, scope))
    if statuses:
        query = query.where(approvals.c.status.in_({*statuses, "running"}))
    if episode is not None:
        query = query.where(approvals.c.episode == episode)
    # Sorted here, since ORDER BY would draw the planner to the primary key and through every approval.
    found = sorted(map(_approval, connection.execute(query)), key=lambda it: it.id)
    return [it for it in found if not statuses or it.status in statuses]


def open_in_session(connection: Connection, scope: Scope, session: str) -> list[Approval]:
    found = map(_approval, connection.execute(_OPEN_IN_SESSION, rows.bound(scope, owner=scope.user, session=session)))
    return sorted((it for it in found if it.status != "unknown"), key=lambda it: it.id)


def move(connection: Connection, scope: Scope, id: str, *, was: ApprovalStatus, **values: Any) -> bool:
    """Testing the status inside the UPDATE lets only one of several simultaneous callers make a move."""
    this = (rows.owned(approvals, scope), approvals.c.id == id, approvals.c.status == was)
    return connection.execute(approvals.update().where(*this).values(values)).rowcount == 1


def mask_finished(connection: Connection, scope: Scope, episode: str) -> None:
    """A call's secrets are needed only until it has run, and the model has been told the result."""
    for it in find(connection, scope, statuses=["declined", "done", "failed"], episode=episode):
        plain = {"arguments": it.arguments, "returned": [it.result], "error": it.error}
        masked = {
            "arguments": mask_call(it.arguments),
            "returned": [mask_result(it.arguments, it.result)],
            "error": it.error and mask_error(it.arguments, it.error),
        }
        if changed := {name: value for name, value in masked.items() if value != plain[name]}:
            move(connection, scope, it.id, was=it.status, **changed)


def claim(connection: Connection, scope: Scope, id: str, *, deadline: datetime) -> bool:
    """Win the one chance to run an approved call."""
    runner = f"{socket.gethostname()}:{os.getpid()}"
    return move(connection, scope, id, was="approved", status="running", runner=runner, deadline=deadline)


def _approval(row: Row[Any]) -> Approval:
    abandoned = row.status == "running" and (row.deadline < now() or _has_died(row.runner))
    return rows.record_of(
        Approval,
        row,
        status="unknown" if abandoned else row.status,
        lessons=tuple(row.lessons),
        result=row.returned[0] if row.returned else None,
        app=row.app or None,
    )


def _has_died(runner: str) -> bool:
    """Known only of a process on this machine. For any other, the deadline tells."""
    host, _, process = runner.rpartition(":")
    if os.name != "posix" or host != socket.gethostname():
        return False
    try:
        os.kill(int(process), 0)
    except OSError as error:
        return isinstance(error, ProcessLookupError)
    return False
