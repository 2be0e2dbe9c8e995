"""Find memories by meaning, or by a filter alone."""

from datetime import datetime
from typing import Annotated, Any, get_args

from fastapi import APIRouter
from fastapi.routing import APIRoute
from pydantic import Field
from starlette.requests import HTTPConnection
from starlette.routing import Match
from starlette.types import Scope

from hardwon.api.internal.access import Access
from hardwon.api.internal.dakera import Place
from hardwon.records import inputs
from hardwon.records.errors import InputError
from hardwon.records.limits import MAX_TAGS
from hardwon.records.memories import Memory
from hardwon.server.http.limits import MAX_BATCH
from hardwon.server.vendors.dakera import wire
from hardwon.server.vendors.dakera.wire import Importance, Json, MemoryType, OfAgent
from hardwon.server.vendors.shared import Body, Reading, Writing, dialect_of


class _UnlessPapr(APIRoute):
    """Papr has a route with the same path as one of these."""

    def matches(self, scope: Scope) -> tuple[Match, Scope]:
        return super().matches(scope) if dialect_of(HTTPConnection(scope)) == "dakera" else (Match.NONE, {})


router = APIRouter(route_class=_UnlessPapr)


class _Narrowing(Body):
    tags: Annotated[list[str], Field(max_length=MAX_TAGS)] = Field(default_factory=list)
    min_importance: Importance | None = None
    memory_type: MemoryType | None = None
    session_id: str | None = None

    def filters(self) -> dict[str, Any]:
        where: dict[str, Any] = {wire.TYPE_KEY: self.memory_type} if self.memory_type else {}
        if self.memory_type == "episodic":
            # A memory that was written some other way has no type, and counts as episodic.
            where = {"not": {wire.TYPE_KEY: {"in": [name for name in get_args(MemoryType) if name != "episodic"]}}}
        session = inputs.optional_name(self.session_id, "session_id")
        return {"where": where, "session": session, "min_importance": self.min_importance}


class Question(_Narrowing, OfAgent):
    query: str
    top_k: Annotated[int, Field(ge=0, le=MAX_BATCH)] | None = None
    since: str | None = None
    until: str | None = None


class BatchFilter(_Narrowing):
    max_importance: Importance | None = None
    created_after: int | None = None
    created_before: int | None = None

    def accepts(self, memory: Memory) -> bool:
        created = wire.seconds(memory.created_at)
        return (
            (self.max_importance is None or memory.importance <= self.max_importance)
            and (self.created_after is None or created >= self.created_after)
            and (self.created_before is None or created <= self.created_before)
        )


class Batch(OfAgent):
    filter: BatchFilter = BatchFilter()
    limit: Annotated[int, Field(ge=0, le=wire.MAX_LISTED)] = 100


@router.post("/memory/recall")
def dakera_recall(access: Reading, body: Question) -> Json:
    return _answer(access, body, default_top_k=5)


@router.post("/memory/search")
def dakera_search(access: Reading, body: Question) -> Json:
    return _answer(access, body, default_top_k=10)


@router.post("/memories/recall/batch")
def dakera_recall_batch(access: Reading, body: Batch) -> Json:
    total, found = _matching(Place(access, body.agent_id), body.filter)
    found.sort(key=lambda memory: (memory.created_at, memory.id), reverse=True)
    return {
        "memories": [wire.shown(memory, body.agent_id) for memory in found[: body.limit]],
        "total": total,
        "filtered": len(found),
        "truncated": len(found) > body.limit,
    }


@router.delete("/memories/forget/batch")
def dakera_forget_batch(access: Writing, body: Batch) -> Json:
    place = Place(access, body.agent_id)
    if not body.filter.model_dump(exclude_defaults=True):
        raise InputError("filter: it is empty, and would forget everything. Give at least one condition.")
    if place.scope.user is None and not (body.filter.tags or body.filter.session_id):
        # Bounds on time or importance alone can take in everything.
        access.require_all_users()
    return {"deleted_count": place.forget(_matching(place, body.filter)[1])}


def _answer(access: Access, asked: Question, *, default_top_k: int) -> Json:
    place = Place(access, asked.agent_id)
    since, until = _moment(asked.since, "since"), _moment(asked.until, "until")
    # Times are told in whole seconds, so the bound takes in all of its second.
    until = until and until.replace(microsecond=999_999)
    limit = default_top_k if asked.top_k is None else asked.top_k
    ranked = place.rank(asked.query, asked.tags, limit, since=since, until=until, **asked.filters())
    place.note_activity([asked.session_id])
    return {"memories": [{"memory": wire.shown(memory, asked.agent_id), "score": score} for memory, score in ranked]}


def _matching(place: Place, wanted: BatchFilter) -> tuple[int, list[Memory]]:
    return place.matching(wanted.accepts, tags=wanted.tags, **wanted.filters())


def _moment(text: str | None, field: str) -> datetime | None:
    try:
        return None if text is None else inputs.moment(datetime.fromisoformat(text), field)
    except ValueError:
        raise InputError(f"{field} must be an ISO 8601 time, such as 2025-01-31T14:30:00Z.") from None
