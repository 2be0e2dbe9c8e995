"""`agent.jobs`."""

import time
from collections.abc import Iterator, Mapping
from typing import Literal, get_args

from sqlalchemy import Connection

from hardwon.agent_env import AgentEnv
from hardwon.feedback.given import given
from hardwon.jobs.tasks import perform
from hardwon.records import inputs
from hardwon.records.errors import ConflictError, InputError
from hardwon.records.identity import Scope
from hardwon.records.jobs import Job, JobKind, JobStatus
from hardwon.store.tables import jobs

_LOOK_EVERY = 0.1


class Jobs:
    """Work for `hardwon worker`. On PostgreSQL each call queues it and returns; on SQLite it is done in the call."""

    def __init__(self, env: AgentEnv) -> None:
        self._env = env

    def feedback(
        self,
        episode: str,
        message: str | None = None,
        *,
        user: str | None = None,
        rating: float | bool | Literal["up", "down"] | None = None,
        edited: str | None = None,
        key: str | None = None,
        is_correction: bool = False,
    ) -> Job:
        """Store feedback on the episode with this id, to be read as `Episode.feedback` would by a worker's model."""
        from hardwon.jobs.unread import put_off

        said = given(message, rating, edited, key, is_correction)
        return self._begun(put_off(self._env, self._env.scope(user), inputs.name(episode, "episode"), said))

    def reflect(self, *, tidy: bool = True) -> Job:
        """As `Agent.reflect`. The job's `made` names the proposals."""
        return self._add("reflection", None, {"tidy": inputs.flag(tidy, "tidy")})

    def reembed(self) -> Job:
        """Move this agent to the embedder in use. It takes a worker with the same one."""
        if self._env.encoder is None:
            raise InputError("Re-embedding needs an embedder.")
        return self._add("reembedding", self._env.encoder.name, {})

    def get(self, id: str, *, user: str | None = None, all_users: bool = False, wait: float = 0) -> Job:
        """With `wait`, give the job up to that many seconds to be done or parked."""
        deadline = time.monotonic() + inputs.number(wait, "wait")
        while True:
            job = self._read(id, user=user, all_users=all_users)
            if job.status in ("done", "parked") or time.monotonic() >= deadline:
                return job
            time.sleep(_LOOK_EVERY)

    def retry(self, id: str, *, user: str | None = None, all_users: bool = False) -> Job:
        """Give a parked job its attempts again."""
        scope = self._env.scope(user, all_users=all_users)
        with self._env.database.write() as connection:
            job = _own(connection, scope, id)
            # With no queue, nothing else would resume a job whose process was killed.
            if job.status == "done" or (job.status != "parked" and jobs.has_queue(connection)):
                raise ConflictError(f"The job {id} is {job.status}. Only a parked job can be retried.")
            jobs.amend(connection, scope, id, status="waiting", attempts=0)
            jobs.enqueue(connection, scope, job)
            job = jobs.get(connection, scope, id)
        return self._begun(job)

    def cancel(self, id: str, *, user: str | None = None, all_users: bool = False) -> None:
        """Delete a job that waits or is parked. Feedback that it would have read stays stored."""
        scope = self._env.scope(user, all_users=all_users)
        with self._env.database.write() as connection:
            if (status := _own(connection, scope, id).status) not in ("waiting", "parked"):
                raise ConflictError(f"The job {id} is {status}. Only a waiting or parked job can be cancelled.")
            jobs.delete(connection, scope, id)

    def list(
        self,
        *,
        status: JobStatus | None = None,
        user: str | None = None,
        all_users: bool = False,
        after: str | None = None,
    ) -> Iterator[Job]:
        """Oldest first."""
        if status not in (None, *get_args(JobStatus)):
            raise InputError(f"status must be one of {', '.join(get_args(JobStatus))}, not {status!r:.60}.")
        scope, after = self._env.scope(user, all_users=all_users), inputs.optional_name(after, "after")
        return self._env.paged(lambda connection, after: jobs.page(connection, scope, status, after=after), after)

    def _read(self, id: str, *, user: str | None = None, all_users: bool = False) -> Job:
        with self._env.database.read() as connection:
            return jobs.get(connection, self._env.scope(user, all_users=all_users), inputs.name(id, "id"))

    def _add(self, kind: JobKind, subject: str | None, options: Mapping[str, bool]) -> Job:
        with self._env.database.write() as connection:
            job = jobs.add(connection, self._env.scope(), kind, subject, options)
        return self._begun(job)

    def _begun(self, job: Job) -> Job:
        return job if self._env.database.is_postgresql else perform(self._env, job.id) or job


def _own(connection: Connection, scope: Scope, id: str) -> Job:
    job = jobs.get(connection, scope, inputs.name(id, "id"))
    scope.require_own(job.user, f"The job {id}")
    return job
