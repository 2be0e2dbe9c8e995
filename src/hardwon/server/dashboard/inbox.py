"""What waits for a person: approvals, hand-overs, candidates and lessons to review."""

from dataclasses import replace
from typing import Any, get_args

from fastapi import APIRouter, Response

from hardwon.api.internal.unknown_results import UnknownResults
from hardwon.apps.desk import Handovers
from hardwon.records.approvals import Approval
from hardwon.records.errors import HardwonError, InputError
from hardwon.records.listings import Queue
from hardwon.records.pages import Paging
from hardwon.runtime import Approvals
from hardwon.server.dashboard import lists, playground_chat
from hardwon.server.dashboard.diffs import side_by_side
from hardwon.server.dashboard.notices import quote
from hardwon.server.dashboard.rendering import attempt, done, page
from hardwon.server.dashboard.visits import AsOverseer, AsReader, Visit
from hardwon.server.http.limits import long_job
from hardwon.server.http.refusals import refusal_of

router = APIRouter()
_SHOWN = 10
_OTHER_AGENTS = 20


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
    live = {it.name: it.text for it in visit.agent.workflows.list()} if versions else {}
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
        diffs={it.id: side_by_side(live.get(it.name, ""), it.text) for it in versions},
        trials={it.candidate: it for it in tried},
    )


@router.post("/approvals/{id}/approve")
def approve(visit: AsOverseer, id: str) -> Response:
    def act() -> Response:
        decided = Approvals(visit.agent).decide(id, approve=True, by=visit.access.key.name, **visit.view)
        then = _carry_on(visit, decided) or "It has not been carried out yet: the agent’s own program does that."
        return done(visit.request, visit.url("/inbox"), f"Approved. {then}")

    return attempt(visit, act, lambda: inbox(visit))


@router.post("/approvals/{id}/decline")
def decline(visit: AsOverseer, id: str) -> Response:
    def act() -> Response:
        if not (reason := visit.typed("reason").strip()):
            raise InputError("Say why, so that the agent can do better next time.")
        everyone, by = bool(visit.typed("for_everyone")), visit.access.key.name
        decided = Approvals(visit.agent).decide(
            id, approve=False, reason=reason, for_everyone=everyone, by=by, **visit.view
        )
        taught = [visit.agent.lessons.get(it, all_users=True) for it in decided.lessons]
        learned = "".join(f" Lesson for {'this user' if it.user else 'everyone'}: {quote(it.id)}" for it in taught)
        return done(
            visit.request,
            visit.url("/inbox"),
            f"Declined. It will not be carried out.{learned} {_carry_on(visit, decided) or ''}",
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
        )

    return attempt(visit, act, lambda: inbox(visit))


def _carry_on(visit: Visit, decided: Approval) -> str | None:
    """What became of the message, if it is one of the playground's: the server runs no other."""
    try:
        with long_job():
            reply = playground_chat.finish(visit.agent, decided)
    except HardwonError as error:
        return f"The decision stands, but its message was not finished. {refusal_of(error).message}"
    return f"The agent replied: {quote(decided.episode)}" if reply else None
