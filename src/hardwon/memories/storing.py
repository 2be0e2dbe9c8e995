"""Add, change and list memories."""

from collections import defaultdict
from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from dataclasses import replace
from datetime import datetime
from typing import Any

from sqlalchemy import Connection

from hardwon.agent_env import AgentEnv
from hardwon.embedding.packing import pack, unpack
from hardwon.records import inputs
from hardwon.records.errors import ConflictError, InputError, NotFoundError
from hardwon.records.filters import Filter
from hardwon.records.identity import Scope, new_id, now
from hardwon.records.memories import FACT, LINKED, Embedding, Memory
from hardwon.search.postings import has_speaker
from hardwon.search.search_rows import RECIPE, make_search_rows
from hardwon.store.tables import agents, dakera, memories, search_rows
from hardwon.store.tables.memory_links import Dialect
from hardwon.store.tables.search_rows import Format, SearchRows


def new_memory(
    text: str,
    *,
    user: str | None = None,
    session: str | None = None,
    metadata: Mapping[str, Any] | None = None,
    tags: Sequence[str] = (),
    importance: float | None = None,
    at: datetime | None = None,
    expires_at: datetime | None = None,
) -> Memory:
    created = now()
    return Memory(
        id=new_id("mem"),
        text=inputs.text(text, "text"),
        user=inputs.optional_name(user, "user"),
        session=inputs.optional_name(session, "session"),
        # Only hardwon may set its marks: a copy of one would change how the memory is served.
        metadata={key: value for key, value in inputs.metadata(metadata).items() if key not in (LINKED, FACT)},
        tags=inputs.names(tags, "tags"),
        importance=0.5 if importance is None else inputs.number(importance, "importance", high=1),
        at=inputs.optional_moment(at, "at") or created,
        expires_at=inputs.optional_moment(expires_at, "expires_at"),
        created_at=created,
        updated_at=created,
    )


def add(
    env: AgentEnv, new: Sequence[Memory], *, merge: bool = True, given: Sequence[Collection[str]] = ()
) -> list[Memory]:
    """Store all or none. With `merge`, a stored twin stands in for a memory, and takes the fields `given` for it."""
    if not new:
        return []
    scope, given = env.scope(), given or [()] * len(new)
    embeddings = embed(env, [memory.text for memory in new])
    made = _search_rows(new, embeddings)
    with env.database.write() as connection:
        revision = agents.tick(connection, scope, "memories")
        agents.admit_embedder(connection, scope, embeddings[0])
        stored = _twins(new, given, memories.twins(connection, scope, new)) if merge else new
        fresh = [place for place, (memory, it) in enumerate(zip(new, stored, strict=True)) if it is memory]
        insert_in(connection, scope, [(new[place], embeddings[place]) for place in fresh], revision, made.only(fresh))
        results = []
        latest: dict[str, Memory] = {}
        for memory, twin, names in zip(new, stored, given, strict=True):
            if twin is not memory:
                twin = latest.get(twin.id, twin)
                if (changed := replace(twin, **{name: getattr(memory, name) for name in names})) != twin:
                    twin = latest[twin.id] = replace(changed, updated_at=now())
                    _rewrite(connection, scope, twin)
            results.append(memory if twin is memory else replace(twin, duplicate=True))
    return results


def _twins(new: Sequence[Memory], given: Sequence[Collection[str]], stored: Sequence[Memory]) -> list[Memory]:
    """For each, the memory that stands in for it, or itself. In a conversation, "Ben: yes" can be said many times."""
    known = defaultdict(list)
    for memory in stored:
        known[memories.fingerprint(memory)].append(memory)
    found = []
    for memory, names in zip(new, given, strict=True):
        same = known[memories.fingerprint(memory)]
        if memory.session and has_speaker(memory.text):
            twin = next((it for it in same if "at" not in names or it.at == memory.at), None)
            found.append(same.pop(same.index(twin)) if twin else memory)
        else:
            same += [] if same else [memory]
            found.append(same[0])
    return found


def put(env: AgentEnv, memory: Memory, scope: Scope) -> Memory:
    """Store a memory under an id of the caller's choosing, in place of any that the scope has there."""
    (embedding,) = embed(env, [memory.text])
    with env.database.write() as connection:
        agents.admit_embedder(connection, scope, embedding)
        for old in memories.get_many(connection, scope, [memory.id]):
            memory = replace(memory, created_at=old.created_at)
        delete_in(connection, env, scope, [memory.id])
        insert_in(connection, scope, [(memory, embedding)], agents.tick(connection, scope, "memories"))
    return memory


def put_all(env: AgentEnv, user: str | None, new: Sequence[Memory]) -> None:
    """Store all or none of one user's memories, each in place of the user's own with its id."""
    scope, ids = env.scope(user), [memory.id for memory in new]
    embeddings = embed(env, [memory.text for memory in new])
    with env.database.write() as connection:
        agents.admit_embedder(connection, scope, embeddings[0])
        taken = memories.owners(connection, scope, ids)
        if foreign := [id for id, owner in taken.items() if owner != user]:
            raise ConflictError(f"The id {foreign[0]!r} is taken. Choose another.")
        if taken:
            delete_in(connection, env, scope, list(taken))
        revision = agents.tick(connection, scope, "memories")
        insert_in(connection, scope, list(zip(new, embeddings, strict=True)), revision)


