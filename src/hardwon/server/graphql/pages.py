"""Pages in any order. A cursor holds a position, so it outlives the record that it was taken from."""

from base64 import urlsafe_b64decode, urlsafe_b64encode
from datetime import datetime
from typing import Any, Generic, TypeVar

import strawberry
from pydantic import FiniteFloat, TypeAdapter
from pydantic_core import to_json

from hardwon.records import inputs
from hardwon.records.errors import InputError
from hardwon.records.listings import Order, Selection
from hardwon.records.pages import page_of
from hardwon.server.graphql.resolvers import resolver
from hardwon.server.graphql.views import View
from hardwon.server.http.limits import MAX_BATCH

T = TypeVar("T")
_TIMES = ("time", "updated_at")


@strawberry.type
class Page(Generic[T]):
    items: list[T]
    next: str | None = strawberry.field(description="Pass it as `after` for the following page; null on the last.")
    view: strawberry.Private[View]
    selection: strawberry.Private[Selection]

    @resolver(description="How many match the filter, on all pages.")
    def total(self) -> int:
        return self.view.browser.count(self.selection)


def page(
    view: View, selection: Selection, column: str, *, descending: bool, first: int, after: str | None
) -> Page[Any]:
    require_size(first, "first")
    order = Order(column, descending, None if after is None else _position(after, column))
    rows = view.browser.rows(selection, order=order, limit=first + 1)
    found = page_of(rows, first, lambda row: urlsafe_b64encode(to_json([column, row.position, row.id])).decode())
    items = list(view.records(selection.kind, (row.id for row in found.items)))
    return Page(items=items, next=found.next, view=view, selection=selection)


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
