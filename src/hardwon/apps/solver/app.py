"""The solver as a ready app, for `chat`, `eval` and `improve`."""

from dataclasses import replace
from typing import Any

from hardwon.api.agent import Agent
from hardwon.apps.catalogue import App, AppSettings
from hardwon.apps.solver import workflow
from hardwon.apps.solver.analysis import plainly_wants_code
from hardwon.apps.solver.asking import required_model
from hardwon.apps.solver.results import GradingError
from hardwon.apps.solver.rewriting import Rewriter
from hardwon.apps.solver.solver import CASES, Solver, SolverSetup
from hardwon.records.cases import Attempt
from hardwon.records.conversations import Bounds, Reply
from hardwon.runtime import Context, Runtime
from hardwon.sandbox import Limits, require_sandbox

_SHORT = 12
"""Words in a message that is taken for feedback alone."""


def load(settings: AppSettings) -> App:
    model, bounds = required_model(settings.language_model()), settings.bounds
    require_sandbox()

    def open(agent: Agent) -> Runtime:
        return _Chat(Solver(agent, model, reply_tokens=bounds.reply_tokens), bounds)

    return App(
        agent_name="solver",
        open=open,
        solve=SolverSetup(model, model, Limits(), bounds.reply_tokens).attempt,
        cases=CASES,
        workflow=(workflow.NAME, workflow.built_in()),
        proposer=Rewriter(model, bounds.reply_tokens),
        briefing_tokens=workflow.BRIEFING_TOKENS,
    )


class _Chat(Runtime):
    """Each message is a problem, unless it is a remark on the last answer."""

    def __init__(self, solver: Solver, bounds: Bounds) -> None:
        super().__init__(solver.agent, self._answer, bounds=replace(bounds, briefing_tokens=workflow.BRIEFING_TOKENS))
        self._solver = solver

    def prepare(self) -> None:
        self._solver._solver_setup.model.resolve()

    def send(self, message: str, **options: Any) -> Reply:
        options["workflow"] = workflow.live_workflow(self.agent).name
        return super().send(message, **options)

    def _answer(self, context: Context) -> Attempt:
        agent, problem, solver = context.agent, context.message, self._solver
        if context.history and len(problem.split()) <= _SHORT and not plainly_wants_code(problem):
            last = context.history[-1]
            kinds = [it.kind for it in agent.episodes.get(last.episode, user=context.user).feedback_given()[-1:]]
            if kinds == ["praise"]:
                return Attempt("Noted.")
            if kinds in (["fix"], ["correction"]):
                problem = f"{last.message}\n\nYour last answer:\n{last.reply}\n\nThe user's remark: {problem}"
        episode = agent.episodes.get(context.episode, user=context.user)
        served = context.briefing.workflow or workflow.live_workflow(agent)
        work = solver._solver_setup.work(problem, context.briefing, served.text)
        try:
            draft, grading = solver._graded(episode, work, None, None)
        except GradingError as error:
            reply = f"{error.reply}\n\n{error}"
        else:
            solver._learn(episode, work, grading)
            reply = f"{draft.reply}\n\n{grading}"
        return Attempt(reply, work.steps, cost=work.asker.cost, tokens=work.asker.tokens)
