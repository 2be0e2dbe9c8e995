"""What one query may read: a scope for each `agent` field, and one allowance of rows for them all."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, field
from typing import Any, TypeVar

import strawberry
from sqlalchemy import Connection

from hardwon.api.agent import Agent
from hardwon.records.errors import InputError
from hardwon.records.identity import Scope
from hardwon.server.http.access import Access
from hardwon.store.queries.browsing import Kind
from hardwon.store.tables import episodes, lessons, memories, workflows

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
    scope: Scope

    def read(self, query: Callable[[Connection], T]) -> T:
        with self.agent._env.database.read() as connection:
            return query(connection)

    def records(self, kind: Kind, ids: Iterable[str]) -> Sequence[Any]:
        """Those that the scope can see, in the order of the ids."""
        wanted = list(ids)
        self.context.spend(len(wanted))
        if not wanted:
            return []
        if kind == "workflows":
            versions = {it.id: it for it in self.read(lambda connection: workflows.versions(connection, self.scope))}
            return self.shown([versions[id] for id in wanted if id in versions])
        store = {"memories": memories, "episodes": episodes, "lessons": lessons}[kind]
        return self.shown(self.read(lambda connection: list(store.get_many(connection, self.scope, wanted))))

    def shown(self, records: T) -> T:
        return self.context.access.shown(records)


def view_of(info: strawberry.Info) -> View:
    context: Context = info.context
    return context.views[info.path.as_list()[0]]
