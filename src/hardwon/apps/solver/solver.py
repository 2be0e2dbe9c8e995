"""The solver's handle: analyse, solve, grade, learn."""

import re
from collections.abc import Callable
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from hardwon.api.agent import Agent
from hardwon.api.episodes import Episode
from hardwon.api.memories import Memories
from hardwon.apps.solver import workflow
from hardwon.apps.solver.asking import REPLY_TOKENS, AnyModel, Asker, required_model
from hardwon.apps.solver.drafting import Draft, Work
from hardwon.apps.solver.grading import grade
from hardwon.apps.solver.results import Grading, GradingError, Solution, WorkflowError
from hardwon.apps.solver.rewriting import Rewriter
from hardwon.apps.solver.testing import check_reply, names_wanted, require_usable
from hardwon.checks.kinds import register_check
from hardwon.evals.cases import Cases, load_cases
from hardwon.improve.report.capabilities import capability_scores
from hardwon.llm import LanguageModel
from hardwon.records import inputs
from hardwon.records.briefing import Briefing
from hardwon.records.cases import Attempt
from hardwon.records.errors import InputError, ModelError
from hardwon.records.evaluations import Evaluation
from hardwon.records.reports import Capability
from hardwon.records.trials import Improvement
from hardwon.sandbox import Limits, require_sandbox

CASES = Path(__file__).with_name("cases.jsonl")
_ABOUT_ERRORS = re.compile(r"\b(?i:raises?|exceptions?|error handling)\b|[a-z]Error\b")

register_check("tests", check_reply)


@dataclass(frozen=True, slots=True)
class SolverSetup:
    """What the solver works with, apart from an agent."""

    model: LanguageModel
    judge: LanguageModel
    limits: Limits
    reply_tokens: int

    def work(self, problem: str, briefing: Briefing, text: str) -> Work:
        asker = Asker(self.model, self.reply_tokens)
        return Work(problem, briefing, workflow.read_sections(text), asker, self.limits)

    def attempt(self, task: str, briefing: Briefing, otherwise: Callable[[], str] = workflow.built_in) -> Attempt:
        """For cases. `otherwise` gives the workflow when the briefing does not hold the solver's."""
        served = briefing.workflow
        work = self.work(task, briefing, served.text if served and served.name == workflow.NAME else otherwise())
        return Attempt(work.solve().reply, work.steps, cost=work.asker.cost, tokens=work.asker.tokens)


