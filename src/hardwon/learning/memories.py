"""Add, change and search memories."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from datetime import datetime
from typing import Any

from hardwon.learning import indexes
from hardwon.learning.space import Space
from hardwon.recall import ranking
from hardwon.recall.embedding import pack
from hardwon.recall.filters import Filter
from hardwon.records import inputs
from hardwon.records.errors import InputError, NotFoundError
from hardwon.records.identity import Scope, new_id, now
from hardwon.records.memories import Hit, Memory
from hardwon.store import agents, memories
from hardwon.store.rows import Embedding


def new_memory(
    text: str,
    *,
    user: str | None = None,
    session: str | None = None,
    metadata: Mapping[str, Any] | None = None,
    tags: Sequence[str] = (),
    importance: float = 0.5,
    at: datetime | None = None,
    expires_at: datetime | None = None,
) -> Memory:
    created = now()
    return Memory(
        id=new_id("mem"),
        text=inputs.text(text, "text"),
        user=inputs.optional_name(user, "user"),
        session=inputs.optional_name(session, "session"),
        metadata=inputs.metadata(metadata),
        tags=inputs.names(tags, "tags"),
        importance=inputs.number(importance, "importance", high=1),
        at=inputs.optional_moment(at, "at") or created,
        expires_at=inputs.optional_moment(expires_at, "expires_at"),
        created_at=created,
        updated_at=created,
    )


def add(space: Space, new: Sequence[Memory], *, merge: bool = True) -> list[Memory]:
    """Store all or none. With `merge`, a memory identical to a stored one gives that one back."""
    if not new:
        return []
    scope = space.scope()
    embeddings = _embed(space, [memory.text for memory in new])
    fingerprints = [memories.fingerprint(memory) for memory in new]
    with space.database.write() as connection:
        revision = agents.tick(connection, scope, "memories")
        agents.admit_embedder(connection, scope, embeddings[0])
        known = memories.by_fingerprint(connection, scope, set(fingerprints)) if merge else {}
        results, fresh = [], []
        for memory, embedding, fingerprint in zip(new, embeddings, fingerprints, strict=True):
            if merge and fingerprint in known:
                results.append(replace(known[fingerprint], duplicate=True))
            else:
                known[fingerprint] = memory
                results.append(memory)
                fresh.append((memory, embedding))
        memories.insert(connection, scope, fresh, revision)
    return results


def put(space: Space, memory: Memory) -> Memory:
    """Store a memory under an id of the caller's choosing, in place of any that its user has there."""
    scope = space.scope(memory.user)
    (embedding,) = _embed(space, [memory.text])
    with space.database.write() as connection:
        agents.admit_embedder(connection, scope, embedding)
        for old in memories.get_many(connection, scope, [memory.id]):
            memory = replace(memory, created_at=old.created_at)
        memories.delete(connection, scope, [memory.id])
        memories.insert(connection, scope, [(memory, embedding)], agents.tick(connection, scope, "memories"))
    return memory


def get(space: Space, scope: Scope, id: str) -> Memory:
    with space.database.read() as connection:
        return _only(memories.get_many(connection, scope, [inputs.name(id, "id")]), id)


def update(space: Space, scope: Scope, id: str, changed: Mapping[str, Any]) -> Memory:
    """Take new values by the names of `new_memory`'s arguments."""
    if not changed:
        raise InputError("Nothing to update: give a text, metadata, tags, an importance or a time.")
    scope.require_own(get(space, scope, id).user, f"The memory {id}")
    checked = new_memory(**{"text": "unchanged", **changed})
    (embedding,) = _embed(space, [checked.text]) if "text" in changed else [None]
    with space.database.write() as connection:
        agents.admit_embedder(connection, scope, embedding)
        memory = _only(memories.get_many(connection, scope, [id]), id)
        memory = replace(memory, updated_at=now(), **{name: getattr(checked, name) for name in changed})
        memories.update(connection, scope, memory, new_text="text" in changed, embedding=embedding)
    return memory


def delete(space: Space, scope: Scope, ids: Sequence[str]) -> int:
    with space.database.write() as connection:
        return memories.delete(connection, scope, ids)


def listed(
    space: Space, scope: Scope, keep: Filter, *, after: str | None = None, newest_first: bool = False
) -> Iterator[Memory]:
    pages = space.paged(
        lambda connection, after: memories.page(connection, scope, after=after, newest_first=newest_first), after
    )
    return filter(keep.accepts, pages)


def search(space: Space, scope: Scope, query: str, keep: Filter, *, limit: int, min_score: float) -> list[Hit]:
    if not inputs.text(query, "query", allow_empty=True).strip():
        return []
    vector = space.embed(query)
    with indexes.current(space, indexes.MEMORIES, scope.user, space.state(vector)) as found:
        return ranking.search(found, query, vector, limit=limit, keep=keep, min_score=min_score)


def _embed(space: Space, texts: Sequence[str]) -> list[Embedding | None]:
    if space.encoder is None:
        return [None] * len(texts)
    return [pack(space.encoder, vectors) for vectors in space.encoder.encode_passages(texts)]


def _only(found: Sequence[Memory], id: str) -> Memory:
    if not found:
        raise NotFoundError(f"There is no memory {id!r} for this agent and user.")
    return found[0]
