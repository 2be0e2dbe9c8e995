"""A worker: what it was given to do, and its life from start to stop."""

import logging
import signal
import threading
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import partial

from hardwon.agent_env import AgentEnv
from hardwon.jobs.schedule import Chore, Routine, surviving
from hardwon.jobs.tasks import Improver, Means, perform
from hardwon.records.cases import Solve
from hardwon.records.jobs import Job
from hardwon.store.tables.queue import DEAD_AFTER

_log = logging.getLogger("hardwon.jobs")
_ROUTINES_SECONDS = 30
_CHORE_GRACE_SECONDS = 2


@dataclass(frozen=True, kw_only=True, slots=True)
class Worker:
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

    def run_until_signalled(self) -> None:
        """SIGTERM or SIGINT asks it to stop. A second one ends the process at once, which loses nothing either."""
        signals = (signal.SIGTERM, signal.SIGINT)

        def on_signal(number: int, frame: object) -> None:
            for it in signals:
                signal.signal(it, signal.SIG_DFL)
            # Not here: this thread may have been interrupted while it held the event's lock.
            threading.Thread(target=self._wind_down).start()

        for it in signals:
            signal.signal(it, on_signal)
        self.run()
        _log.info("Stopped.")

    def run(self) -> None:
        """Work until `stop` is set, and then finish or hand back what is in hand."""
        starters = [
            Chore(f"start the {it.kind}", min(_ROUTINES_SECONDS, it.every.total_seconds()), partial(self._start, it))
            for it in self.routines
        ]
        threads = [threading.Thread(target=self._repeat, args=[it]) for it in starters]
        threads += [threading.Thread(target=self._repeat, args=[it], daemon=True) for it in self.chores]
        for thread in threads:
            thread.start()
        try:
            if self.home.database.is_postgresql:
                from hardwon.jobs.serving import serve

                serve(self)
            else:
                _log.info("Ready. On SQLite only the schedule runs here: other jobs run where they are asked for.")
                self.stop.wait()
        finally:
            self.stop.set()
            for thread in threads:
                # A chore may take long, and is safe to cut off.
                thread.join(_CHORE_GRACE_SECONDS if thread.daemon else None)

    def perform(self, env: AgentEnv, id: str, stopping: Callable[[], bool]) -> Job | None:
        job = perform(env, id, Means(self.improvers, stopping, retries=env.database.is_postgresql))
        if job and job.error:
            # The error may quote a user, and erasure does not reach the log.
            _log.warning("The %s job %s has failed, and is %s. `hardwon jobs` says why.", job.kind, id, job.status)
        elif job:
            _log.info("The %s job %s is %s.", job.kind, id, job.status)
        return job

    def _wind_down(self) -> None:
        _log.info("Finishing what is in hand. A second signal ends it at once.")
        self.stop.set()

    def _start(self, routine: Routine) -> None:
        if (job := routine.due()) and not routine.env.database.is_postgresql:
            self.perform(routine.env, job.id, self.stop.is_set)

    def _repeat(self, chore: Chore) -> None:
        while not self.stop.is_set():
            with surviving(chore.what):
                chore.do()
            self.stop.wait(chore.seconds)