class Solver:
    """Solves coding and open problems, is graded, and learns. Safe to share between threads.

    Args:
        model: Without one, the agent's.
        judge: The model that applies rubrics. Without one, the solver judges itself.
        limits: For each run of its code.
        reply_tokens: The most that the model may write at a time.
    """

    def __init__(
        self,
        agent: Agent,
        model: "AnyModel | None" = None,
        *,
        judge: "AnyModel | None" = None,
        limits: Limits | None = None,
        reply_tokens: int = REPLY_TOKENS,
    ) -> None:
        if not isinstance(agent, Agent):
            raise InputError(f"A solver needs an agent from Hardwon.agent(name), not {type(agent).__name__}.")
        writer = required_model(agent._env.model if model is None else model)
        most = inputs.count(reply_tokens, "reply_tokens", low=1)
        require_sandbox()
        self.agent = agent
        self._solver_setup = SolverSetup(writer, required_model(judge or writer), limits or Limits(), most)

    def solve(
        self,
        problem: str,
        *,
        tests: str | None = None,
        rubric: str | None = None,
        hide_tests: bool = False,
        user: str | None = None,
    ) -> Solution:
        """Solve a problem as one episode. If the grading fails it raises GradingError, and records no score.

        Args:
            tests: Python source. Drafts are tried on it, and the model is told of the first failure.
            rubric: What a judge should find true of the answer.
            hide_tests: Use the tests once, to grade, and tell the model only the names that they call.
        """
        inputs.text(problem, "The problem")
        if tests is not None and rubric is not None:
            raise InputError("Give tests or a rubric, not both: an answer has one grade.")
        if tests is not None:
            require_usable(tests, self._solver_setup.limits)
        elif inputs.flag(hide_tests, "hide_tests"):
            raise InputError("There are no tests to hide. Give some.")
        if rubric is not None:
            inputs.text(rubric, "rubric")
        self._solver_setup.model.resolve()
        live = workflow.live_workflow(self.agent)
        # An unreadable version is refused before an episode begins.
        workflow.read_sections(live.text)
        episode = self.agent.begin(problem, user=user, workflow=live.name, max_tokens=workflow.BRIEFING_TOKENS)
        served = episode.briefing.workflow or live
        work = self._solver_setup.work(problem, episode.briefing, served.text)
        work.tests, work.names = None if hide_tests else tests, tuple(names_wanted(tests or ""))
        try:
            draft, grading = self._graded(episode, work, tests, rubric)
        except GradingError as error:
            _record(episode, work, error.reply, "ungraded")
            raise
        except BaseException as error:
            broke = "model_error" if isinstance(error, ModelError) else "crashed"
            _record(episode, work, None, broke if isinstance(error, Exception) else "interrupted")
            raise
        _record(episode, work, draft.reply, "replied")
        self._learn(episode, work, grading, secret=hide_tests)
        return Solution(
            passed=grading.passed,
            reply=draft.reply,
            code=draft.code,
            grading=grading,
            analysis=work.analysis,
            drafts=len(work.drafts),
            episode=episode.id,
            version=served.version,
            tokens=work.asker.tokens,
            cost=work.asker.cost,
        )

    def attempt(self, task: str, briefing: Briefing) -> Attempt:
        """The `solve` function for evaluations and trials. It grades nothing and learns nothing."""
        return self._solver_setup.attempt(task, briefing, lambda: workflow.live_workflow(self.agent).text)

    def evaluate(self, cases: Cases = CASES, **options: Any) -> Evaluation:
        """`agent.evaluate`, by default on the built-in problems."""
        return self.agent.evaluate(**self._arguments(cases) | options)

    def improve(self, cases: Cases = CASES, **options: Any) -> Improvement:
        """`agent.improve`, with the model rewriting the solver's own prompts and strategy."""
        options.setdefault("proposer", Rewriter(self._solver_setup.model, self._solver_setup.reply_tokens))
        return self.agent.improve(**self._arguments(cases) | options)

    def capabilities(self, *, user: str | None = None) -> tuple[Capability, ...]:
        """Success rates with their intervals, from graded episodes."""
        return capability_scores(self.agent._env, user=user)

    def _arguments(self, cases: Cases) -> dict[str, Any]:
        loaded = load_cases(cases, scored=False)
        name = workflow.live_workflow(self.agent).name
        chosen = [replace(case, workflow=name) for case in loaded]
        return {"cases": chosen, "solve": self.attempt, "max_tokens": workflow.BRIEFING_TOKENS}

    def _graded(self, episode: Episode, work: Work, tests: str | None, rubric: str | None) -> tuple[Draft, Grading]:
        skills = list(work.analysis.skills) if work.analysis else []
        try:
            draft = work.solve()
        except WorkflowError as error:
            # It counts against the version, so that live results can take it back.
            episode.outcome(success=False)
            raise WorkflowError(f"{error} {workflow.MENDING}") from error
        capabilities = ["problem solving", *["code generation"] * work.wants_code]
        if work.wants_code and _ABOUT_ERRORS.search(work.problem):
            capabilities.append("error handling")
        tags = {"capabilities": capabilities, "skills": [it for it in skills if it not in capabilities]}
        episode._amend(lambda record: replace(record, metadata={**record.metadata, **tags}))
        return draft, grade(work, draft, tests=tests, rubric=rubric, judge=self._solver_setup.judge)

    def _learn(self, episode: Episode, work: Work, grading: Grading, *, secret: bool = False) -> None:
        graded_by = "judge" if grading.is_opinion else "tests"
        episode.outcome(success=grading.passed, metadata={"graded_by": graded_by, "grader": grading.by})
        failure = next((it.failure for it in work.drafts if it.failure), None)
        if not grading.passed:
            failure = "It did not pass the hidden tests." if secret else str(grading)
        about = " ".join(work.problem[:1_000].split())[:160]
        notes = {"failure": failure and f"A try at “{about}” went wrong: {failure[:220]}"}
        if grading.passed and work.analysis and work.analysis.approach:
            notes["strategy"] = f"“{about}” was solved. The approach: {work.analysis.approach}"
        Memories(episode._env).add_many(
            {"text": text, "user": episode.user, "tags": [kind]} for kind, text in notes.items() if text
        )


def _record(episode: Episode, work: Work, reply: str | None, ending: str) -> None:
    """However the work ends, it leaves its steps and its cost."""
    for step in work.steps:
        episode.step(step.tool, arguments=step.arguments, result=step.result, error=step.error)
    episode.finish(reply, ending=ending, tokens=work.asker.tokens, cost=work.asker.cost)
