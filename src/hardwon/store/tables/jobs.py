"""Read and write the records of jobs. On PostgreSQL, a job that waits also has a ticket in the queue."""

from collections.abc import Mapping
from datetime import datetime
from typing import Any

from sqlalchemy import ColumnElement, Connection, Row, and_, exists, func, select

from hardwon.records.errors import NotFoundError
from hardwon.records.identity import Scope, new_id, now
from hardwon.records.jobs import Backlog, Job, JobKind, JobStatus
from hardwon.store import queue
from hardwon.store.schema.jobs import jobs
from hardwon.store.tables import agents, rows


def has_queue(connection: Connection) -> bool:
    return connection.dialect.name == "postgresql"


def queue_of(scope: Scope, kind: JobKind, subject: str | None) -> str:
    """Only a worker that has what a job needs listens to its queue: a model, that embedder, or that schedule."""
    if kind == "improvement":
        return queue.name(kind, subject, scope.tenant, scope.agent)
    return queue.name(kind, subject if kind == "reembedding" else None)


def add(
    connection: Connection,
    scope: Scope,
    kind: JobKind,
    subject: str | None = None,
    options: Mapping[str, bool] | None = None,
    *,
    error: str | None = None,
) -> Job:
    """`error` is that of a first attempt, made by the caller. With no queue to try again, the job is parked at once."""
    job = Job(
        id=new_id("job"),
        kind=kind,
        subject=subject,
        user=scope.user,
        status="parked" if error and not has_queue(connection) else "waiting",
        attempts=1 if error else 0,
        error=error,
        made=(),
        at=now(),
    )
    agents.register(connection, scope)
    connection.execute(jobs.insert(), rows.key(scope) | rows.columns_of(job) | {"options": dict(options or {})})
    enqueue(connection, scope, job)
    return job


def enqueue(connection: Connection, scope: Scope, job: Job) -> None:
    if has_queue(connection):
        queue.put(connection, scope, queue.JOB, queue_of(scope, job.kind, job.subject), [{"id": job.id}])


def resume_all(connection: Connection) -> None:
    """In every tenant of a copy, which has the jobs but neither their tickets nor their workers."""
    connection.execute(jobs.update().where(jobs.c.status == "running").values(status="waiting"))
    for row in connection.execute(select(jobs).where(jobs.c.status == "waiting").order_by(jobs.c.id)).all():
        enqueue(connection, Scope(row.tenant, row.agent), _job(row))


def get(connection: Connection, scope: Scope, id: str) -> Job:
    for row in connection.execute(select(jobs).where(rows.visible(jobs, scope), jobs.c.id == id)):
        return _job(row)
    raise NotFoundError(f"There is no job {id!r} for this agent and user.")


def options(connection: Connection, scope: Scope, id: str) -> dict[str, bool]:
    return connection.scalar(select(jobs.c.options).where(rows.of_agent(jobs, scope), jobs.c.id == id)) or {}


def page(connection: Connection, scope: Scope, status: JobStatus | None, *, after: str | None) -> list[Job]:
    query = select(jobs).where(rows.visible(jobs, scope), *([jobs.c.status == status] if status else []))
    return [_job(row) for row in connection.execute(rows.page(query, after=after))]


def latest(connection: Connection, scope: Scope, kind: JobKind, subject: str | None) -> Job | None:
    query = select(jobs).where(rows.of_agent(jobs, scope), jobs.c.kind == kind, jobs.c.subject == subject)
    return next(map(_job, connection.execute(query.order_by(jobs.c.id.desc()).limit(1))), None)


def amend(connection: Connection, scope: Scope, id: str, **columns: Any) -> None:
    """A job that is done stays done, whatever a worker that was taken for dead reports later."""
    connection.execute(
        jobs.update().where(rows.of_agent(jobs, scope), jobs.c.id == id, jobs.c.status != "done").values(columns)
    )


def delete(connection: Connection, scope: Scope, id: str) -> None:
    """Its ticket stays, and the worker that draws it finds nothing to do."""
    connection.execute(jobs.delete().where(rows.of_agent(jobs, scope), jobs.c.id == id))


def forget_errors(connection: Connection, scope: Scope) -> None:
    """An agent-wide job reads every user's episodes, and a model's error may quote them."""
    failed = jobs.update().where(rows.of_agent(jobs, scope), jobs.c.user == "", jobs.c.error.is_not(None))
    connection.execute(failed.values(error="The error was not kept, because a user has since been erased."))


def delete_done(connection: Connection, before: datetime) -> None:
    """In every tenant. An agent's last reflection and last improvement of each app stay: schedules go by them."""
    newer = jobs.alias()
    same: list[ColumnElement[bool]] = [
        newer.c[name].is_not_distinct_from(jobs.c[name]) if name == "subject" else newer.c[name] == jobs.c[name]
        for name in ("tenant", "agent", "kind", "subject")
    ]
    needless = jobs.c.kind.in_(["feedback", "reading", "reembedding"]) | exists().where(
        and_(*same), newer.c.id > jobs.c.id
    )
    connection.execute(rows.delete_unlocked(jobs, jobs.c.status == "done", jobs.c.at < before, needless))


def backlog(connection: Connection) -> Backlog:
    """Of every tenant, since the workers serve them all."""
    query = select(jobs.c.status, func.count()).group_by(jobs.c.status)
    counts = dict(connection.execute(query).all())
    return Backlog(
        **{status: counts.get(status, 0) for status in ("waiting", "running", "parked")},
        workers=queue.live_workers(connection) if has_queue(connection) else 0,
    )


def tenants_with(connection: Connection, status: JobStatus, *, before: datetime) -> list[str]:
    query = select(jobs.c.tenant).where(jobs.c.status == status, jobs.c.at <= before)
    return sorted(connection.scalars(query.distinct()))


def _job(row: Row[Any]) -> Job:
    return rows.record_of(Job, row, made=tuple(row.made))
