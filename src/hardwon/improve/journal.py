"""Pay for each run once: within a budget, and noted down, so that work resumes after a kill."""

import threading
from collections.abc import Callable, Generator, Iterable, Iterator, Mapping, Sequence
from contextlib import closing
from dataclasses import asdict, dataclass, field, replace
from typing import Any, Protocol

from sqlalchemy import Connection

from hardwon.agent_env import AgentEnv
from hardwon.evals.cases import case_key, digest
from hardwon.evals.running import Harness, total
from hardwon.llm.awaiting import stop_if_cancelled
from hardwon.records import inputs
from hardwon.records.briefing import Briefing
from hardwon.records.cases import Case
from hardwon.records.episodes import Step
from hardwon.records.errors import BudgetSpentError, HardwonError
from hardwon.records.evaluations import Run
from hardwon.records.identity import new_id
from hardwon.store.queries import erasure
from hardwon.store.tables import paid_runs
from hardwon.store.tables.paid_runs import Payment, Spent


@dataclass(slots=True)
class Budget:
    """The limits on one call, and what it has spent."""

    max_runs: int | None = None
    max_cost: float | None = None
    stopping: Callable[[], bool] = lambda: False
    """Once true, nothing more is allowed, and the call ends as one to resume."""
    spent: Spent = field(default_factory=Spent)
    _started: int = 0
    _lock: threading.Lock = field(default_factory=threading.Lock)

    def __post_init__(self) -> None:
        if self.max_runs is not None:
            inputs.count(self.max_runs, "max_runs")
        if self.max_cost is not None:
            inputs.number(self.max_cost, "max_cost")

    def allows(self, runs: int) -> bool:
        within_cost = self.max_cost is None or (self.spent.cost or 0) < self.max_cost
        within_runs = self.max_runs is None or self._started + runs <= self.max_runs
        return within_cost and within_runs and not self.stopping()

    def start_run(self) -> bool:
        with self._lock:
            allowed = self.allows(1)
            self._started += allowed
        return allowed

    def add(self, more: Spent) -> None:
        with self._lock:
            self.spent = summed([self.spent, more])


@dataclass(frozen=True, slots=True)
class Try:
    case: Case
    briefing: Briefing
    number: int
    """Which try it is."""


class EndedElsewhereError(Exception):
    """Another process ran the same trial, and has reached the verdict."""


class Executor(Protocol):
    """Makes runs in place of the caller's own threads."""

    def each(
        self, owner: str, keys: Iterable[str], due: Mapping[str, Try], harness: Harness
    ) -> Generator[tuple[str, Run]]:
        """Results as they finish. Taking a key from `keys` charges its run to the budget."""


class Journal:
    """The runs of one trial or one series of cycles. A run is known by its case, its briefing and its number."""

    def __init__(
        self,
        env: AgentEnv,
        owner: str,
        budget: Budget,
        executor: Executor | None,
        erasures: int,
        *,
        keep_words: bool = False,
    ) -> None:
        """`erasures` is how many the agent had had when the call began."""
        self._env, self._owner, self._budget, self._executor = env, owner, budget, executor
        self._erasures, self._keep_words = erasures, keep_words
        self.payer = owner
        """The trial or cycle that new runs are charged to."""
        with env.database.read() as connection:
            self._known = {id: run_of(it) for id, it in paid_runs.results(connection, env.scope(), owner).items()}

    def enrol(self, cases: Iterable[Case]) -> None:
        """Give each case's user a row from the start. Whoever loses theirs has been erased."""
        if users := {case.user for case in cases if case.user}:
            with self._env.database.write(durable=False) as connection:
                if self._nobody_erased(connection):
                    paid_runs.enrol(connection, self._env.scope(), self._owner, users)

    def run(self, harness: Harness, jobs: Sequence[Try]) -> list[Run]:
        """In the order of the jobs. Raises if the budget runs out or a grading fails, keeping what was paid for."""
        cases = {id(job.case): job.case for job in jobs}
        case_keys = {identity: case_key(case) for identity, case in cases.items()}
        keys = [digest(case_keys[id(job.case)], job.briefing.text, job.number) for job in jobs]
        due = {key: job for key, job in zip(keys, jobs, strict=True) if key not in self._known}
        errors: list[str] = []

        def affordable() -> Iterator[str]:
            for key in due:
                stop_if_cancelled()
                if errors or not self._budget.start_run():
                    return
                yield key

        finished = (
            self._executor.each(self._owner, affordable(), due, harness)
            if self._executor
            else harness.each(affordable(), lambda key: harness.run(due[key].case, due[key].briefing))
        )
        # Left to the garbage collector, its clean-up could run in the middle of some later write, and wait for that.
        with closing(finished):
            for key, run in finished:
                spent = Spent(1, run.cost, run.tokens)
                if run.error is None:
                    self._known[key] = run
                    self._pay(key, due[key], run, spent)
                else:
                    errors.append(f"The case {due[key].case.label!r} could not be graded: {run.error}")
                    self._pay(new_id("run"), None, None, spent)
        if errors:
            raise HardwonError(f"{errors[0]}\nNothing was promoted. Mend that and run it again, and it will resume.")
        if not self._known.keys() >= due.keys():
            raise BudgetSpentError
        return [self._known[key] for key in keys]

    def charge(self, cost: float | None, tokens: int | None) -> None:
        cost = None if cost is None else inputs.number(cost, "cost")
        tokens = None if tokens is None else inputs.count(tokens, "tokens")
        self._pay(new_id("run"), None, None, Spent(0, cost, tokens))

    def spent(self) -> Spent:
        """By the payer, before a restart as well as since."""
        with self._env.database.read() as connection:
            return paid_runs.spent(connection, self._env.scope(), self._owner, self.payer)

    def _pay(self, key: str, job: Try | None, run: Run | None, spent: Spent) -> None:
        result: dict[str, Any] = {} if run is None else {"score": run.score, "crashed": run.crashed}
        scope = self._env.scope()
        with self._env.database.write(durable=False) as connection:
            # After an erasure, a case's user may be gone, and a reply to an older briefing may quote them.
            job = job if self._nobody_erased(connection) else None
            if job and run and self._keep_words:
                # A reply may echo an episode that another user shared, and erasing them would not find it here.
                recalled = job.briefing.examples or job.briefing.suggestion
                if not (recalled and paid_runs.may_borrow_words(connection, scope)):
                    result = asdict(run)
            user = job.case.user if job else None
            paid_runs.add(connection, scope, Payment(self._owner, self.payer, key, user, result, spent))
        self._budget.add(spent)

    def _nobody_erased(self, connection: Connection) -> bool:
        return erasure.count(connection, self._env.scope()) == self._erasures


def summed(amounts: Sequence[Spent]) -> Spent:
    cost, tokens = total(it.cost for it in amounts), total(it.tokens for it in amounts)
    return Spent(sum(it.runs for it in amounts), cost, tokens)


def run_of(result: dict[str, Any]) -> Run:
    run = Run(**result)
    return replace(run, failures=tuple(run.failures), steps=tuple(Step(**it) for it in result.get("steps", ())))
