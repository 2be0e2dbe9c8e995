"""What each kind of job does, and the record of each attempt. Workers and in-process callers both come through here."""

import logging
from collections.abc import Callable, Mapping, Sequence
from functools import partial
from traceback import format_exc

from hardwon.admin.reembedding import reembed
from hardwon.agent_env import AgentEnv
from hardwon.jobs.retries import DIED, MAX_ATTEMPTS, error_text
from hardwon.jobs.unread import read_late
from hardwon.records.errors import InputError, NotFoundError
from hardwon.records.jobs import Job
from hardwon.records.secrets import mask
from hardwon.store.queries import erasure
from hardwon.store.tables import jobs

_log = logging.getLogger("hardwon.jobs")

Stopping = Callable[[], bool]
Improver = Callable[[AgentEnv, Stopping], Sequence[str]]
"""Improves one app as its operator set it up, and returns the ids of the cycles."""


class StoppedError(Exception):
    """The worker is stopping, so the job is left for another to resume."""


def perform(
    env: AgentEnv, id: str, improvers: Mapping[str, Improver] | None = None, stopping: Stopping = lambda: False
) -> Job | None:
    """Make one attempt, unless the job is over. Returns how it stands, or None if it has been erased.

    `improvers` are by the app's name. A job's subject only picks among them: nothing is ever loaded by it.
    """
    scope = env.scope(all_users=True)
    try:
        with env.database.write() as connection:
            job, options = jobs.get(connection, scope, id), jobs.options(connection, scope, id)
            if job.status in ("done", "parked"):
                return job
            if job.attempts >= MAX_ATTEMPTS:
                jobs.amend(connection, scope, id, status="parked", error=DIED)
                return jobs.get(connection, scope, id)
            jobs.amend(connection, scope, id, status="running", attempts=job.attempts + 1)
            erasures = erasure.count(connection, scope)
        outcome = _attempt(env, job, partial(_work, env, job, options, improvers or {}, stopping))
        with env.database.write() as connection:
            jobs.amend(connection, scope, id, **outcome)
            if erasure.count(connection, scope) != erasures:
                jobs.forget_errors(connection, scope)
            return jobs.get(connection, scope, id)
    except NotFoundError:
        return None


def _attempt(env: AgentEnv, job: Job, work: Callable[[], Sequence[str]]) -> dict[str, object]:
    try:
        return {"status": "done", "error": None, "made": list(work())}
    except StoppedError:
        return {"status": "waiting", "attempts": job.attempts}
    except Exception as error:  # noqa: BLE001
        if error_text(error) != str(error):
            _log.error("The job %s failed.\n%s", job.id, mask(format_exc()))
        # On SQLite no queue would try again, so the first failure parks it.
        again = env.database.is_postgresql and job.attempts + 1 < MAX_ATTEMPTS and not isinstance(error, InputError)
        return {"status": "waiting" if again else "parked", "error": error_text(error)}


def _work(
    env: AgentEnv, job: Job, options: Mapping[str, bool], improvers: Mapping[str, Improver], stopping: Stopping
) -> Sequence[str]:
    match job.kind:
        case "feedback" | "reading":
            return read_late(env, job, options)
        case "reflection":
            from hardwon.improve.reflection import reflect

            found = reflect(env, tidy=options.get("tidy", True))
            return [*(it.id for it in found.lessons), *(it.id for it in found.workflows)]
        case "reembedding":
            return _reembed(env, job, stopping)
        case "improvement":
            if (improve := improvers.get(job.subject or "")) is None:
                raise InputError(f"Only `hardwon worker {job.subject} --improve-every ...` can run this job.")
            return improve(env, stopping)


def _reembed(env: AgentEnv, job: Job, stopping: Stopping) -> Sequence[str]:
    if env.encoder is None or env.encoder.name != job.subject:
        raise InputError(f"This job needs the embedder {job.subject}.")

    def advance(done: int, total: int) -> None:
        if stopping():
            raise StoppedError

    reembed(env, env.encoder, advance)
    return ()
