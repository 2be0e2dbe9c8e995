"""Replace the stored vectors with another embedder's, a batch at a time."""

from collections.abc import Sequence
from typing import Any

from sqlalchemy import ColumnElement, Connection, Select, Table, bindparam, func, select

from hardwon.records.identity import Scope
from hardwon.records.memories import Embedding
from hardwon.store.schema.core import episodes, lessons, memories, workflows
from hardwon.store.tables import rows

_TEXTS: dict[str, tuple[Table, ColumnElement[str]]] = {
    "memories": (memories, memories.c.text),
    "episodes": (episodes, episodes.c.task),
    "lessons": (lessons, lessons.c.text),
    "workflows": (workflows, workflows.c.text),
}
SOURCES = tuple(_TEXTS)


def count_stale(connection: Connection, scope: Scope, embedder: str) -> int:
    return sum(
        connection.execute(select(func.count()).where(_stale(table, scope, embedder))).scalar_one()
        for table, _ in _TEXTS.values()
    )


def next_stale(connection: Connection, scope: Scope, source: str, embedder: str, after: str | None) -> dict[str, str]:
    """The texts of some rows that lack this embedder's vectors, by id."""
    table, text = _TEXTS[source]
    query: Select[Any] = select(*[table.c.id, text]).where(_stale(table, scope, embedder))
    return {row.id: row._mapping[text] for row in connection.execute(rows.page(query, after=after, size=128))}


def replace(
    connection: Connection, scope: Scope, source: str, new: Sequence[tuple[str, str, Embedding | None]]
) -> None:
    """Take (id, text, embedding). A row whose text was edited in the meantime is left for the next pass."""
    table, text = _TEXTS[source]
    unchanged = (rows.of_agent(table, scope), table.c.id == bindparam("row"), text == bindparam("embedded"))
    connection.execute(
        table.update().where(*unchanged),
        [{"row": id, "embedded": embedded} | rows.embedding_columns(embedding) for id, embedded, embedding in new],
    )


def _stale(table: Table, scope: Scope, embedder: str) -> ColumnElement[bool]:
    return rows.of_agent(table, scope) & table.c.embedder.is_distinct_from(embedder)
