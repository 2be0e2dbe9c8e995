"""Tell whether the episodes that a write is drawn from are still there."""

from collections.abc import Iterable

from sqlalchemy import Connection, select

from hardwon.records.identity import Scope
from hardwon.store.schema.core import episodes
from hardwon.store.tables import rows


def all_stored(connection: Connection, scope: Scope, ids: Iterable[str]) -> bool:
    wanted = set(ids)
    found = rows.by_ids(connection, select(episodes.c.id).where(rows.of_agent(episodes, scope)), wanted)
    return len(found) == len(wanted)
