"""Records chosen by any column and in any order, for GraphQL."""

from collections.abc import Callable, Sequence
from contextlib import closing
from itertools import islice
from typing import Any

import numpy as np

from hardwon.api.internal.scoped import Scoped, reading
from hardwon.records.listings import Kind, Order, Selection
from hardwon.records.reports import Figures
from hardwon.records.where import parse
from hardwon.store.queries import browsing
from hardwon.store.tables import episodes, feedback, lessons, memories, workflows


class Browser(Scoped):
    feedback_on = reading(feedback.of_episode)

    def records(self, kind: Kind, ids: Sequence[str]) -> list[Any]:
        """Those that the scope can see, in the order of the ids."""
        with self._env.database.read() as connection:
            if kind == "workflows":
                versions = {it.id: it for it in workflows.versions(connection, self.scope)}
                return [versions[id] for id in ids if id in versions]
            table = {"memories": memories, "episodes": episodes, "lessons": lessons}[kind]
            return list(table.get_many(connection, self.scope, ids))

    def rows(
        self, selection: Selection, *columns: str, order: Order | None = None, limit: int | None = None
    ) -> list[Any]:
        """Each has an `id`, its `position` in the order, and the columns."""
        tests = _tests(selection)
        with (
            self._env.database.read() as connection,
            closing(browsing.scan(connection, self.scope, selection, [*columns, *tests], order or Order())) as rows,
        ):
            kept = (row for row in rows if all(test(getattr(row, column)) for column, test in tests.items()))
            return list(islice(kept, limit))

    def count(self, selection: Selection) -> int:
        if _tests(selection):
            return len(self.rows(selection))
        with self._env.database.read() as connection:
            return browsing.count(connection, self.scope, selection)

    def figures(self, groups: Sequence[Sequence[Any]]) -> list[Figures]:
        """The report's figures for each group of episodes' rows, which must have the column `user`."""
        # The report's statistics are slow to load, and a server should not wait for them at its start.
        from hardwon.improve.report.ledger import read_ledger

        # The ledger of everyone is read only if need be, and only the scope's own rows are ever taken from it.
        own = all(row.user == self.scope.user for rows in groups for row in rows)
        ledger = read_ledger(self._env, self.scope.user if own else None)
        places = {id: place for place, id in enumerate(ledger.ids)}
        return [ledger.figures(np.array([places[it.id] for it in rows if it.id in places], np.intp)) for rows in groups]


def _tests(selection: Selection) -> dict[str, Callable[[Any], bool]]:
    """On the JSON columns, which the database is not asked to look into."""
    tests: dict[str, Callable[[Any], bool]] = {}
    if selection.where:
        tests["metadata"] = parse(selection.where).holds
    if selection.tags:
        tests["tags"] = set(selection.tags).issubset
    return tests
