"""Routes that score and improve a ready app on the server's own model. No request names a module, path or URL."""

from typing import Annotated, Any, Literal

from pydantic import Field, PlainValidator

from hardwon.api.agent import Agent
from hardwon.apps.catalogue import Ready
from hardwon.records import inputs
from hardwon.records.cases import Case, from_fields
from hardwon.records.errors import InputError
from hardwon.records.evaluations import Evaluation
from hardwon.records.lessons import Lesson
from hardwon.records.trials import Improvement, Verdict
from hardwon.records.workflows import Workflow
from hardwon.server.http.limits import MAX_BATCH, long_job
from hardwon.server.ready import ready_app
from hardwon.server.rest.routing import routes
from hardwon.server.rest.shared import AsOverseer, Body, Caller

router = routes("apps", "/apps/{app}")
_MOST = 16
_Case = Annotated[
    Case, PlainValidator(lambda given: from_fields(Case, inputs.metadata(given, "A case"), "A case"), Case)
]
"""Read as a line of a file of cases is."""


class NewEvaluation(Body):
    cases: list[_Case] | None = Field(None, max_length=MAX_BATCH, description="By default the app's own.")
    tries: int = Field(1, ge=1, le=_MOST)
    concurrency: int = Field(1, ge=1, le=_MOST)


class _Tried(NewEvaluation):
    tries: int = Field(3, ge=1, le=_MOST)
    approval: bool = False
    max_runs: int | None = None
    max_cost: float | None = None
    workers: bool = Field(False, description="Split the runs among the workers that serve this app.")


class NewTrial(_Tried):
    """The candidate is a `lesson`, by its id, or a `version` of a `workflow`."""

    lesson: str | None = None
    workflow: str | None = None
    version: int | None = None


class NewImprovement(_Tried):
    cycles: int = Field(1, ge=1, le=_MOST)
    proposer: Literal["reflection", "gepa"] | None = None


class _Job:
    def __init__(self, caller: Caller, name: Ready) -> None:
        self._user, self._name = caller.user, name
        self.app = ready_app(name, caller.agent)
        self.agent: Agent = caller.access.agent(caller.only_agent or self.app.agent_name, "operator")

    def seed(self) -> None:
        """Give the agent the app's first workflow, so that there is one to improve."""
        self.app.open(self.agent)
        self.app.seed(self.agent)

    def arguments(self, body: NewEvaluation, *without: str) -> dict[str, Any]:
        if (cases := body.cases) is None and not (cases := self.app.own_cases()):
            raise InputError("cases: this app has none of its own.")
        given = {name: value for name, value in body.given().items() if name not in without}
        if given.pop("workers", False):
            given["workers"] = self._name
        return given | {
            "cases": self.app.served(self.agent, cases, self._user),
            "solve": self.app.solve,
            "max_tokens": self.app.briefing_tokens,
        }


@router.post("/evaluations")
def evaluate(caller: AsOverseer, app: Ready, body: NewEvaluation) -> Evaluation:
    """Score the app, writing nothing. Here `agent` defaults to the app's name."""
    with long_job():
        job = _Job(caller, app)
        return job.agent.evaluate(**job.arguments(body))


@router.post("/trials")
def run_trial(caller: AsOverseer, app: Ready, body: NewTrial) -> Verdict:
    """Promote a candidate if it is shown to be better. The same request resumes a trial that was cut short."""
    with long_job():
        job = _Job(caller, app)
        candidate = _candidate(job.agent, body, caller.user)
        return job.agent.trial(candidate, **job.arguments(body, "lesson", "workflow", "version"))


@router.post("/improvements")
def improve(caller: AsOverseer, app: Ready, body: NewImprovement) -> Improvement:
    """Reflect, propose, try and promote. The same request resumes."""
    with long_job():
        job = _Job(caller, app)
        job.seed()
        proposer = body.proposer or job.app.proposer or "reflection"
        return job.agent.improve(proposer=proposer, **job.arguments(body, "proposer"))


def _candidate(agent: Agent, body: NewTrial, user: str | None) -> Lesson | Workflow:
    if body.lesson is not None and body.workflow is None and body.version is None:
        return agent.lessons.get(body.lesson, user=user)
    if body.lesson is None and body.workflow is not None and body.version is not None:
        return agent.workflows.get(body.workflow, version=body.version)
    raise InputError("Name the candidate with either lesson, or workflow and version.")
