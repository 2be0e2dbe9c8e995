"""Add, change and search memories."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import replace
from datetime import datetime
from heapq import nlargest
from itertools import product
from typing import Any

from sqlalchemy import Connection

from hardwon.learning import indexes, mirrors
from hardwon.learning.space import Space
from hardwon.recall import ranking
from hardwon.recall.embedding import pack
from hardwon.recall.filters import Filter
from hardwon.records import inputs
from hardwon.records.errors import ConflictError, InputError, NotFoundError
from hardwon.records.identity import Scope, new_id, now
from hardwon.records.memories import Hit, Memory
from hardwon.store import agents, dakera, memories
from hardwon.store.mirrors import Dialect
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
        # Only the mirrors may set their mark: a copy of it would hide a memory from briefings.
        metadata={key: value for key, value in inputs.metadata(metadata).items() if key != mirrors.MARK},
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
        _delete(connection, space, scope, [memory.id])
        memories.insert(connection, scope, [(memory, embedding)], agents.tick(connection, scope, "memories"))
    return memory


def put_all(space: Space, user: str | None, new: Sequence[Memory]) -> None:
    """Store all or none of one user's memories, each in place of the user's own with its id."""
    scope, ids = space.scope(user), [memory.id for memory in new]
    embeddings = _embed(space, [memory.text for memory in new])
    with space.database.write() as connection:
        agents.admit_embedder(connection, scope, embeddings[0])
        taken = memories.owners(connection, scope, ids)
        if foreign := [id for id, owner in taken.items() if owner != user]:
            raise ConflictError(f"The id {foreign[0]!r} is taken. Choose another.")
        if taken:
            _delete(connection, space, scope, list(taken))
        revision = agents.tick(connection, scope, "memories")
        memories.insert(connection, scope, list(zip(new, embeddings, strict=True)), revision)


def adopt(arrivals: Sequence[tuple[Space, Sequence[Memory]]]) -> int:
    """Store, for several agents at once, the memories whose ids are not yet taken. Returns how many."""
    embedded = []
    for space, new in arrivals:
        with space.database.read() as connection:
            taken = memories.owners(connection, space.scope(), [memory.id for memory in new])
        if fresh := [memory for memory in new if memory.id not in taken]:
            embedded.append((space, list(zip(fresh, _embed(space, [it.text for it in fresh]), strict=True))))
    if not embedded:
        return 0
    added = 0
    with embedded[0][0].database.write() as connection:
        for space, pairs in embedded:
            scope = space.scope()
            revision = agents.tick(connection, scope, "memories")
            agents.admit_embedder(connection, scope, pairs[0][1])
            taken = memories.owners(connection, scope, [memory.id for memory, _ in pairs])
            memories.insert(connection, scope, [pair for pair in pairs if pair[0].id not in taken], revision)
            added += len(pairs) - len(taken)
    return added


def get(space: Space, scope: Scope, id: str) -> Memory:
    with space.database.read() as connection:
        return _only(memories.get_many(connection, scope, [inputs.name(id, "id")]), id)


def update(
    space: Space,
    scope: Scope,
    id: str,
    changed: Mapping[str, Any],
    *,
    merge: Callable[[Mapping[str, Any]], Mapping[str, Any]] | None = None,
    dialect: Dialect | None = None,
) -> Memory:
    """Take new values by the names of `new_memory`'s arguments. `merge` makes new metadata out of the stored."""
    if not changed and merge is None:
        raise InputError("Nothing to update: give a text, metadata, tags, an importance or a time.")
    scope.require_own(get(space, scope, id).user, f"The memory {id}")
    checked = new_memory(**{"text": "unchanged", **changed})
    (embedding,) = _embed(space, [checked.text]) if "text" in changed else [None]
    with space.database.write() as connection:
        agents.admit_embedder(connection, scope, embedding)
        memory = _only(memories.get_many(connection, scope, [id]), id)
        memory = replace(memory, updated_at=now(), **{name: getattr(checked, name) for name in changed})
        if merge:
            memory = replace(memory, metadata=inputs.metadata(merge(memory.metadata)))
        memories.update(connection, scope, memory, new_text="text" in changed, embedding=embedding)
    return mirrors.follow(space, memory, dialect)


def delete(space: Space, scope: Scope, ids: Sequence[str]) -> int:
    with space.database.write() as connection:
        return _delete(connection, space, scope, ids)


def delete_matching(space: Space, scope: Scope, keep: Filter) -> int:
    """The scope's very own, with the expired ones, which no other call reaches."""
    pages = space.paged(lambda connection, after: memories.page(connection, scope, after=after, expired_too=True))
    return delete(space, scope, [memory.id for memory in pages if memory.user == scope.user and keep.accepts(memory)])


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


def rank(
    space: Space, scope: Scope, query: str, any_of: Sequence[Filter], *, limit: int, own_only: bool = False
) -> list[tuple[Memory, float]]:
    """Those that pass any of the filters, best first, however little they have to do with the query."""
    vector = space.embed(inputs.text(query, "query"))
    with indexes.current(space, indexes.MEMORIES, scope.user, space.state(vector)) as found:
        found = found[-1:] if own_only else found
        hits = (hit for keep in any_of for hit in ranking.search(found, query, vector, limit=limit, keep=keep))
        ranked: dict[str, tuple[Memory, float]] = {hit.id: (hit, hit.score) for hit in hits}
        # A search leaves out what shares no word with the query when there is no embedder.
        for index, keep in product(found, any_of) if len(ranked) < limit else ():
            for row in (index.living(now()) & index.accepted_by(keep)).nonzero()[0].tolist():
                ranked.setdefault(index.memories[row].id, (index.memories[row], 0.0))
    return nlargest(limit, ranked.values(), key=lambda pair: (pair[1], pair[0].importance, pair[0].at, pair[0].id))


def _delete(connection: Connection, space: Space, scope: Scope, ids: Sequence[str]) -> int:
    """With what follows them."""
    deleted = memories.delete(connection, scope, ids)
    if deleted:
        gone = set(ids).difference(memories.owners(connection, scope, ids))
        mirrors.withdraw(connection, space, gone)
        dakera.delete_votes(connection, scope, gone)
    return deleted


def _embed(space: Space, texts: Sequence[str]) -> list[Embedding | None]:
    if space.encoder is None:
        return [None] * len(texts)
    return [pack(space.encoder, vectors) for vectors in space.encoder.encode_passages(texts)]


def _only(found: Sequence[Memory], id: str) -> Memory:
    if not found:
        raise NotFoundError(f"There is no memory {id!r} for this agent and user.")
    return found[0]
