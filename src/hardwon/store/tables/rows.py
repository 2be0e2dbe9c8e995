"""What queries on every table share: scoping, paging and embedded vectors."""

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import fields
from functools import cache
from importlib import import_module
from itertools import islice
from operator import attrgetter
from typing import Any, TypeVar

from sqlalchemy import ColumnElement, Connection, Delete, Insert, Row, Select, Table, and_, bindparam, select, tuple_

from hardwon.records.errors import NotFoundError
from hardwon.records.identity import Scope
from hardwon.records.memories import Embedding

PAGE = 500
T = TypeVar("T")


def embedding_columns(embedding: Embedding | None) -> dict[str, Any]:
    return {"vector": embedding and embedding.data, "embedder": embedding and embedding.embedder}


def embedding_of(row: Row[Any]) -> Embedding | None:
    return None if row.vector is None else Embedding(row.embedder, row.vector)


def key(scope: Scope) -> dict[str, str]:
    """The first columns of a new row."""
    return {"tenant": scope.tenant, "agent": scope.agent}


def of_agent(table: Table, scope: Scope) -> ColumnElement[bool]:
    return and_(table.c.tenant == scope.tenant, table.c.agent == scope.agent)


def visible(table: Table, scope: Scope) -> ColumnElement[bool]:
    if scope.all_users:
        return of_agent(table, scope)
    return and_(of_agent(table, scope), table.c.user.in_({"", scope.user or ""}))


def owned(table: Table, scope: Scope) -> ColumnElement[bool]:
    """Unlike `visible`, for rows that are the owner's own business when they have no user."""
    here = of_agent(table, scope)
    return here if scope.all_users else and_(here, table.c.user == (scope.user or ""))


def of_bound_agent(table: Table) -> ColumnElement[bool]:
    """For statements on the hot path, which are built once and run with `bound(scope)`."""
    return and_(table.c.tenant == bindparam("in_tenant"), table.c.agent == bindparam("in_agent"))


def bound(scope: Scope, **more: Any) -> dict[str, Any]:
    return {"in_tenant": scope.tenant, "in_agent": scope.agent, **more}


def without_vector(table: Table) -> Select[Any]:
    return select(*(column for column in table.c if column.name != "vector"))


def chunked(items: Iterable[T], size: int = PAGE) -> Iterator[list[T]]:
    remaining = iter(items)
    while chunk := list(islice(remaining, size)):
        yield chunk


def insert_if_absent(
    connection: Connection, table: Table, values: Mapping[str, Any] | Sequence[Mapping[str, Any]]
) -> int:
    """Skip the rows whose key is taken, and return how many were new."""
    return len(connection.execute(_unless_taken(connection.dialect.name, table), values).all())


@cache
def _unless_taken(dialect: str, table: Table) -> Insert:
    insert = import_module(f"sqlalchemy.dialects.{dialect}").insert(table)
    statement: Insert = insert.on_conflict_do_nothing(index_elements=list(table.primary_key))
    return statement.returning(table.c.tenant)


def delete_unlocked(table: Table, *conditions: ColumnElement[bool]) -> Delete:
    """For upkeep outside the rows' own locks. It passes over what another write holds, so the two cannot deadlock."""
    free = select(*table.primary_key).where(*conditions).with_for_update(skip_locked=True).correlate(None)
    return table.delete().where(tuple_(*table.primary_key).in_(free))


def by_ids(connection: Connection, query: Select[Any], ids: Iterable[str]) -> list[Row[Any]]:
    """The rows that exist, in the order of the ids."""
    return _in_order(ids, lambda chunk: connection.execute(query.where(query.selected_columns.id.in_(chunk))))


def owned_by_ids(connection: Connection, table: Table, scope: Scope, ids: Iterable[str]) -> list[Row[Any]]:
    """As `visible_by_ids`, for the rows that are `owned`."""
    return [row for row in visible_by_ids(connection, table, scope, ids) if scope.all_users or row.user == scope.user]


def owned_one(connection: Connection, table: Table, scope: Scope, id: str, noun: str) -> Row[Any]:
    for row in owned_by_ids(connection, table, scope, [id]):
        return row
    raise NotFoundError(f"There is no {noun} {id!r} for this agent and user.")


def visible_by_ids(connection: Connection, table: Table, scope: Scope, ids: Iterable[str]) -> list[Row[Any]]:
    """As `by_ids`, for whole rows but their vectors, with a statement that is built once."""
    found = _in_order(ids, lambda chunk: connection.execute(_by_ids(table), bound(scope, ids=chunk)))
    return [row for row in found if scope.sees(row.user)]


def _in_order(ids: Iterable[str], read: Callable[[list[str]], Iterable[Row[Any]]]) -> list[Row[Any]]:
    wanted = list(ids)
    found = {row.id: row for chunk in chunked(wanted) for row in read(chunk)}
    return [found[id] for id in wanted if id in found]


@cache
def _by_ids(table: Table) -> Select[Any]:
    return without_vector(table).where(of_bound_agent(table), table.c.id.in_(bindparam("ids", expanding=True)))


def page(query: Select[Any], *, after: str | None, newest_first: bool = False, size: int = PAGE) -> Select[Any]:
    id = query.selected_columns.id
    if after is not None:
        query = query.where(id < after if newest_first else id > after)
    return query.order_by(id.desc() if newest_first else id).limit(size)


def visible_page(
    connection: Connection, query: Select[Any], scope: Scope, *, after: str | None, newest_first: bool
) -> list[Row[Any]]:
    """A page of one agent's rows that the scope sees. Asked for two owners at once, SQLite walks every user's rows."""
    user = query.selected_columns.user
    parts = [query] if scope.all_users else [query.where(user == owner) for owner in {None, scope.user}]
    found = [row for part in parts for row in connection.execute(page(part, after=after, newest_first=newest_first))]
    return sorted(found, key=attrgetter("id"), reverse=newest_first)[:PAGE]


def columns_of(record: Any, *, without: Iterable[str] = ()) -> dict[str, Any]:
    """A record's fields, not copied, for the columns of the same names."""
    return {field.name: getattr(record, field.name) for field in fields(record) if field.name not in without}


def record_of(kind: type[T], row: Row[Any], **converted: Any) -> T:
    """A record from the columns named like its fields."""
    columns: Mapping[Any, Any] = row._mapping
    names = kind.__dataclass_fields__  # type: ignore[attr-defined]
    return kind(**{name: columns[name] for name in names if name not in converted and name in columns}, **converted)
