"""Read and write the packed spans of traces."""

from collections.abc import Sequence
from datetime import datetime, timedelta
from typing import Any

from sqlalchemy import Connection, select

from hardwon.records.identity import Scope, now
from hardwon.store.schema.core import episodes
from hardwon.store.schema.traces import traced_runs
from hardwon.store.tables import rows

_IDLE_KEPT = timedelta(hours=1)


def spans_of(connection: Connection, scope: Scope, trace: str) -> list[bytes]:
    query = select(traced_runs.c.spans).where(rows.of_agent(traced_runs, scope), traced_runs.c.trace == trace)
    return [bytes(it) for it in connection.scalars(query.order_by(traced_runs.c.position))]


def save(
    connection: Connection, scope: Scope, trace: str, runs: Sequence[tuple[str | None, datetime, bytes]], *, idle: bool
) -> None:
    """Each run with its user, its time and its spans. Most idle traces are a service's other work, and soon go."""
    here = rows.of_agent(traced_runs, scope)
    connection.execute(traced_runs.delete().where(here, traced_runs.c.trace == trace))
    stale = traced_runs.c.idle == True, traced_runs.c.at < now() - _IDLE_KEPT  # noqa: E712
    connection.execute(traced_runs.delete().where(here, *stale))
    values: list[dict[str, Any]] = [
        rows.key(scope) | {"trace": trace, "position": position, "user": user, "at": at, "idle": idle, "spans": spans}
        for position, (user, at, spans) in enumerate(runs)
    ]
    connection.execute(traced_runs.insert(), values)


def episode_before(connection: Connection, scope: Scope, session: str, at: datetime, id: str) -> str | None:
    """The latest earlier one with a reply, of this scope's user in this session."""
    # `|| ''` keeps the planner on the index of sessions.
    theirs = episodes.c.session == session, episodes.c.user.concat("") == (scope.user or "")
    earlier = episodes.c.at <= at, episodes.c.id != id, episodes.c.reply.is_not(None)
    query = select(episodes.c.id).where(rows.of_agent(episodes, scope), *theirs, *earlier)
    found: str | None = connection.scalar(query.order_by(episodes.c.at.desc()).limit(1))
    return found


def forget_before(connection: Connection, scope: Scope, moment: datetime) -> None:
    connection.execute(traced_runs.delete().where(rows.of_agent(traced_runs, scope), traced_runs.c.at < moment))
