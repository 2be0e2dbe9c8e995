"""Split the runs of a trial among workers.

The caller keeps the trial: it fixes the briefings, pays from its budget and reaches the verdict, as it does alone.
A worker gets one case with one briefing, and answers with the graded run.
"""

import json
import logging
import math
import time
from collections.abc import Generator, Iterable, Mapping
from dataclasses import asdict, dataclass
from functools import partial
from itertools import islice
from traceback import format_exc

from pydantic import TypeAdapter

from hardwon.agent_env import AgentEnv
from hardwon.evals.running import Harness
from hardwon.improve.journal import Budget, EndedElsewhereError, Try, run_of
from hardwon.jobs.retries import DIED, MAX_ATTEMPTS, error_text, through_outage
from hardwon.records.errors import ConflictError
from hardwon.records.evaluations import Run
from hardwon.records.secrets import mask
from hardwon.store import queue
from hardwon.store.queries import erasure
from hardwon.store.tables import handed_runs, trials

_log = logging.getLogger("hardwon.jobs")
_TRY = TypeAdapter(Try)
_AHEAD = 32
"""How many runs wait in the queue at most, so that several trials share the workers."""
_LOOK_EVERY = 0.1
_UNSERVED_SECONDS = 5.0


@dataclass(frozen=True, slots=True)
class _Standing:
    results: dict[str, Run]
    untaken: dict[str, int]
    """The ticket of each run that no worker has."""
    served: bool
    deserted: bool


class Workers:
    """The workers that serve an app, as the executor of one call. What none of them takes is run here."""

    def __init__(self, env: AgentEnv, app: str, budget: Budget, erasures: int, *, helping: bool = False) -> None:
        """A caller that is `helping` takes its share from the start, as one that fills a worker's place must."""
        self._env, self._app, self._budget, self._helping = env, app, budget, helping
        self._erasures = erasures
        self._served_at = time.monotonic()
        self._warned = helping

    def each(
        self, owner: str, keys: Iterable[str], due: Mapping[str, Try], harness: Harness
    ) -> Generator[tuple[str, Run]]:
        remaining = iter(keys)
        out: dict[str, Try] = {}
        # A cost is known only afterwards, so with a limit on it little may be promised ahead.
        ahead = _AHEAD if self._budget.max_cost is None else harness.concurrency
        untaken: dict[str, int] = {}
        failed = False
        try:
            while True:
                out |= {key: due[key] for key in islice(remaining, max(0, ahead - len(untaken)))}
                if not out or self._budget.stopping():
                    return
                standing = through_outage(partial(self._look, owner, out))
                untaken, results = standing.untaken, standing.results
                if self._must_run_here(standing) and not failed:
                    mine = self._take_back(owner, untaken, harness.concurrency)
                    results |= harness.each(mine, lambda key: harness.run(due[key].case, due[key].briefing))
                if failed := failed or any(run.error for run in results.values()):
                    for key in self._take_back(owner, untaken):
                        del out[key]
                for key, run in results.items():
                    del out[key]
                    yield key, run
                if not results:
                    time.sleep(_LOOK_EVERY)
        finally:
            # What a worker has begun is left to finish, and is found when the call resumes.
            self._take_back(owner, untaken)

    def _look(self, owner: str, out: Mapping[str, Try]) -> _Standing:
        """Hand over what has not been, and see how it all stands."""
        scope = self._env.scope()
        with self._env.database.write() as connection:
            if erasure.count(connection, scope) != self._erasures:
                raise ConflictError(
                    "A user was erased meanwhile, so no more runs were handed to workers. Nothing was promoted. "
                    "Run it again, without any cases of theirs."
                )
            if trials.has_ended(connection, scope, owner):
                raise EndedElsewhereError
            found = handed_runs.find(connection, scope, owner, out)
            if new := {key: (it.case.user, _TRY.dump_json(it).decode()) for key, it in out.items() if key not in found}:
                handed_runs.add(connection, scope, owner, self._app, new)
                found = handed_runs.find(connection, scope, owner, out)
            if deserted := not queue.live_workers(connection):
                queue.recover(connection, queue.DEAD_AFTER)
            results = {key: run_of(json.loads(it.result)) for key, it in found.items() if it.result}
            for key in (key for key, run in results.items() if run.error):
                handed_runs.delete(connection, scope, owner, key)
            unanswered = {key: it.ticket for key, it in found.items() if not it.result}
            waiting = queue.untaken(connection, unanswered.values())
            untaken = {key: ticket for key, ticket in unanswered.items() if ticket in waiting}
            served = bool(results) or queue.is_served(connection, handed_runs.queue_of(self._app))
        return _Standing(results, untaken, served, deserted)

    def _must_run_here(self, standing: _Standing) -> bool:
        if standing.served:
            self._served_at = time.monotonic()
        unserved = standing.deserted or time.monotonic() - self._served_at > _UNSERVED_SECONDS
        if unserved and standing.untaken and not self._warned:
            self._warned = True
            _log.warning("No worker takes the runs of %r, so they run here until one does.", self._app)
        return unserved or self._helping

    def _take_back(self, owner: str, untaken: dict[str, int], most: float = math.inf) -> list[str]:
        """The runs that were withdrawn before any worker took them. They leave `untaken`."""
        taken: list[str] = []
        if untaken:
            with self._env.database.write() as connection:
                for key in list(untaken):
                    if len(taken) < most and queue.withdraw(connection, untaken.pop(key)):
                        handed_runs.delete(connection, self._env.scope(), owner, key)
                        taken.append(key)
        return taken


def run_handed(env: AgentEnv, harness: Harness, owner: str, id: str) -> None:
    """The worker's side. Safe to repeat: a run that has its result is not run again."""
    with env.database.write() as connection:
        started = handed_runs.start(connection, env.scope(), owner, id)
    if started is None:
        return
    request, attempt = started
    run = _graded(harness, request) if attempt <= MAX_ATTEMPTS else Run(score=None, error=DIED)

    def answer() -> None:
        with env.database.write() as connection:
            handed_runs.answer(connection, env.scope(), owner, id, json.dumps(asdict(run)))

    through_outage(answer)


def _graded(harness: Harness, request: str) -> Run:
    try:
        asked = _TRY.validate_json(request)
        harness.require_judge([asked.case])
    except Exception as error:  # noqa: BLE001
        _log.error("A run could not be started.\n%s", mask(format_exc()))
        return Run(score=None, error=f"The worker could not run it. {error_text(error)}")
    return harness.run(asked.case, asked.briefing)
