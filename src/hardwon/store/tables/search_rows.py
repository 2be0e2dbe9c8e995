"""Read and write search rows: each is one revision of one memory, in the form that an index loads quickest."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import cache
from itertools import islice
from typing import Any, NamedTuple

from sqlalchemy import ColumnElement, Connection, Row, Select, Table, and_, bindparam, func, select, true

from hardwon.records.identity import Scope
from hardwon.store.schema.core import memories, removals
from hardwon.store.schema.indexes import search_rows
from hardwon.store.tables import rows


class SearchRows(NamedTuple):
    """Any number of search rows, by column. search/search_rows.py says what the bytes mean."""

    user: Sequence[str | None] = ()
    id: Sequence[str] = ()
    session: Sequence[str | None] = ()
    text: Sequence[str] = ()
    labels: Sequence[str] = ()
    head: Sequence[bytes] = ()
    terms: Sequence[bytes] = ()
    codes: Sequence[bytes] = ()

    def only(self, positions: Sequence[int]) -> "SearchRows":
        return SearchRows._make([column[position] for position in positions] for column in self)


@dataclass(frozen=True, slots=True)
class Format:
    """How a search row was made, or how it must have been for a reader to use it."""

    recipe: int
    embedder: str | None
    """None for a search row with no vectors, and for a reader who needs none."""


@dataclass(frozen=True, slots=True)
class News:
    search_rows: SearchRows
    complete: bool
    """False if some memory has no search row of the make that was asked for."""
    removals: bool
    """Whether any of the agent's memories were deleted."""


_KEY = ("user", "revision", "id")
_INSERT = search_rows.insert()
_DELETE = search_rows.delete().where(
    rows.of_bound_agent(search_rows), *(search_rows.c[name] == bindparam(f"of_{name}") for name in _KEY)
)


def insert(connection: Connection, scope: Scope, new: SearchRows, revisions: Iterable[int], make: Format) -> None:
    shared = rows.key(scope) | {"recipe": make.recipe, "embedder": make.embedder}
    names = ("revision", *SearchRows._fields)
    for chunk in rows.chunked(zip(revisions, *new, strict=True)):
        connection.execute(_INSERT, [dict(zip(names, search_row, strict=True), **shared) for search_row in chunk])


def delete(connection: Connection, scope: Scope, keys: Iterable[Sequence[Any]]) -> None:
    """Each key is a user, a revision and an id."""
    if values := [rows.bound(scope, of_user=user, of_revision=revision, of_id=id) for user, revision, id in keys]:
        connection.execute(_DELETE, values)


def replace(connection: Connection, scope: Scope, new: SearchRows, revisions: Sequence[int], make: Format) -> None:
    """Keep search rows that were made outside this transaction, but none of a memory that has changed or gone since."""
    query = select(*memories.c[_KEY]).where(rows.of_agent(memories, scope))
    stored = set(map(tuple, rows.by_ids(connection, query, new.id)))
    keys = {place: key for place, key in enumerate(zip(new.user, revisions, new.id, strict=True)) if key in stored}
    delete(connection, scope, keys.values())
    insert(connection, scope, new.only(list(keys)), [revisions[place] for place in keys], make)


def since(connection: Connection, scope: Scope, seen: int, make: Format) -> News:
    """The search rows of exactly this scope's user after a revision. It is one statement, and so of one moment."""
    columns: list[list[Any]] = [[] for _ in SearchRows._fields[1:]]
    # A page at a time: a hundred thousand rows held at once would keep the garbage collector busy.
    for page in connection.execute(_news(make.embedder is None), _bound(scope, seen, make)).partitions(rows.PAGE):
        due, last_removal = page[0].due, page[0].removed
        for column, values in zip(columns, islice(zip(*page, strict=True), 2, None), strict=True):
            column.extend(values)
    read = SearchRows() if columns[0][0] is None else SearchRows([scope.user] * len(columns[0]), *columns)
    return News(read, complete=len(read.id) == due, removals=last_removal is not None and last_removal > seen)


def lacking(connection: Connection, scope: Scope, seen: int, make: Format) -> Iterable[Row[Any]]:
    """The rows of the memories that `since` has no search row for."""
    search_row = select(search_rows.c.id).where(
        _usable(make.embedder is None), *(search_rows.c[it] == memories.c[it] for it in _KEY)
    )
    return connection.execute(select(memories).where(_after(memories), ~search_row.exists()), _bound(scope, seen, make))


@cache
def _news(any_embedder: bool) -> Select[Any]:
    removed = select(func.max(removals.c.revision)).where(
        rows.of_bound_agent(removals), removals.c.source == "memories"
    )
    summary = select(func.count().label("due"), removed.scalar_subquery().label("removed")).where(_after(memories))
    joined = (counted := summary.subquery()).outerjoin(search_rows, _after(search_rows) & _usable(any_embedder))
    return select(counted, *search_rows.c[SearchRows._fields[1:]]).select_from(joined).execution_options(binary=True)


def _after(table: Table) -> ColumnElement[bool]:
    return and_(rows.of_bound_agent(table), table.c.user == bindparam("user"), table.c.revision > bindparam("seen"))


def _usable(any_embedder: bool) -> ColumnElement[bool]:
    embedder = true() if any_embedder else search_rows.c.embedder == bindparam("embedder")
    return and_(rows.of_bound_agent(search_rows), search_rows.c.recipe == bindparam("recipe"), embedder)


def _bound(scope: Scope, seen: int, make: Format) -> dict[str, Any]:
    return rows.bound(scope, user=scope.user, seen=seen, recipe=make.recipe, embedder=make.embedder)
