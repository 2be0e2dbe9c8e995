"""Routes for what waits for a person: approvals, and the desk's hand-overs."""

from dataclasses import replace
from typing import Literal

from hardwon.apps.desk import Handovers, ledger, rate
from hardwon.records.approvals import Approval, ApprovalStatus
from hardwon.records.desk import Handover, Remedy
from hardwon.records.pages import Page
from hardwon.runtime import Approvals
from hardwon.server.rest.routing import routes
from hardwon.server.rest.shared import After, AllUsers, AsAgent, AsOverseer, AsReader, Body, Limit, page_in

router = routes("queues")


class Decision(Body):
    approve: bool
    reason: str = ""
    for_everyone: bool = False


class Answer(Body):
    answer: str
    satisfaction: int | None = None
    share: bool = False
    private: bool = False
    share_as: str | None = None


class Satisfaction(Body):
    satisfaction: int


def _without_app(approval: Approval) -> Approval:
    """It names the folders and servers of the program that asked."""
    return replace(approval, app=None)


@router.get("/approvals")
def list_approvals(
    caller: AsReader,
    status: ApprovalStatus | Literal["open", "paused", "all"] = "pending",
    all_users: AllUsers = False,
    after: After = None,
    limit: Limit = 100,
) -> Page[Approval]:
    found = Approvals(caller.agent).list(status=status, **caller.view(all_users))
    return page_in(map(_without_app, found), after, limit)


@router.get("/approvals/{id}")
def get_approval(caller: AsReader, id: str, all_users: AllUsers = False) -> Approval:
    return _without_app(Approvals(caller.agent).get(id, **caller.view(all_users)))


@router.post("/approvals/{id}/decision")
def decide_approval(caller: AsOverseer, id: str, body: Decision, all_users: AllUsers = False) -> Approval:
    """Final, and logged under the key's name. The program that asked runs the call, or `hardwon approvals resume`."""
    decided = Approvals(caller.agent).decide(id, by=caller.access.key.name, **body.given(), **caller.view(all_users))
    return _without_app(decided)


@router.get("/handovers")
def list_handovers(
    caller: AsOverseer,
    status: Literal["open", "answered", "all"] = "open",
    all_users: AllUsers = False,
    after: After = None,
    limit: Limit = 100,
) -> Page[Handover]:
    return page_in(Handovers(caller.agent).list(status=status, **caller.view(all_users)), after, limit)


@router.get("/handovers/{id}")
def get_handover(caller: AsOverseer, id: str, all_users: AllUsers = False) -> Handover:
    return Handovers(caller.agent).get(id, **caller.view(all_users))


@router.post("/handovers/{id}/answer")
def answer_handover(caller: AsOverseer, id: str, body: Answer, all_users: AllUsers = False) -> Handover:
    return Handovers(caller.agent).answer(id, by=caller.access.key.name, **body.given(), **caller.view(all_users))


@router.post("/episodes/{id}/satisfaction", status_code=204)
def rate_episode(caller: AsAgent, id: str, body: Satisfaction, all_users: AllUsers = False) -> None:
    """Record the customer's satisfaction, from 1 to 5, and keep the rest of the outcome."""
    rate(caller.agent, id, satisfaction=body.satisfaction, **caller.view(all_users))


@router.get("/ledger")
def get_ledger(caller: AsOverseer, order: str | None = None) -> list[Remedy]:
    """The refunds, store credit and replacements that the desk has issued."""
    return ledger(caller.agent, order=order)
