"""Routes for memories."""

from typing import Annotated, Any

from fastapi import Query
from pydantic import Field, Json

from hardwon.records.memories import Hit, Memory
from hardwon.records.pages import Page
from hardwon.server.http.limits import MAX_BATCH
from hardwon.server.rest.routing import routes
from hardwon.server.rest.shared import After, AllUsers, AsAgent, AsReader, Body, Limit, Moment, first_page

router = routes("memories", "/memories")


class MemoryChanges(Body):
    text: str | None = None
    metadata: dict[str, Any] | None = None
    tags: list[str] | None = None
    importance: float | None = None
    at: Moment | None = None
    expires_at: Moment | None = None


class NewMemory(Body):
    text: str
    user: str | None = Field(None, description="In place of the `user` parameter.")
    session: str | None = None
    metadata: dict[str, Any] | None = None
    tags: list[str] = Field(default_factory=list)
    importance: float = 0.5
    at: Moment | None = None
    expires_at: Moment | None = None


class NewMemories(Body):
    items: list[NewMemory] = Field(max_length=MAX_BATCH)


class MemoryFilter(Body):
    where: dict[str, Any] | None = None
    session: str | None = None
    tags: list[str] = Field(default_factory=list)


class Search(MemoryFilter):
    query: str
    limit: int = Field(10, le=MAX_BATCH)
    since: Moment | None = None
    until: Moment | None = None
    min_importance: float | None = None
    min_score: float = 0.0
    rerank: bool = False


class Deleted(Body):
    deleted: int


def _owned(caller: AsAgent, memory: NewMemory) -> dict[str, Any]:
    return memory.given() | {"user": caller.access.user(caller.user if memory.user is None else memory.user)}


@router.post("")
def add_memory(caller: AsAgent, body: NewMemory) -> Memory:
    return caller.agent.memories.add(**_owned(caller, body))


@router.post("/batch")
def add_memories(caller: AsAgent, body: NewMemories) -> list[Memory]:
    """All are stored or none."""
    return caller.agent.memories.add_many([_owned(caller, item) for item in body.items])


@router.post("/search")
def search_memories(caller: AsReader, body: Search) -> list[Hit]:
    return caller.agent.memories.search(user=caller.user, **body.given())


@router.post("/delete")
def delete_memories(caller: AsAgent, body: MemoryFilter) -> Deleted:
    """A user's own that match or, with a filter and no user, the agent-wide ones that do."""
    return Deleted(deleted=caller.agent.memories.delete_all(user=caller.user, **body.given()))


@router.get("")
def list_memories(
    caller: AsReader,
    where: Annotated[Json[Any], Query(description="A filter, as JSON.")] = None,
    session: str | None = None,
    tags: Annotated[list[str] | None, Query()] = None,
    since: Moment | None = None,
    until: Moment | None = None,
    min_importance: float | None = None,
    all_users: AllUsers = False,
    after: After = None,
    limit: Limit = 100,
) -> Page[Memory]:
    found = caller.agent.memories.list(
        where=where,
        session=session,
        tags=tags or (),
        since=since,
        until=until,
        min_importance=min_importance,
        after=after,
        **caller.view(all_users),
    )
    return first_page(found, limit)


@router.get("/{id}")
def get_memory(caller: AsReader, id: str, all_users: AllUsers = False) -> Memory:
    return caller.agent.memories.get(id, **caller.view(all_users))


@router.patch("/{id}")
def update_memory(caller: AsAgent, id: str, body: MemoryChanges) -> Memory:
    return caller.agent.memories.update(id, user=caller.user, **body.given())


@router.delete("/{id}", status_code=204)
def delete_memory(caller: AsAgent, id: str) -> None:
    caller.agent.memories.delete(id, user=caller.user)
