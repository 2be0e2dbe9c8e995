"""A worker's life, from start to stop."""

import logging
import signal
import threading
from functools import partial

from hardwon.jobs.assignment import Assignment
from hardwon.jobs.schedule import Chore, Routine, surviving

_log = logging.getLogger("hardwon.jobs")
_ROUTINES_SECONDS = 30
_CHORE_GRACE_SECONDS = 2


class Worker(Assignment):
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
