"""What waits for a person: approvals, hand-overs, candidates and lessons to review."""

from dataclasses import replace
from typing import Any, get_args

from fastapi import APIRouter, Response

from hardwon.apps.desk import Handovers
from hardwon.records.approvals import Approval
from hardwon.records.errors import HardwonError, InputError
from hardwon.runtime import Approvals
from hardwon.server.dashboard import lists, playground_chat
from hardwon.server.dashboard.diffs import side_by_side
from hardwon.server.dashboard.rendering import attempt, done, page
from hardwon.server.dashboard.visits import AsOverseer, AsReader, Visit
from hardwon.server.limits import long_job
from hardwon.server.refusals import refusal_of
from hardwon.store import episodes, lessons
from hardwon.store.listings import queues
from hardwon.store.listings.queues import Queue
from hardwon.store.listings.stretches import Paging

router = APIRouter()
COUNTED_UP_TO = 100
_SHOWN = 10
_OTHER_AGENTS = 20


def queues_of(visit: Visit) -> list[Queue]:
    return [it for it in get_args(Queue) if it != "handovers" or visit.access.sees_all_users]


def _waiting(visit: Visit) -> int:
    with visit.reading() as connection:
        counts = queues.counts(connection, visit.scope, queues_of(visit), COUNTED_UP_TO)
    return sum(counts.values()) + len(visit.agent.workflows.pending())


def _elsewhere(visit: Visit) -> dict[str, int]:
    """How many things wait in the other agents."""
    others = [name for name in visit.agents if name != visit.agent.name][:_OTHER_AGENTS]
    counts = {name: _waiting(replace(visit, agent=visit.access.agent(name, "read"))) for name in others}
    return {name: count for name, count in counts.items() if count}


@router.get("/inbox/count")
def count(visit: AsReader) -> Response:
    return page(visit, "inbox_count.html", count=_waiting(visit))


@router.get("/inbox")
def inbox(visit: AsReader) -> Response:
    only, scope = lists.choice(visit, "only", queues_of(visit)), visit.scope
    shown, paging = [only] if only else queues_of(visit), Paging(visit.asked("after") if only else None, _SHOWN)
    with visit.reading() as connection:
        found = {queue: queues.waiting(connection, scope, queue, paging) for queue in shown}
        counts = queues.counts(connection, scope, shown, COUNTED_UP_TO)
        items: dict[str, list[Any]] = {queue: found[queue].items if queue in found else [] for queue in get_args(Queue)}
        asking = episodes.get_many(connection, scope, [it.episode for it in items["approvals"]])
        rivals = lessons.get_many(connection, scope, {id for it in items["reviews"] for id in it.may_conflict_with})
        unfinished = [] if only else queues.unfinished(connection, scope, _SHOWN)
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
        unfinished=unfinished,
        versions=versions,
        diffs={it.id: side_by_side(live.get(it.name, ""), it.text) for it in versions},
        trials={it.candidate: it for it in tried},
    )


@router.post("/approvals/{id}/approve")
def approve(visit: AsOverseer, id: str) -> Response:
    def act() -> Response:
        decided = Approvals(visit.agent).decide(id, approve=True, by=visit.access.key.name, **visit.view)
        then = _carry_on(visit, decided) or "It has not been carried out yet: the agent’s own program does that."
        return done(visit.url("/inbox"), f"Approved. {then}")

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
        learned = "".join(f" Lesson for {'this user' if it.user else 'everyone'}: “{it.text}”" for it in taught)
        return done(
            visit.url("/inbox"), f"Declined. It will not be carried out.{learned} {_carry_on(visit, decided) or ''}"
        )

    return attempt(visit, act, lambda: inbox(visit))


@router.post("/handovers/{id}/answer")
def answer(visit: AsOverseer, id: str) -> Response:
    def act() -> Response:
        if not visit.typed("answer").strip():
            raise InputError("Type an answer for the customer.")
        private, by = bool(visit.typed("private")), visit.access.key.name
        closed = Handovers(visit.agent).answer(id, visit.typed("answer"), private=private, by=by, **visit.view)
        sharing = (
            "It may be suggested to others who ask the same."
            if closed.shared
            else f"It stays private. {closed.why_private}"
        )
        return done(
            visit.url("/inbox"), f"Answered. The customer gets it with the agent’s next reply to them. {sharing}"
        )

    return attempt(visit, act, lambda: inbox(visit))


def _carry_on(visit: Visit, decided: Approval) -> str | None:
    """What became of the message, if it is one of the playground's: the server runs no other."""
    try:
        with long_job():
            reply = playground_chat.finish(visit.agent, decided)
    except HardwonError as error:
        return f"The decision stands, but its message was not finished. {refusal_of(error).message}"
    return f"The agent replied: “{reply.text}”" if reply else None
