"""The calls by which an agent is scored and improved. Each imports its own work, which a turn does not need."""

from collections.abc import Callable, Sequence
from typing import Literal

from hardwon.agent_env import AgentEnv
from hardwon.evals.cases import Cases, load_cases
from hardwon.improve.proposals import Evidence, Proposal, Proposer
from hardwon.records import inputs
from hardwon.records.cases import MadeCases, Score, Solve
from hardwon.records.diagnosis import Diagnosis
from hardwon.records.errors import InputError
from hardwon.records.evaluations import Evaluation
from hardwon.records.lessons import Lesson
from hardwon.records.limits import BRIEFING_TOKENS
from hardwon.records.reports import Report
from hardwon.records.themes import Reflection
from hardwon.records.trials import Cycle, Improvement, Verdict
from hardwon.records.workflows import Workflow

__all__ = ["Evidence", "Improving", "Proposal", "proposer_of"]


class Improving:
    """Part of `Agent`.

    In each call, `cases` is a list of `Case` or the path of a JSON Lines file. `solve(task, briefing)` returns the
    reply or an `Attempt`. `score(case, attempt)` grades in place of the cases' own expectations. `concurrency` runs
    that many at once, in threads, and `max_tokens` is the briefing's budget. The agent's model judges any rubric.
    """

    _env: AgentEnv

    def evaluate(
        self,
        cases: Cases,
        *,
        solve: Solve,
        score: Score | None = None,
        tries: int = 1,
        concurrency: int = 1,
        max_tokens: int = BRIEFING_TOKENS,
        progress: Callable[[int, int], None] | None = None,
    ) -> Evaluation:
        """Score the agent as it is, writing nothing. `progress` is told the runs done and the runs in all."""
        from hardwon.evals.evaluation import evaluate
        from hardwon.evals.running import Harness

        harness = Harness(solve, score, self._env.model, tries, concurrency, max_tokens)
        return evaluate(self._env, cases, harness, progress)

    def trial(
        self,
        candidate: Lesson | Workflow,
        *,
        cases: Cases,
        solve: Solve,
        score: Score | None = None,
        tries: int = 3,
        concurrency: int = 1,
        approval: bool = False,
        max_runs: int | None = None,
        max_cost: float | None = None,
        max_tokens: int = BRIEFING_TOKENS,
        workers: str | None = None,
    ) -> Verdict:
        """Run the cases with and without a candidate, and promote it if it is shown to be better.

        The same call resumes a trial that was cut short.

        Args:
            approval: Leave a candidate that passes pending, for a person to approve.
            max_runs: The most calls of `solve` to make.
            max_cost: Start no more runs once their attempts have reported this much.
            workers: The name under which `hardwon worker` serves this same `solve`. On PostgreSQL the runs are then
                split among those workers. What none of them takes is run here.
        """
        from hardwon.evals.running import Harness
        from hardwon.improve.journal import Budget
        from hardwon.improve.promotion import Terms
        from hardwon.jobs.splitting import gate_for

        harness = Harness(solve, score, self._env.model, tries, concurrency, max_tokens)
        gate = gate_for(self._env, harness, Budget(max_runs, max_cost), Terms(approval), workers)
        return gate.trial(candidate, load_cases(cases, scored=score is not None))

    def improve(
        self,
        *,
        cases: Cases,
        solve: Solve,
        score: Score | None = None,
        cycles: int = 1,
        proposer: Proposer | Literal["reflection", "gepa"] = "reflection",
        tries: int = 3,
        concurrency: int = 1,
        approval: bool = False,
        max_runs: int | None = None,
        max_cost: float | None = None,
        max_tokens: int = BRIEFING_TOKENS,
        on_cycle: Callable[[Cycle], None] | None = None,
        workers: str | None = None,
    ) -> Improvement:
        """Reflect, propose, pick a finalist, and put it to a trial on cases that the proposer never saw.

        The other arguments are those of `trial`. The budget covers all the cycles, and the same call resumes.
        """
        from hardwon.evals.running import Harness
        from hardwon.improve.cycles import Series
        from hardwon.improve.journal import Budget
        from hardwon.improve.promotion import Terms
        from hardwon.jobs.splitting import gate_for

        inputs.count(cycles, "cycles", low=1)
        harness = Harness(solve, score, self._env.model, tries, concurrency, max_tokens)
        gate = gate_for(self._env, harness, Budget(max_runs, max_cost), Terms(approval), workers)
        return Series(gate, load_cases(cases, scored=score is not None), proposer_of(proposer)).run(cycles, on_cycle)

    def diagnose(self, *, user: str | None = None) -> Diagnosis:
        """The errors, loops and missing steps in the latest episodes of all users, or of one. It writes nothing."""
        from hardwon.improve.diagnosis import diagnose, latest_runs

        return diagnose(latest_runs(self._env, user))

    def make_cases(
        self,
        *,
        user: str | None = None,
        finding: str | None = None,
        episodes: Sequence[str] | None = None,
        limit: int = 200,
    ) -> MadeCases:
        """Cases from the failures and corrections of all users, or of one. It writes nothing.

        Args:
            finding: Only from the episodes behind the finding with this id.
            episodes: Only from these.
        """
        from hardwon.improve.casemaking import make_cases

        return make_cases(self._env, user=user, finding=finding, chosen=episodes, limit=limit)

    def reflect(self, *, tidy: bool = True) -> Reflection:
        """Find what failures have in common, and leave proposals for `improve` or an operator. None goes into force.

        With `tidy`, duplicate inferred lessons are merged and stale ones retired.
        """
        from hardwon.improve.reflection import reflect

        return reflect(self._env, tidy=tidy)

    def report(self, *, user: str | None = None, keep: bool = True) -> Report:
        """How the agent is doing, for all users or for one. A kept report is read by the next reflection."""
        from hardwon.improve.report import make_report

        return make_report(self._env, user=user, keep=keep)


def proposer_of(proposer: Proposer | str) -> Proposer:
    if callable(proposer):
        return proposer
    if proposer == "reflection":
        from hardwon.improve.reflection import propose

        return propose
    if proposer == "gepa":
        from hardwon.improve.reflection import gepa

        return gepa.propose
    raise InputError(f'proposer must be "reflection", "gepa" or a function of the evidence, not {proposer!r:.60}.')
