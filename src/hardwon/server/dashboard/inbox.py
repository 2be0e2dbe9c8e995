"""What waits for a person: approvals, hand-overs, candidates and lessons to review."""

from typing import Any, get_args

from fastapi import APIRouter, Response

from hardwon.apps.desk import Handovers
from hardwon.records.errors import InputError
from hardwon.runtime import Approvals
from hardwon.server.dashboard import lists
from hardwon.server.dashboard.diffs import side_by_side
from hardwon.server.dashboard.rendering import attempt, done, page
from hardwon.server.dashboard.visits import AsOverseer, AsReader, Visit
from hardwon.store import episodes, lessons
from hardwon.store.listings import queues
from hardwon.store.listings.queues import Queue
from hardwon.store.listings.stretches import Paging

router = APIRouter()
COUNTED_UP_TO = 100
_SHOWN = 10


def _queues(visit: Visit) -> list[Queue]:
    return [it for it in get_args(Queue) if it != "handovers" or visit.access.sees_all_users]


def waiting_count(visit: Visit) -> int:
    """How many things wait. Each queue is counted up to `COUNTED_UP_TO`."""
    with visit.reading() as connection:
        counts = queues.counts(connection, visit.scope, _queues(visit), COUNTED_UP_TO)
    return sum(counts.values()) + len(visit.agent.workflows.pending())


@router.get("/inbox/count")
def count(visit: AsReader) -> Response:
    return page(visit, "inbox_count.html", count=waiting_count(visit))


@router.get("/inbox")
def inbox(visit: AsReader) -> Response:
    only, scope = lists.choice(visit, "only", _queues(visit)), visit.scope
    shown, paging = [only] if only else _queues(visit), Paging(visit.asked("after") if only else None, _SHOWN)
    with visit.reading() as connection:
        found = {queue: queues.waiting(connection, scope, queue, paging) for queue in shown}
        counts = queues.counts(connection, scope, shown, COUNTED_UP_TO)
        items: dict[str, list[Any]] = {queue: found[queue].items if queue in found else [] for queue in get_args(Queue)}
        asking = episodes.get_many(connection, scope, [it.episode for it in items["approvals"]])
        rivals = lessons.get_many(connection, scope, {id for it in items["reviews"] for id in it.may_conflict_with})
        unfinished = [] if only else queues.unfinished(connection, scope, _SHOWN)
    versions = [] if only else visit.agent.workflows.pending()
    live = {it.name: it.text for it in visit.agent.workflows.list()} if versions else {}
    tried = (
        visit.agent.trials.list(**visit.view)
        if visit.access.sees_all_users and (versions or items["candidates"])
        else []
    )
    return page(
        visit,
        "inbox_queues.html" if "hx-request" in visit.request.headers else "inbox.html",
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
        Approvals(visit.agent).decide(id, approve=True, by=visit.access.key.name, **visit.view)
        return done(visit.url("/inbox"), "Approved. It has not been carried out yet: the agent’s program does that.")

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
        return done(visit.url("/inbox"), f"Declined. It will not be carried out.{learned}")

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