def adopt(arrivals: Sequence[tuple[AgentEnv, Sequence[Memory]]]) -> int:
    """Store, for several agents at once, the memories whose ids are not yet taken. Returns how many."""
    embedded = []
    for env, new in arrivals:
        with env.database.read() as connection:
            taken = memories.owners(connection, env.scope(), [memory.id for memory in new])
        if fresh := [memory for memory in new if memory.id not in taken]:
            embedded.append((env, list(zip(fresh, embed(env, [it.text for it in fresh]), strict=True))))
    if not embedded:
        return 0
    added = 0
    first = embedded[0][0]
    with first.database.within(first.tenant).write() as connection:
        for env, pairs in embedded:
            scope = env.scope()
            revision = agents.tick(connection, scope, "memories")
            agents.admit_embedder(connection, scope, pairs[0][1])
            taken = memories.owners(connection, scope, [memory.id for memory, _ in pairs])
            insert_in(connection, scope, [pair for pair in pairs if pair[0].id not in taken], revision)
            added += len(pairs) - len(taken)
    return added


def get(env: AgentEnv, scope: Scope, id: str) -> Memory:
    with env.database.read() as connection:
        return _only(memories.get_many(connection, scope, [inputs.name(id, "id")]), id)


def update(
    env: AgentEnv,
    scope: Scope,
    id: str,
    changed: Mapping[str, Any],
    *,
    merge: Callable[[Mapping[str, Any]], Mapping[str, Any]] | None = None,
    dialect: Dialect | None = None,
) -> Memory:
    """Take new values by the names of `new_memory`'s arguments. `merge` makes new metadata out of the stored."""
    from hardwon.memories import linked

    if not changed and merge is None:
        raise InputError("Nothing to update: give a text, metadata, tags, an importance or a time.")
    scope.require_own(get(env, scope, id).user, f"The memory {id}")
    checked = new_memory(**{"text": "unchanged", **changed})
    (embedding,) = embed(env, [checked.text]) if "text" in changed else [None]
    with env.database.write() as connection:
        agents.admit_embedder(connection, scope, embedding)
        memory = _only(memories.get_many(connection, scope, [id]), id)
        memory = replace(memory, updated_at=now(), **{name: getattr(checked, name) for name in changed})
        if merge:
            memory = replace(memory, metadata=inputs.metadata(merge(memory.metadata)))
        _rewrite(connection, scope, memory, new_text="text" in changed, embedding=embedding)
    return linked.follow(env, memory, dialect)


def delete(env: AgentEnv, scope: Scope, ids: Sequence[str]) -> int:
    with env.database.write() as connection:
        return delete_in(connection, env, scope, ids)


def delete_matching(env: AgentEnv, scope: Scope, keep: Filter) -> int:
    """The scope's very own, with the expired ones, which no other call reaches."""
    pages = env.paged(lambda connection, after: memories.page(connection, scope, after=after, expired_too=True))
    return delete(env, scope, [memory.id for memory in pages if memory.user == scope.user and keep.accepts(memory)])


def listed(env: AgentEnv, scope: Scope, keep: Filter, *, after: str | None = None) -> Iterator[Memory]:
    pages = env.paged(lambda connection, after: memories.page(connection, scope, after=after), after)
    return filter(keep.accepts, pages)


def delete_in(connection: Connection, env: AgentEnv, scope: Scope, ids: Sequence[str]) -> int:
    """Inside the caller's write, and with what follows them."""
    from hardwon.memories import linked

    deleted = memories.delete(connection, scope, ids)
    if deleted:
        gone = set(ids).difference(memories.owners(connection, scope, ids))
        linked.withdraw(connection, env, gone)
        dakera.delete_votes(connection, scope, gone)
    return deleted


def insert_in(
    connection: Connection,
    scope: Scope,
    new: Sequence[tuple[Memory, Embedding | None]],
    revision: int,
    made: SearchRows | None = None,
) -> None:
    """Inside the caller's write, and with their search rows, which a caller may have `made` before taking the lock."""
    if new:
        memories.insert(connection, scope, new, revision)
        made = made or _search_rows([memory for memory, _ in new], [embedding for _, embedding in new])
        search_rows.insert(connection, scope, made, [revision] * len(new), _make(new[0][1]))


def _rewrite(
    connection: Connection, scope: Scope, memory: Memory, *, new_text: bool = False, embedding: Embedding | None = None
) -> None:
    revision = memories.update(connection, scope, memory, new_text=new_text, embedding=embedding)
    ((_, embedding),) = memories.with_embeddings(connection, scope, [memory.id])
    search_rows.insert(connection, scope, _search_rows([memory], [embedding]), [revision], _make(embedding))


def _search_rows(new: Sequence[Memory], embeddings: Sequence[Embedding | None]) -> SearchRows:
    return make_search_rows(new, [None if embedding is None else unpack(embedding) for embedding in embeddings])


def _make(embedding: Embedding | None) -> Format:
    return Format(RECIPE, None if embedding is None else embedding.embedder)


def embed(env: AgentEnv, texts: Sequence[str]) -> list[Embedding | None]:
    if env.encoder is None:
        return [None] * len(texts)
    return [pack(env.encoder, vectors) for vectors in env.encoder.encode_passages(texts)]


def _only(found: Sequence[Memory], id: str) -> Memory:
    if not found:
        raise NotFoundError(f"There is no memory {id!r} for this agent and user.")
    return found[0]
