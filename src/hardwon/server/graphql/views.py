"""What one query may read: a scope for each `agent` field, and one allowance of rows for them all."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from typing import Any, TypeVar

import strawberry

from hardwon.api.agent import Agent
from hardwon.api.internal.access import Access
from hardwon.api.internal.browsing import Browser
from hardwon.records.errors import InputError
from hardwon.records.listings import Kind

MAX_ROWS = 5_000
T = TypeVar("T")


@dataclass(slots=True)
class Context:
    access: Access
    views: dict[str | int, "View"] = field(default_factory=dict)
    """By the name of the `agent` field in the answer."""
    rows_left: int = MAX_ROWS

    def spend(self, rows: int) -> None:
        self.rows_left -= rows
        if self.rows_left < 0:
            raise InputError(f"The query asks for more than {MAX_ROWS:,} rows in all. Ask for fewer at a time.")


@dataclass(frozen=True, slots=True)
class View:
    context: Context
    agent: Agent
    browser: Browser

    def records(self, kind: Kind, ids: Iterable[str]) -> Sequence[Any]:
        """Those that the scope can see, in the order of the ids."""
        wanted = list(ids)
        self.context.spend(len(wanted))
        return self.shown(self.browser.records(kind, wanted)) if wanted else []

    def shown(self, records: T) -> T:
        return self.context.access.shown(records)


def view_of(info: strawberry.Info) -> View:
    context: Context = info.context
    return context.views[info.path.as_list()[0]]
