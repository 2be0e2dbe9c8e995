"""Procrastinate's queue, reached inside our own transactions. PostgreSQL only.

A ticket is one of Procrastinate's jobs. It holds the key of a row in our tables, and never anybody's words.
"""

import hashlib
from collections.abc import Collection, Iterator, Mapping, Sequence
from contextlib import contextmanager
from typing import Any

from sqlalchemy import Connection, text
from sqlalchemy.exc import DBAPIError

from hardwon.records.identity import Scope

DEAD_AFTER = 15.0
"""The usual seconds without a heartbeat after which a worker counts as dead."""
JOB, RUN = "job", "run"
_SILENT = "now() - make_interval(secs => :seconds)"


def install(connection: Connection) -> None:
    """Its schema is part of our format: a version of Procrastinate that changes it needs a migration of ours."""
    from procrastinate.schema import SchemaManager

    with _driver(connection) as driver:
        driver.execute(SchemaManager.get_schema())


def name(*needs: str | None) -> str:
    """The queue of the workers that have these. A digest, because a channel's name is cut at 63 bytes."""
    return hashlib.sha256(repr(needs).encode()).hexdigest()[:32]


def put(connection: Connection, scope: Scope, task: str, queue: str, keys: Sequence[Mapping[str, str]]) -> list[int]:
    """A ticket for each key. They commit or roll back with the connection's transaction."""
    from procrastinate import SyncPsycopgConnector
    from procrastinate.jobs import Job
    from procrastinate.manager import JobManager

    # A trial's many runs must not hold up a user's correction.
    shared: dict[str, Any] = {"queue": queue, "task_name": task, "priority": int(task == JOB)}
    whose = {"tenant": scope.tenant, "agent": scope.agent}
    tickets = [Job(**shared, lock=None, queueing_lock=None, task_kwargs={**whose, **key}) for key in keys]
    with _driver(connection) as driver:
        return [it.id or 0 for it in JobManager(SyncPsycopgConnector()).batch_defer_jobs(tickets, connection=driver)]


def withdraw(connection: Connection, ticket: int) -> bool:
    """False if a worker has taken it."""
    return connection.scalar(text("SELECT procrastinate_cancel_job_v1(:id, false, true)"), {"id": ticket}) is not None


def untaken(connection: Connection, tickets: Collection[int]) -> set[int]:
    query = text("SELECT id FROM procrastinate_jobs WHERE status = 'todo' AND id = ANY(:ids)")
    return set(connection.scalars(query, {"ids": list(tickets)}))


def is_served(connection: Connection, queue: str) -> bool:
    query = text("SELECT EXISTS (SELECT FROM procrastinate_jobs WHERE status = 'doing' AND queue_name = :queue)")
    return bool(connection.scalar(query, {"queue": queue}))


def live_workers(connection: Connection) -> int:
    query = text(f"SELECT count(*) FROM procrastinate_workers WHERE last_heartbeat >= {_SILENT}")
    return int(connection.execute(query, {"seconds": DEAD_AFTER}).scalar_one())


def beat(connection: Connection, worker: int) -> None:
    connection.execute(text("SELECT procrastinate_update_heartbeat_v1(:id)"), {"id": worker})


def recover(connection: Connection, dead_after: float) -> int:
    """Put the tickets of dead workers back, and return how many.

    One statement, unlike `get_stalled_jobs` and `retry_job`: between those, a live worker may have taken the ticket.
    After a restart of the database, every worker first has its time to be heard again.
    """
    query = text(
        "SELECT procrastinate_retry_job_v2(id, now(), NULL, NULL, NULL) FROM ("
        " SELECT id FROM procrastinate_jobs WHERE status = 'doing' AND (worker_id IS NULL OR worker_id IN ("
        f"  SELECT id FROM procrastinate_workers WHERE greatest(last_heartbeat, pg_postmaster_start_time()) < {_SILENT}"
        " )) FOR UPDATE SKIP LOCKED) AS stalled"
    )
    return len(connection.execute(query, {"seconds": dead_after}).all())


@contextmanager
def _driver(connection: Connection) -> Iterator[Any]:
    """The bare psycopg connection. Its failures are raised as SQLAlchemy's, which `Database` explains."""
    import psycopg
    from procrastinate.exceptions import ConnectorException

    try:
        yield connection.connection.driver_connection
    except (ConnectorException, psycopg.Error) as error:
        cause = error.__cause__ if isinstance(error, ConnectorException) else error
        raise DBAPIError(None, None, cause or error) from error
