"""Bring the records linked to a memory in line with what it says now."""

import hashlib
from collections.abc import Iterable
from dataclasses import replace

from sqlalchemy import Connection

from hardwon.agent_env import AgentEnv
from hardwon.lessons import from_memory
from hardwon.lessons.revision import revising
from hardwon.memories.linked import as_episode, as_workflow
from hardwon.memories.linked.dialects import AsEpisode, AsLesson, AsWorkflow, Meaning, meanings
from hardwon.records.memories import LINKED, Memory
from hardwon.store.tables import memories, memory_links
from hardwon.store.tables.memory_links import Dialect, Link

_WITHDRAW = {"lesson": from_memory.withdraw, "workflow": as_workflow.withdraw, "episode": as_episode.withdraw}


def follow(env: AgentEnv, memory: Memory, dialect: Dialect | None = None) -> Memory:
    """Call after writing a memory. With no dialect, only one that has links already is looked at.

    Each step gives way if the memory has changed again, since that writer follows it too.
    """
    scope = env.scope(memory.user)
    with env.database.read() as connection:
        links = memory_links.of_memories(connection, scope, [memory.id])
    dialect = links[0].dialect if links else dialect
    if dialect is None:
        return memory
    wanted = {_digest(meaning): meaning for meaning in meanings(memory, dialect)}
    if not wanted and not links:
        return memory
    with env.database.write() as connection:
        if (stored := _unchanged(connection, env, memory)) is None:
            return memory
        links = memory_links.of_memories(connection, scope, [memory.id])
        _withdraw(connection, env, [link for link in links if link.digest not in wanted])
        memory = _marked(connection, env, stored, wanted.values())
    kept = {link.digest for link in links}
    for digest in (digest for digest in wanted if digest not in kept):
        link = Link(
            memory=memory.id,
            digest=digest,
            user=memory.user,
            dialect=dialect,
            kind=wanted[digest].kind,
            record=None,
            label=None,
            trusted=env.trusted,
        )
        _link(env, memory, wanted[digest], link)
    return memory


def withdraw(connection: Connection, env: AgentEnv, ids: Iterable[str]) -> None:
    """Call in the transaction that deletes these memories."""
    _withdraw(connection, env, memory_links.of_memories(connection, env.scope(), ids))


def _withdraw(connection: Connection, env: AgentEnv, links: list[Link]) -> None:
    for link in links:
        memory_links.delete(connection, env.scope(), link)
        if link.record is not None:
            _WITHDRAW[link.kind](connection, env, link, link.record)


def _link(env: AgentEnv, memory: Memory, meaning: Meaning, link: Link) -> None:
    drafts = (
        [from_memory.draft(env, memory, meaning.text, meaning.origin, meaning.until)]
        if isinstance(meaning, AsLesson)
        else []
    )
    with revising(env, memory.user, drafts) as revision:
        connection = revision.connection
        made = {other.digest for other in memory_links.of_memories(connection, env.scope(), [memory.id])}
        if link.digest in made or not _unchanged(connection, env, memory):
            return
        if isinstance(meaning, AsLesson):
            from_memory.make(revision, drafts[0], link)
        elif isinstance(meaning, AsWorkflow):
            as_workflow.make(connection, env, meaning, link)
        else:
            as_episode.make(connection, env, meaning, link)


def _marked(connection: Connection, env: AgentEnv, memory: Memory, wanted: Iterable[Meaning]) -> Memory:
    # An episode with no verdict is never served as an example, so its memory still has to be.
    served = any(not isinstance(meaning, AsEpisode) or meaning.is_judged for meaning in wanted)
    metadata = {key: value for key, value in memory.metadata.items() if key != LINKED}
    marked = replace(memory, metadata=metadata | ({LINKED: True} if served else {}))
    if marked != memory:
        memories.update(connection, env.scope(), marked, new_text=False, embedding=None)
    return marked


def _unchanged(connection: Connection, env: AgentEnv, memory: Memory) -> Memory | None:
    stored = memories.with_embeddings(connection, env.scope(), [memory.id])
    return next((found for found, _ in stored if found.updated_at == memory.updated_at), None)


def _digest(meaning: Meaning) -> str:
    return hashlib.blake2b(repr(meaning).encode(), digest_size=16).hexdigest()
