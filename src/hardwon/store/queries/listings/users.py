"""List an agent's users, and what is held about one. There is no table of users: each is known by their records."""

from collections.abc import Sequence
from typing import Any

from sqlalchemy import Connection, Row, Select, Table, and_, bindparam, func, literal, select

from hardwon.records.identity import Scope, now
from hardwon.records.listings import Holdings
from hardwon.records.memories import FACT, Memory
from hardwon.records.pages import Paging, SearchPage
from hardwon.store.queries.listings import scanning
from hardwon.store.schema.core import episodes, lessons, memories
from hardwon.store.schema.desk import handovers
from hardwon.store.schema.runtime import approvals, sessions
from hardwon.store.tables import memories as stored_memories
from hardwon.store.tables import rows

_KINDS = (episodes, lessons, memories)


def _theirs(table: Table) -> Select[Any]:
    return select(table.c.id).where(rows.of_bound_agent(table), table.c.user == bindparam("user"))


def _names_in(table: Table) -> Select[Any]:
    """Hop along the index from each name to the next, past all the rows between."""
    first = select(table.c.user).where(rows.of_bound_agent(table)).order_by(table.c.user).limit(1)
    start = first.where(table.c.user >= bindparam("start"), table.c.user > bindparam("after"))
    hops = select(start.scalar_subquery().label("user"), literal(1).label("number")).cte(recursive=True)
    hop = select(first.where(table.c.user > hops.c.user).correlate(hops).scalar_subquery(), hops.c.number + 1)
    hops = hops.union_all(hop.where(hops.c.user > "", hops.c.number < bindparam("count")))
    return select(hops.c.user).where(hops.c.user > "")


_NAMES = [_names_in(table) for table in _KINDS]
_HELD = (_theirs(episodes), _theirs(lessons).where(lessons.c.status != "replaced"), _theirs(memories))
_LAST = _theirs(episodes).with_only_columns(episodes.c.at).order_by(episodes.c.at.desc()).limit(1).scalar_subquery()
_HOLDINGS = select(*(scanning.count_up_to(it.order_by(it.selected_columns.id)) for it in _HELD), _LAST)
_ALL_HOLDINGS = select(*(select(func.count()).select_from(it.subquery()).scalar_subquery() for it in _HELD), _LAST)


def find(
    connection: Connection, scope: Scope, start: str, paging: Paging, *, exact: bool = False
) -> SearchPage[Holdings]:
    """Those whose names start so, in the order of their names."""
    # Of two lower bounds, an index seeks to only one. So both are made the higher.
    after = paging.after or ""
    bounds = {"start": max(start, after), "after": after if after >= start else start[:-1]}
    values = rows.bound(scope, count=paging.size + 1, **bounds)
    found = sorted({name for query in _NAMES for name in connection.scalars(query, values) if name.startswith(start)})
    names = scanning.filtered([(name, name) for name in found], (), paging)
    return scanning.filled(names, lambda some: [holdings(connection, scope, name, exact=exact) for name in some])


def holdings(connection: Connection, scope: Scope, user: str, *, exact: bool = False) -> Holdings:
    found: Sequence[Any] = connection.execute(_ALL_HOLDINGS if exact else _HOLDINGS, rows.bound(scope, user=user)).one()
    return Holdings(user, *found)


def memories_of(connection: Connection, scope: Scope, paging: Paging, *, facts: bool) -> SearchPage[Memory]:
    """The user's very own facts, or their other memories, newest first."""

    def passes(row: Row[Any]) -> bool:
        return (FACT in row.metadata) == facts and (row.expires_at is None or row.expires_at > now())

    keep = scanning.id_filter(connection, memories, scope, passes, *memories.c["metadata", "expires_at"])
    source = and_(rows.of_agent(memories, scope), memories.c.user == scope.user)
    found = scanning.by_id(connection, memories, [source], paging, [keep])
    return scanning.filled(found, lambda ids: stored_memories.get_many(connection, scope, ids))


def facts_of(connection: Connection, scope: Scope, sessions_read: int) -> list[tuple[str, str]]:
    """What the working memory of the user's conversations holds."""
    query = select(sessions.c.facts).where(rows.of_agent(sessions, scope), sessions.c.user == scope.user)
    found = connection.scalars(query.order_by(sessions.c.name).limit(sessions_read))
    return list(dict.fromkeys((name, value) for facts in found for name, value in facts))


def requests_of(connection: Connection, scope: Scope) -> tuple[int, int]:
    """How many approvals and hand-overs are the user's."""
    every_status = handovers.c.status.in_(("open", "answered", "delivered"))
    queries = (_theirs(approvals), _theirs(handovers).where(every_status))
    counted = select(*(scanning.count_up_to(query) for query in queries))
    found = connection.execute(counted, rows.bound(scope, user=scope.user)).one()
    return found[0], found[1]
