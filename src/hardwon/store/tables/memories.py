"""Read and write memories."""

import hashlib
import json
from collections.abc import Iterable, Sequence
from dataclasses import fields
from typing import Any
from unicodedata import normalize

from sqlalchemy import ColumnElement, Connection, Row, bindparam, or_, select

from hardwon.records.identity import Scope, now
from hardwon.records.memories import Embedding, Memory
from hardwon.store.schema.core import memories
from hardwon.store.tables import agents, rows, search_rows

_CANONICAL = json.JSONEncoder(sort_keys=True)
_FIELDS = [field.name for field in fields(Memory) if field.name != "duplicate"]
_INSERT = memories.insert()
_BY_FINGERPRINT = rows.without_vector(memories).where(
    rows.of_bound_agent(memories), memories.c.fingerprint.in_(bindparam("fingerprints", expanding=True))
)
_FACTS = select(*memories.c["id", "revision"]).where(
    rows.of_bound_agent(memories), memories.c.fingerprint == bindparam("fingerprint")
)
_SEARCH_ROW_KEY = memories.c["user", "revision", "id"]
_CHANGED = select(memories).where(
    rows.of_bound_agent(memories), memories.c.user == bindparam("user"), memories.c.revision > bindparam("seen")
)


def fingerprint(memory: Memory) -> str:
    """Equal for memories that are identical in user, session, metadata and text, however that is composed.

    Facts are merged by their meaning instead, so all of a user's share one fingerprint, by which they are found.
    """
    return _digest([memory.user]) if memory.is_fact else _print_with(memory, normalize("NFC", memory.text))


def facts_since(
    connection: Connection, scope: Scope, seen: int
) -> tuple[set[str], list[tuple[Memory, Embedding | None]]]:
    """The ids of all the facts of exactly this scope's user, expired or not, and those that have changed."""
    found = connection.execute(_FACTS, rows.bound(scope, fingerprint=_digest([scope.user]))).all()
    return {row.id for row in found}, with_embeddings(connection, scope, [it.id for it in found if it.revision > seen])


def twins(connection: Connection, scope: Scope, new: Iterable[Memory]) -> list[Memory]:
    """The stored memories that are identical to these, oldest first."""
    # A stored fingerprint may be that of a text that was not composed first.
    wanted = {
        _print_with(it, text) for it in new for text in {it.text, normalize("NFC", it.text), normalize("NFD", it.text)}
    }
    found = (
        _memory(row)
        for chunk in rows.chunked(wanted)
        for row in connection.execute(_BY_FINGERPRINT, rows.bound(scope, fingerprints=chunk))
        if row.expires_at is None or row.expires_at > now()
    )
    return sorted(found, key=lambda it: (it.at, it.id))


def insert(connection: Connection, scope: Scope, new: Sequence[tuple[Memory, Embedding | None]], revision: int) -> None:
    for chunk in rows.chunked(new):
        values = [
            rows.key(scope) | _columns(memory, revision) | rows.embedding_columns(embedding)
            for memory, embedding in chunk
        ]
        connection.execute(_INSERT, values)


def update(connection: Connection, scope: Scope, memory: Memory, *, new_text: bool, embedding: Embedding | None) -> int:
    """Return the new revision. The old search row is deleted, and the next search makes one if the caller does not."""
    revision = agents.tick(connection, scope, "memories")
    values = _columns(memory, revision)
    if new_text:
        values |= rows.embedding_columns(embedding)
    this = (rows.of_agent(memories, scope), memories.c.id == memory.id)
    search_rows.delete(connection, scope, connection.execute(select(*_SEARCH_ROW_KEY).where(*this)))
    connection.execute(memories.update().where(*this), values)
    return revision


def delete(connection: Connection, scope: Scope, ids: Iterable[str]) -> int:
    revision = agents.tick(connection, scope, "memories")
    deleted = 0
    for chunk in rows.chunked(ids):
        statement = memories.delete().where(rows.visible(memories, scope), memories.c.id.in_(chunk))
        if gone := connection.execute(statement.returning(*_SEARCH_ROW_KEY)).all():
            search_rows.delete(connection, scope, gone)
            agents.note_removed(connection, scope, "memories", [row.id for row in gone], revision)
            deleted += len(gone)
    return deleted


def get_many(connection: Connection, scope: Scope, ids: Iterable[str]) -> list[Memory]:
    query = rows.without_vector(memories).where(rows.visible(memories, scope), unexpired())
    return [_memory(row) for row in rows.by_ids(connection, query, ids)]


def with_embeddings(connection: Connection, scope: Scope, ids: Iterable[str]) -> list[tuple[Memory, Embedding | None]]:
    """Whatever holds these ids in the agent: any user's memories, expired or not."""
    found = rows.by_ids(connection, select(memories).where(rows.of_agent(memories, scope)), ids)
    return [(_memory(row), rows.embedding_of(row)) for row in found]


def owners(connection: Connection, scope: Scope, ids: Iterable[str]) -> dict[str, str | None]:
    """The user of each id that is taken in the agent, even by an expired memory."""
    query = select(*memories.c["id", "user"]).where(rows.of_agent(memories, scope))
    return {row.id: row.user for row in rows.by_ids(connection, query, ids)}


def page(connection: Connection, scope: Scope, *, after: str | None, expired_too: bool = False) -> list[Memory]:
    query = rows.without_vector(memories).where(rows.of_agent(memories, scope))
    query = query if expired_too else query.where(unexpired())
    return [_memory(row) for row in rows.visible_page(connection, query, scope, after=after, newest_first=False)]


def changed_since(connection: Connection, scope: Scope, seen: int) -> list[tuple[Memory, Embedding | None]]:
    """The memories of exactly this scope's user, in the order of writing."""
    found = connection.execute(_CHANGED, rows.bound(scope, user=scope.user, seen=seen))
    return sorted(((_memory(row), rows.embedding_of(row)) for row in found), key=lambda pair: pair[0].id)


def without_search_rows(
    connection: Connection, scope: Scope, seen: int, make: search_rows.Format
) -> list[tuple[Memory, Embedding | None, int]]:
    """Those that `search_rows.since` leaves out, each with its revision."""
    return [
        (_memory(row), rows.embedding_of(row), row.revision)
        for row in search_rows.lacking(connection, scope, seen, make)
    ]


def unexpired() -> ColumnElement[bool]:
    return or_(memories.c.expires_at.is_(None), memories.c.expires_at > now())


def _print_with(memory: Memory, text: str) -> str:
    return _digest([memory.user, memory.session, text, memory.metadata])


def _digest(identity: Sequence[object]) -> str:
    return hashlib.blake2b(_CANONICAL.encode(identity).encode(), digest_size=16).hexdigest()


def _columns(memory: Memory, revision: int) -> dict[str, Any]:
    return {name: getattr(memory, name) for name in _FIELDS} | {
        "fingerprint": fingerprint(memory),
        "revision": revision,
    }


def _memory(row: Row[Any]) -> Memory:
    return rows.record_of(Memory, row, tags=tuple(row.tags))
