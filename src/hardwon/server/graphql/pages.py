"""Pages in any order. A cursor holds a position, so it outlives the record that it was taken from."""

from base64 import urlsafe_b64decode, urlsafe_b64encode
from contextlib import closing
from datetime import datetime
from itertools import islice
from typing import Any, Generic, TypeVar

import strawberry
from pydantic import FiniteFloat, TypeAdapter
from pydantic_core import to_json
from sqlalchemy import Connection, Row

from hardwon.records import inputs
from hardwon.records.errors import InputError
from hardwon.server.graphql.filters import Chosen
from hardwon.server.graphql.resolvers import resolver
from hardwon.server.graphql.views import View
from hardwon.server.http.limits import MAX_BATCH
from hardwon.store.queries import browsing
from hardwon.store.queries.browsing import Order

T = TypeVar("T")
_TIMES = ("time", "updated_at")


@strawberry.type
class Page(Generic[T]):
    items: list[T]
    next: str | None = strawberry.field(description="Pass it as `after` for the following page; null on the last.")
    view: strawberry.Private[View]
    chosen: strawberry.Private[Chosen]

    @resolver(description="How many match the filter, on all pages.")
    def total(self) -> int:
        if self.chosen.tests:
            return len(matching(self.view, self.chosen))
        return self.view.read(lambda connection: browsing.count(connection, self.chosen.selection))


def page(view: View, chosen: Chosen, column: str, *, descending: bool, first: int, after: str | None) -> Page[Any]:
    require_size(first, "first")
    order = Order(column, descending, None if after is None else _position(after, column))
    rows = matching(view, chosen, order=order, limit=first + 1)
    last = rows[first - 1] if len(rows) > first else None
    return Page(
        items=list(view.records(chosen.selection.kind, (row.id for row in rows[:first]))),
        next=None if last is None else urlsafe_b64encode(to_json([column, last.position, last.id])).decode(),
        view=view,
        chosen=chosen,
    )


def matching(
    view: View, chosen: Chosen, *columns: str, order: Order | None = None, limit: int | None = None
) -> list[Row[Any]]:
    def read(connection: Connection) -> list[Row[Any]]:
        with closing(browsing.scan(connection, chosen.selection, [*columns, *chosen.tests], order or Order())) as rows:
            return list(islice(filter(chosen.keeps, rows), limit))

    return view.read(read)


def require_size(size: int, field: str) -> None:
    if not 1 <= size <= MAX_BATCH:
        raise InputError(f"{field} must be from 1 to {MAX_BATCH:,}, not {size}.")


def _position(cursor: str, column: str) -> tuple[Any, str]:
    kind: Any = datetime if column in _TIMES else str if column == "name" else FiniteFloat
    try:
        ordered_by, value, id = TypeAdapter(tuple[str, kind, str]).validate_json(urlsafe_b64decode(cursor))
    except ValueError:
        ordered_by = None
    if ordered_by != column:
        raise InputError("after must be the `next` of a page with the same orderBy.")
    return inputs.moment(value, "after") if column in _TIMES else value, inputs.name(id, "after")
