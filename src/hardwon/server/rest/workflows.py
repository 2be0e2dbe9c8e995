"""Routes for workflows. A workflow's name may hold any character, so it is never a part of the path."""

from pydantic import Field

from hardwon.records.effects import VersionResults
from hardwon.records.lessons import Change
from hardwon.records.workflows import Workflow
from hardwon.server.rest.routing import routes
from hardwon.server.rest.shared import AsAgent, AsOverseer, AsReader, Body, Why

router = routes("workflows", "/workflows")


class _Named(Why):
    name: str


class NewWorkflow(_Named):
    text: str
    parent: int | None = None


class ProposedWorkflow(_Named):
    text: str
    episodes: list[str] = Field(default_factory=list)
    pending: bool = False


class Version(_Named):
    version: int


class Rollback(_Named):
    to: int | None = None


class Diff(Body):
    diff: str


@router.get("")
def list_workflows(caller: AsReader, pending: bool = False) -> list[Workflow]:
    """The live version of each, or the versions that wait for an operator."""
    return caller.agent.workflows.pending() if pending else caller.agent.workflows.list()


@router.get("/version")
def get_workflow(caller: AsReader, name: str, version: int | None = None) -> Workflow:
    """The live version, or the one with this number."""
    return caller.agent.workflows.get(name, version=version)


@router.get("/versions")
def list_workflow_versions(caller: AsReader, name: str) -> list[Workflow]:
    return caller.agent.workflows.versions(name)


@router.get("/diff")
def get_workflow_diff(caller: AsReader, name: str, version: int | None = None, against: int | None = None) -> Diff:
    return Diff(diff=caller.agent.workflows.diff(name, version=version, against=against))


@router.get("/results")
def get_workflow_results(caller: AsReader, name: str) -> list[VersionResults]:
    return caller.agent.workflows.results(name)


@router.post("")
def save_workflow(caller: AsAgent, body: NewWorkflow) -> Workflow:
    """The new version goes live or, without an operator's key, is pending."""
    return caller.access.save_workflow(caller.agent, body.name, body.text, reason=body.reason, parent=body.parent)


@router.post("/proposals")
def propose_workflow(caller: AsAgent, body: ProposedWorkflow) -> Workflow:
    """Without an operator's key it is always pending."""
    return caller.agent.workflows.propose(**body.given(pending=body.pending or not caller.access.sees_all_users))


@router.post("/approve")
def approve_workflow(caller: AsOverseer, body: Version) -> Change:
    return caller.agent.workflows.approve(**body.given())


@router.post("/reject")
def reject_workflow(caller: AsOverseer, body: Version) -> Change:
    return caller.agent.workflows.reject(**body.given())


@router.post("/rollback")
def roll_back_workflow(caller: AsOverseer, body: Rollback) -> Change:
    return caller.agent.workflows.rollback(**body.given())
