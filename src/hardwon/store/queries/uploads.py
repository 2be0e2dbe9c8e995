"""Note which records an upload adds, whatever its format, and find and delete them again."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from itertools import groupby
from typing import Any

from sqlalchemy import Connection, Insert, event, select

from hardwon.records.identity import Scope, new_id
from hardwon.store.schema.core import changes, episodes, feedback, lessons, memories, messages
from hardwon.store.schema.traces import traced_runs
from hardwon.store.tables import rows

_TABLES = {it.name: it for it in (episodes, feedback, messages, lessons, memories, changes)}
Runs = Mapping[str, Sequence[Sequence[str]]]
"""By table, the first and last id of each unbroken run of rows."""


class Added:
    """Other writers may be at work in the same agent, so time alone cannot tell whose a row is."""

    def __init__(self) -> None:
        self._start = _time_of(new_id(""))
        self.ids: dict[str, set[str]] = defaultdict(set)

    def watch(self, connection: Connection) -> None:
        """For `Database.provided`."""
        event.listen(connection, "before_execute", self._note)

    def runs(self, connection: Connection, scope: Scope) -> Runs:
        found = {}
        for name, ours in self.ids.items():
            groups = groupby(_between(connection, scope, name, min(ours), max(ours)), ours.__contains__)
            found[name] = [[ids[0], ids[-1]] for ids in (list(some) for is_ours, some in groups if is_ours)]
        return found

    def _note(self, connection: Connection, statement: Any, many: Any, one: Any, options: Any) -> None:
        if isinstance(statement, Insert) and statement.table.name in _TABLES:
            # A message that failed to be read earlier is stored again under its old id.
            for id in (it["id"] for it in many or [one] if _time_of(it["id"]) > self._start):
                self.ids[statement.table.name].add(id)


def remaining(connection: Connection, scope: Scope, runs: Runs, table: str) -> list[str]:
    """In order."""
    return [id for first, last in runs.get(table, ()) for id in _between(connection, scope, table, first, last)]


def touched_by_others(connection: Connection, scope: Scope, ours: Sequence[str]) -> set[str]:
    """The lessons and facts that any other change has touched since the first of these, and that is not undone."""
    later = select(*changes.c["id", "edits"]).where(
        rows.of_agent(changes, scope),
        changes.c.id > ours[0],
        changes.c.undone_by.is_(None),
        changes.c.action != "undone",
    )
    own = set(ours)
    return {edit[1] for id, edits in connection.execute(later) if id not in own for edit in edits}


def delete(connection: Connection, scope: Scope, table: str, ids: Sequence[str]) -> None:
    of = _TABLES[table]
    for some in rows.chunked(ids):
        connection.execute(of.delete().where(rows.of_agent(of, scope), of.c.id.in_(some)))


def delete_spans(connection: Connection, scope: Scope, traces: Sequence[str]) -> None:
    connection.execute(traced_runs.delete().where(rows.of_agent(traced_runs, scope), traced_runs.c.trace.in_(traces)))


def _between(connection: Connection, scope: Scope, table: str, first: str, last: str) -> Sequence[str]:
    of = _TABLES[table]
    query = select(of.c.id).where(rows.of_agent(of, scope), of.c.id.between(first, last))
    return connection.scalars(query.order_by(of.c.id)).all()


def _time_of(id: str) -> str:
    return id.partition("_")[2]
