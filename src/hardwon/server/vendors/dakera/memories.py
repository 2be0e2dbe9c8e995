"""Store, read, change and forget memories."""

import time
from collections.abc import Mapping, Sequence
from dataclasses import replace
from datetime import UTC, datetime, timedelta
from typing import Annotated, Any

from fastapi import APIRouter
from pydantic import Field

from hardwon.api.internal.dakera import Place
from hardwon.api.internal.dakera_sessions import Sessions
from hardwon.records import inputs
from hardwon.records.errors import InputError
from hardwon.records.identity import now
from hardwon.records.memories import Memory
from hardwon.server.http.limits import MAX_BATCH
from hardwon.server.vendors.dakera import sessions, wire
from hardwon.server.vendors.dakera.wire import AgentId, Importance, Json, Limit, MemoryType, OfAgent, Offset
from hardwon.server.vendors.shared import Body, Reading, Writing, ours, require_size, require_theirs, theirs

router = APIRouter()
_LONGEST_SECONDS = 10**11


class Item(Body):
    content: str
    memory_type: MemoryType = "episodic"
    importance: Importance = 0.5
    tags: list[str] = Field(default_factory=list)
    metadata: dict[str, Any] = Field(default_factory=dict)
    session_id: str | None = None
    ttl_seconds: Annotated[int, Field(ge=0, le=_LONGEST_SECONDS)] | None = None
    expires_at: Annotated[int, Field(ge=0, le=_LONGEST_SECONDS)] | None = None

    def memory(self, place: Place) -> Memory:
        expiry = None if self.ttl_seconds is None else now() + timedelta(seconds=self.ttl_seconds)
        return place.new_memory(
            _content(self.content),
            session=inputs.optional_name(self.session_id, "session_id"),
            metadata=require_theirs(self.metadata) | {wire.TYPE_KEY: self.memory_type},
            tags=self.tags,
            importance=self.importance,
            expires_at=expiry if self.expires_at is None else datetime.fromtimestamp(self.expires_at, UTC),
        )


class Store(Item, OfAgent):
    pass


class BatchItem(Item):
    id: Annotated[str, Field(pattern=r"^[^/]+$")] | None = None


class StoreBatch(OfAgent):
    memories: Annotated[list[BatchItem], Field(min_length=1, max_length=MAX_BATCH)]


class Update(Body):
    content: str | None = None
    memory_type: MemoryType | None = None
    importance: Importance | None = None
    tags: list[str] | None = None
    metadata: dict[str, Any] | None = None

    def merge(self, stored: Mapping[str, Any]) -> dict[str, Any]:
        metadata = theirs(stored) if self.metadata is None else require_theirs(self.metadata)
        return metadata | ours(stored) | ({wire.TYPE_KEY: self.memory_type} if self.memory_type else {})


class Forget(OfAgent):
    memory_ids: Annotated[list[str], Field(max_length=MAX_BATCH)]


@router.post("/memory/store")
def dakera_store(access: Writing, body: Store) -> Json:
    place = Place(access, body.agent_id)
    (stored,), milliseconds = _store(place, [body.memory(place)])
    return {"memory": stored, "embedding_time_ms": milliseconds}


@router.post("/memories/store/batch")
def dakera_store_batch(access: Writing, body: StoreBatch) -> Json:
    place = Place(access, body.agent_id)
    new = [item.memory(place) for item in body.memories]
    chosen = {at: inputs.name(item.id, "id") for at, item in enumerate(body.memories) if item.id is not None}
    for at, id in zip(chosen, place.stored_ids(list(chosen.values())), strict=True):
        new[at] = replace(new[at], id=inputs.name(id, "id"))
    stored, milliseconds = _store(place, new)
    return {"stored": stored, "stored_count": len(stored), "total_embedding_time_ms": milliseconds}


@router.get("/memory/get/{id}")
def dakera_get(access: Reading, id: str, agent_id: AgentId | None = None) -> Json:
    place = wire.place_of_memory(access, agent_id, id)
    return wire.shown(place.get(id), place.scope.agent)


@router.put("/memory/update/{id}")
def dakera_update(access: Writing, id: str, body: Update, agent_id: AgentId | None = None) -> Json:
    place = wire.place_of_memory(access, agent_id, id)
    text = None if body.content is None else _content(body.content)
    given = {"text": text, "importance": body.importance, "tags": body.tags}
    changed = {name: value for name, value in given.items() if value is not None}
    return wire.shown(place.update(id, changed, body.merge), place.scope.agent)


@router.post("/memory/forget")
def dakera_forget(access: Writing, body: Forget) -> Json:
    place = Place(access, body.agent_id)
    return {"deleted_count": place.forget(place.get_many(inputs.names(body.memory_ids, "memory_ids", limit=MAX_BATCH)))}


@router.get("/agents/{agent_id}/memories")
def dakera_agent_memories(access: Reading, agent_id: AgentId, limit: Limit = 50, offset: Offset = 0) -> list[Json]:
    return _newest(Place(access, agent_id), None, limit, offset)


@router.get("/sessions/{id}/memories")
def dakera_session_memories(access: Reading, id: str, limit: Limit = 50, offset: Offset = 0) -> Json:
    session = sessions.required(Sessions(access).get(id), id)
    return {"memories": _newest(Place(access, session.agent), id, limit, offset)}


def _store(place: Place, new: Sequence[Memory]) -> tuple[list[Json], int]:
    started = time.perf_counter()
    if len({memory.id for memory in new}) < len(new):
        raise InputError("memories: two of them have the same id.")
    place.store(new)
    milliseconds = round(1_000 * (time.perf_counter() - started))
    return [wire.shown(memory, place.scope.agent) for memory in new], milliseconds


def _newest(place: Place, session: str | None, limit: int, offset: int) -> list[Json]:
    return [wire.shown(memory, place.scope.agent) for memory in place.newest(session, limit, offset)]


def _content(content: str) -> str:
    return inputs.text(require_size(content, wire.MAX_CONTENT_BYTES), "content")
