"""Start, keep alive, end and list sessions. One that has been idle too long reads as ended, with no write."""

from collections.abc import Iterable, Sequence
from dataclasses import replace
from datetime import datetime, timedelta
from itertools import groupby
from typing import Annotated, Any

from fastapi import APIRouter
from pydantic import Field
from sqlalchemy import Connection

from hardwon.records import inputs
from hardwon.records.identity import new_id, now
from hardwon.server.http.access import Access
from hardwon.server.vendors.dakera import wire
from hardwon.server.vendors.dakera.wire import AgentId, Json, Limit, Missing, OfAgent, Offset, Place
from hardwon.server.vendors.shared import Body, Reading, Writing
from hardwon.store.tables import dakera
from hardwon.store.tables.dakera import Session

router = APIRouter()
_IDLE_SECONDS = 4 * 3_600
_LONGEST_IDLE_SECONDS = 30 * 86_400


class Start(OfAgent):
    metadata: dict[str, Any] | None = None
    idle_timeout_secs: Annotated[int, Field(ge=0, le=_LONGEST_IDLE_SECONDS)] | None = None


class End(Body):
    summary: str | None = None


@router.post("/sessions/start")
def dakera_start_session(access: Writing, body: Start) -> Json:
    place, started = wire.place(access, body.agent_id), now()
    session = Session(
        agent=body.agent_id,
        id=new_id("ses"),
        user=place.scope.user,
        metadata=inputs.metadata(body.metadata),
        idle_timeout=body.idle_timeout_secs,
        started_at=started,
        touched_at=started,
    )
    with place.env.database.write() as connection:
        dakera.save_session(connection, access.key.tenant, session)
    return {"session": _shown(session, 0)}


@router.post("/sessions/{id}/end")
def dakera_end_session(access: Writing, id: str, body: End | None = None) -> Json:
    summary = None if body is None or body.summary is None else inputs.spoken(body.summary, "summary", allow_empty=True)
    with access.hardwon._database.write() as connection:
        session = find(connection, access, id)
        if _ended_at(session) is None:
            session = replace(session, summary=summary, ended_at=now())
            dakera.save_session(connection, access.key.tenant, session)
        (shown,) = _counted(connection, access, [session])
    return {"session": shown, "memory_count": shown["memory_count"]}


@router.post("/sessions/{id}/touch")
def dakera_touch_session(access: Writing, id: str) -> Json:
    with access.hardwon._database.write(durable=False) as connection:
        session = _touched(connection, access.key.tenant, find(connection, access, id))
        (shown,) = _counted(connection, access, [session])
    if shown["ended_at"] is not None:
        return {"session": shown, "session_state": "ended"}
    deadline = _deadline(session)
    return {"session": shown, "session_state": "active", "idle_deadline_at": deadline and wire.seconds(deadline)}


@router.get("/sessions/{id}")
def dakera_get_session(access: Reading, id: str) -> Json:
    with access.hardwon._database.read() as connection:
        return _counted(connection, access, [find(connection, access, id)])[0]


@router.get("/sessions")
def dakera_list_sessions(
    access: Reading, agent_id: AgentId | None = None, active_only: bool = False, limit: Limit = 50, offset: Offset = 0
) -> list[Json]:
    agent = access.key.agent if agent_id is None else wire.place(access, agent_id).scope.agent
    with access.hardwon._database.read() as connection:
        found = dakera.find_sessions(connection, access.key.tenant, access.user(None), agent=agent)
        found = [session for session in found if not active_only or _ended_at(session) is None]
        return _counted(connection, access, found[offset : offset + limit])


def find(connection: Connection, access: Access, id: str) -> Session:
    key = access.key
    for session in dakera.find_sessions(connection, key.tenant, key.user, agent=key.agent, id=inputs.name(id, "id")):
        return session
    raise Missing("session", id)


def note_activity(place: Place, ids: Iterable[str | None]) -> None:
    """An id need not be of a session that was started here."""
    scope = place.scope
    if named := {id for id in ids if id is not None}:
        with place.env.database.write(durable=False) as connection:
            for id in named:
                for session in dakera.find_sessions(connection, scope.tenant, scope.user, agent=scope.agent, id=id):
                    _touched(connection, scope.tenant, session)


def _touched(connection: Connection, tenant: str, session: Session) -> Session:
    if _ended_at(session) is None:
        session = replace(session, touched_at=now())
        dakera.save_session(connection, tenant, session)
    return session


def _deadline(session: Session) -> datetime | None:
    timeout = _IDLE_SECONDS if session.idle_timeout is None else session.idle_timeout
    return session.touched_at + timedelta(seconds=timeout) if timeout else None


def _ended_at(session: Session) -> datetime | None:
    deadline = _deadline(session)
    return session.ended_at or (deadline if deadline and deadline <= now() else None)


def _counted(connection: Connection, access: Access, sessions: Sequence[Session]) -> list[Json]:
    counts: dict[str, int] = {}
    for agent, own in groupby(sorted(sessions, key=lambda it: it.agent), key=lambda it: it.agent):
        counts |= dakera.count_in_sessions(connection, wire.place(access, agent).scope, [it.id for it in own])
    return [_shown(session, counts.get(session.id, 0)) for session in sessions]


def _shown(session: Session, memory_count: int) -> Json:
    ended_at = _ended_at(session)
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
