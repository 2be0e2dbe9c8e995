"""What waits for a person: approvals, hand-overs, candidates and lessons to review."""

from dataclasses import replace
from typing import Any, get_args

from fastapi import APIRouter, Response

from hardwon.api.internal.teaching import Teaching
from hardwon.api.internal.unknown_results import UnknownResults
from hardwon.apps.desk import Handovers
from hardwon.records.approvals import Approval
from hardwon.records.errors import HardwonError, InputError
from hardwon.records.listings import Queue
from hardwon.records.pages import Paging
from hardwon.runtime import Approvals
from hardwon.server.dashboard import lists, playground_chat
from hardwon.server.dashboard.diffs import side_by_side
from hardwon.server.dashboard.notices import Tone, quote
from hardwon.server.dashboard.rendering import attempt, done, page
from hardwon.server.dashboard.visits import AsOverseer, AsReader, Visit
from hardwon.server.http.limits import long_job
from hardwon.server.http.refusals import refusal_of

router = APIRouter()
_SHOWN = 10
_OTHER_AGENTS = 20
_AFTER_APPROVAL: dict[str, tuple[str, Tone]] = {
    "approved": ("Approved. It has not been carried out yet: the agent’s own program does that.", "good"),
    "running": ("Approved. It is being carried out.", "good"),
    "done": ("Approved and done.", "good"),
    "failed": ("You approved it, but it was not done: {error}", "bad"),
    "unknown": ("Approved and started, but its result is unknown. Check whether it happened.", "bad"),
}


def _queues(visit: Visit) -> list[Queue]:
    return [it for it in get_args(Queue) if it != "handovers" or visit.access.sees_all_users]


def waiting(visit: Visit) -> dict[str, int]:
    """How many things of each kind need a decision."""
    counts = visit.listings.count_waiting([it for it in _queues(visit) if it != "unfinished"])
    return {str(queue): count for queue, count in counts.items()} | {"versions": len(visit.agent.workflows.pending())}


def _elsewhere(visit: Visit) -> dict[str, int]:
    """How many things wait in the other agents."""
    others = [name for name in visit.agents if name != visit.agent.name][:_OTHER_AGENTS]
    counts = {name: waiting(replace(visit, agent=visit.access.agent(name, "read"))) for name in others}
    return {name: count for name, each in counts.items() if (count := sum(each.values()))}


@router.get("/inbox/count")
def count(visit: AsReader) -> Response:
    return page(visit, "inbox_count.html", count=sum(waiting(visit).values()))


@router.get("/inbox")
def inbox(visit: AsReader) -> Response:
    only = lists.choice(visit, "only", _queues(visit))
    shown, paging = [only] if only else _queues(visit), Paging(visit.asked("after") if only else None, _SHOWN)
    found = {queue: visit.listings.waiting(queue, paging) for queue in shown}
    counts = visit.listings.count_waiting(shown)
    items: dict[str, list[Any]] = {queue: found[queue].items if queue in found else [] for queue in get_args(Queue)}
    asking = visit.listings.episodes_named([it.episode for it in items["approvals"]])
    rivals = visit.listings.lessons_named({id for it in items["reviews"] for id in it.may_conflict_with})
    polled = "hx-request" in visit.request.headers
    versions = [] if only else visit.agent.workflows.pending()
    live = {it.name: it for it in visit.agent.workflows.list()} if versions else {}
    tried = (
        visit.agent.trials.list(**visit.view)
        if visit.access.sees_all_users and (versions or items["candidates"])
        else []
    )
    return page(
        visit,
        "inbox_queues.html" if polled else "inbox.html",
        elsewhere={} if polled else _elsewhere(visit),
        only=only,
        found=found,
        counts=counts,
        episodes={it.id: it for it in asking},
        rivals=rivals,
        items=items,
        versions=versions,
        diffs={it.id: side_by_side(live[it.name].text if it.name in live else "", it.text) for it in versions},
        live=live,
        trials={it.candidate: it for it in tried},
    )


@router.post("/approvals/{id}/approve")
def approve(visit: AsOverseer, id: str) -> Response:
    def act() -> Response:
        decided = Approvals(visit.agent).decide(id, approve=True, by=visit.access.key.name, **visit.view)
        then, went_on = _carry_on(visit, decided)
        call = Approvals(visit.agent).get(id, **visit.view)
        said, tone = _AFTER_APPROVAL.get(call.status, _AFTER_APPROVAL["unknown"])
        notice, chat = f"{said.format(error=quote(id))} {then}", playground_chat.chat_of(call)
        return done(
            visit.request, visit.url("/inbox"), notice, chat=chat, tone=tone if went_on or tone == "bad" else "warn"
        )

    return attempt(visit, act, lambda: inbox(visit))


@router.post("/approvals/{id}/decline")
def decline(visit: AsOverseer, id: str) -> Response:
    def act() -> Response:
        if not (reason := visit.typed("reason").strip()):
            raise InputError("Say why, so that the agent can do better next time.")
        by = visit.access.key.name
        decided = Approvals(visit.agent).decide(id, approve=False, reason=reason, learn=False, by=by, **visit.view)
        then, went_on = _carry_on(visit, decided)
        url, notice = visit.url("/inbox"), f"Declined. It will not be carried out. {then}"
        if Teaching(visit.agent, **visit.view).rules_stated(decided.reason, decided.user):
            url, notice = visit.url("/teach", approval=id), f"{notice} Your reason states a rule, which you can teach."
        return done(
            visit.request, url, notice, chat=playground_chat.chat_of(decided), tone="good" if went_on else "warn"
        )

    return attempt(visit, act, lambda: inbox(visit))


@router.post("/approvals/{id}/result")
def record_result(visit: AsOverseer, id: str, happened: bool) -> Response:
    def act() -> Response:
        UnknownResults(visit.agent, **visit.view).record(id, happened=happened)
        return done(visit.request, visit.url("/inbox"), f"Recorded as {'done' if happened else 'not done'}.")

    return attempt(visit, act, lambda: inbox(visit))


@router.post("/handovers/{id}/answer")
def answer(visit: AsOverseer, id: str) -> Response:
    def act() -> Response:
        if not visit.typed("answer").strip():
            raise InputError("Type an answer for the customer.")
        share, by = bool(visit.typed("share")), visit.access.key.name
        closed = Handovers(visit.agent).answer(id, visit.typed("answer"), share=share, by=by, **visit.view)
        sharing = (
            "It may be suggested to others who ask the same."
            if closed.shared
            else f"It stays private. {closed.why_private}"
        )
        return done(
            visit.request,
            visit.url("/inbox"),
            f"Answered. The customer gets it with the agent’s next reply to them. {sharing}",
            chat=playground_chat.chat_of(closed),
        )

    return attempt(visit, act, lambda: inbox(visit))


def _carry_on(visit: Visit, decided: Approval) -> tuple[str, bool]:
    """What became of the message, and whether all went well. The server runs none but the playground's."""
    try:
        with long_job():
            reply = playground_chat.finish(visit.agent, decided)
    except HardwonError as error:
        return f"The decision stands, but its message was not finished. {refusal_of(error).message}", False
    if reply is None or reply.ending == "waiting":
        return "", True
    how = "could not finish its reply, and said" if reply.failed else "replied"
    return f"The agent {how}: {quote(decided.episode)}", not reply.failed
