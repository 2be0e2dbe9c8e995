"""What a worker was given to do, and how it does one job."""

import logging
import threading
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field

from hardwon.agent_env import AgentEnv
from hardwon.jobs.schedule import Chore, Routine
from hardwon.jobs.tasks import Improver, perform
from hardwon.records.cases import Solve
from hardwon.records.jobs import Job
from hardwon.store.queue import DEAD_AFTER

_log = logging.getLogger("hardwon.jobs")


@dataclass(frozen=True, kw_only=True, slots=True)
class Assignment:
    home: AgentEnv
    """Its database, model and embedder. Jobs use them as their own tenant and agent."""
    apps: Mapping[str, Solve] = field(default_factory=dict)
    improvers: Mapping[str, Improver] = field(default_factory=dict)
    routines: Sequence[Routine] = ()
    chores: Sequence[Chore] = ()
    concurrency: int = 4
    dead_after: float = DEAD_AFTER
    retry_after: float = 10
    stop: threading.Event = field(default_factory=threading.Event)

    def perform(self, env: AgentEnv, id: str, stopping: Callable[[], bool]) -> Job | None:
        job = perform(env, id, self.improvers, stopping)
        if job and job.error:
            # The error may quote a user, and erasure does not reach the log.
            _log.warning("The %s job %s has failed, and is %s. `hardwon jobs` says why.", job.kind, id, job.status)
        elif job:
            _log.info("The %s job %s is %s.", job.kind, id, job.status)
        return job
