"""Start, keep alive, end and list sessions."""

from collections.abc import Sequence
from typing import Annotated, Any

from fastapi import APIRouter
from pydantic import Field

from hardwon.api.internal.access import Access
from hardwon.api.internal.dakera_sessions import Sessions
from hardwon.records import inputs
from hardwon.records.dakera import Session
from hardwon.server.vendors.dakera import wire
from hardwon.server.vendors.dakera.wire import AgentId, Json, Limit, Missing, OfAgent, Offset
from hardwon.server.vendors.shared import Body, Reading, Writing

router = APIRouter()
_LONGEST_IDLE_SECONDS = 30 * 86_400


class Start(OfAgent):
    metadata: dict[str, Any] | None = None
    idle_timeout_secs: Annotated[int, Field(ge=0, le=_LONGEST_IDLE_SECONDS)] | None = None


class End(Body):
    summary: str | None = None


@router.post("/sessions/start")
def dakera_start_session(access: Writing, body: Start) -> Json:
    return {"session": _shown(Sessions(access).start(body.agent_id, body.metadata, body.idle_timeout_secs), 0)}


@router.post("/sessions/{id}/end")
def dakera_end_session(access: Writing, id: str, body: End | None = None) -> Json:
    summary = None if body is None or body.summary is None else inputs.spoken(body.summary, "summary", allow_empty=True)
    (shown,) = _counted(access, [required(Sessions(access).end(id, summary), id)])
    return {"session": shown, "memory_count": shown["memory_count"]}


@router.post("/sessions/{id}/touch")
def dakera_touch_session(access: Writing, id: str) -> Json:
    session = required(Sessions(access).touch(id), id)
    (shown,) = _counted(access, [session])
    if shown["ended_at"] is not None:
        return {"session": shown, "session_state": "ended"}
    deadline = session.deadline
    return {"session": shown, "session_state": "active", "idle_deadline_at": deadline and wire.seconds(deadline)}


@router.get("/sessions/{id}")
def dakera_get_session(access: Reading, id: str) -> Json:
    return _counted(access, [required(Sessions(access).get(id), id)])[0]


@router.get("/sessions")
def dakera_list_sessions(
    access: Reading, agent_id: AgentId | None = None, active_only: bool = False, limit: Limit = 50, offset: Offset = 0
) -> list[Json]:
    found = [it for it in Sessions(access).find(agent_id) if not active_only or it.over_since is None]
    return _counted(access, found[offset : offset + limit])


def required(session: Session | None, id: str) -> Session:
    if session is None:
        raise Missing("session", id)
    return session


def _counted(access: Access, sessions: Sequence[Session]) -> list[Json]:
    counts = Sessions(access).count_memories(sessions)
    return [_shown(session, counts.get(session.id, 0)) for session in sessions]


def _shown(session: Session, memory_count: int) -> Json:
    ended_at = session.over_since
    return {
        "id": session.id,
        "agent_id": session.agent,
        "started_at": wire.seconds(session.started_at),
        "ended_at": ended_at and wire.seconds(ended_at),
        "summary": session.summary,
        "metadata": session.metadata,
        "memory_count": memory_count,
        "last_activity_at": wire.seconds(session.touched_at),
        "ended_reason": "client" if session.ended_at else "idle" if ended_at else None,
    } | ({} if session.idle_timeout is None else {"idle_timeout_secs": session.idle_timeout})
