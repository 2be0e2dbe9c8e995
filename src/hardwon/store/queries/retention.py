"""Find the old episodes that nothing needs, and delete them with what hangs on them."""

from collections.abc import Sequence
from datetime import datetime
from typing import Any

from sqlalchemy import ColumnElement, Connection, Row, Select, Text, cast, func, select, tuple_

from hardwon.records.identity import Scope, now
from hardwon.records.memories import FACT
from hardwon.store.schema.core import episodes, feedback, lessons, memories, removals, workflows
from hardwon.store.schema.desk import handovers
from hardwon.store.schema.retention import past_sharers
from hardwon.store.schema.runtime import approvals, pauses
from hardwon.store.schema.vendors import memory_links
from hardwon.store.tables import agents, credits, rows, sessions
from hardwon.store.tables.agents import Source

BATCH = 200


class Needs:
    """Tells which of an agent's episodes must stay, however old they are."""

    def __init__(self, scope: Scope) -> None:
        self._scope = scope
        self._cited: set[str] = set()
        self._seen = {lessons: 0, workflows: 0}

    def among(self, connection: Connection, ids: Sequence[str]) -> set[str]:
        self.catch_up(connection)
        holding = (
            (approvals.c.episode, approvals.c.status.not_in(("declined", "done", "failed"))),
            (handovers.c.episode, handovers.c.status != "delivered"),
            (pauses.c.id,),
            # It stands in for a vendor client's memory, and goes when that does.
            (memory_links.c.record,),
        )
        needed = self._cited.intersection(ids)
        for column, *conditions in holding:
            here = rows.of_agent(column.table, self._scope)
            needed.update(connection.scalars(select(column).where(here, column.in_(ids), *conditions)))
        return needed

    def catch_up(self, connection: Connection) -> None:
        """The source of a lesson or workflow is its regression case, and how an erasure finds whose words it holds."""
        state = agents.state(connection, self._scope)
        for table, seen in self._seen.items():
            if seen < (revision := getattr(state, table.name)):
                citing = select(table.c.episodes).where(rows.of_agent(table, self._scope), table.c.revision > seen)
                self._cited.update(*connection.scalars(citing))
                self._seen[table] = revision


def old_episodes(connection: Connection, scope: Scope, before: datetime, after: Row[Any] | None) -> Sequence[Row[Any]]:
    return _batch(connection, select(*episodes.c["at", "id"]).where(episodes.c.at < before), scope, after)


def expired_memories(
    connection: Connection, scope: Scope, before: datetime | None, after: Row[Any] | None
) -> Sequence[Row[Any]]:
    """A fact stays as long as episodes do, so that its change can be undone."""
    is_plain = ~cast(memories.c.metadata, Text).contains(f'"{FACT}"')
    due = is_plain if before is None else is_plain | (memories.c.updated_at < before)
    return _batch(connection, select(memories.c.id).where(memories.c.expires_at <= now(), due), scope, after)


def still_expired(connection: Connection, scope: Scope, ids: Sequence[str]) -> Sequence[str]:
    """A client that chooses its own ids may have stored a new memory under one of them."""
    expired = (rows.of_agent(memories, scope), memories.c.id.in_(ids), memories.c.expires_at <= now())
    return connection.scalars(select(memories.c.id).where(*expired)).all()


def count_feedback(connection: Connection, scope: Scope, ids: Sequence[str]) -> int:
    query = select(func.count()).where(rows.of_agent(feedback, scope), feedback.c.episode.in_(ids))
    return connection.execute(query).scalar_one()


def delete_episodes(connection: Connection, scope: Scope, ids: Sequence[str], *, since: int) -> int:
    """Returns the revision of the deletion, which is `since` for the next batch."""
    corrected = select(removals.c.id).where(
        rows.of_agent(removals, scope), removals.c.source == "episodes", removals.c.revision > since
    )
    _note_sharers(connection, scope, episodes.c.id.in_(corrected))
    _note_sharers(connection, scope, episodes.c.id.in_(ids) & episodes.c.share.is_not(None))
    for table in (feedback, approvals, handovers):
        connection.execute(table.delete().where(rows.of_agent(table, scope), table.c.episode.in_(ids)))
    deletion = episodes.delete().where(rows.of_agent(episodes, scope), episodes.c.id.in_(ids))
    gone = connection.execute(deletion.returning(*episodes.c["id", "user", "session", "served"])).all()
    credits.fold(connection, scope, {row.id: row.served["lessons"] for row in gone})
    _trim_sessions(connection, scope, {(row.user, row.session) for row in gone if row.session}, set(ids))
    # Running processes drop these one by one. Raising the epoch for each batch would rebuild all their indexes.
    agents.note_removed(connection, scope, "episodes", ids, revision := agents.tick(connection, scope, "episodes"))
    return revision


def count_removals(connection: Connection, scope: Scope) -> int:
    return connection.execute(select(func.count()).where(rows.of_agent(removals, scope))).scalar_one()


def delete_removals(connection: Connection, scope: Scope, source: Source, up_to: int) -> int:
    """Delete a batch. Call only once the epoch has risen, so that no index that is older than `up_to` needs them."""
    here = (rows.of_agent(removals, scope), removals.c.source == source, removals.c.revision <= up_to)
    first = select(*removals.c["revision", "id"]).where(*here).order_by(*removals.c["revision", "id"]).limit(rows.PAGE)
    if not (batch := connection.execute(first).all()):
        return 0
    if source == "episodes":
        _note_sharers(connection, scope, episodes.c.id.in_([row.id for row in batch]))
    these = (removals.c.revision <= batch[-1].revision, removals.c.id.in_([row.id for row in batch]))
    return connection.execute(removals.delete().where(*here, *these)).rowcount


def _batch(connection: Connection, query: Select[Any], scope: Scope, after: Row[Any] | None) -> Sequence[Row[Any]]:
    """The next rows, in the order of the selected columns."""
    key = query.selected_columns
    query = query.where(rows.of_agent(key.id.table, scope)).order_by(*key).limit(BATCH)
    return connection.execute(query if after is None else query.where(tuple_(*key) > tuple(after))).all()


def _note_sharers(connection: Connection, scope: Scope, whose: ColumnElement[bool]) -> None:
    users = set(connection.scalars(select(episodes.c.user).where(rows.of_agent(episodes, scope), whose))) - {None}
    if users:
        rows.insert_if_absent(connection, past_sharers, [rows.key(scope) | {"user": user} for user in users])


def _trim_sessions(connection: Connection, scope: Scope, named: set[tuple[str | None, str]], gone: set[str]) -> None:
    for user, name in sessions.existing(connection, scope, named):
        theirs = Scope(scope.tenant, scope.agent, user)
        if sessions.forget(connection, theirs, name, gone):
            # `|| ''` keeps the planner on the index of sessions.
            others = (episodes.c.session == name, episodes.c.user.concat("") == (user or ""))
            if not connection.scalar(select(episodes.c.id).where(rows.of_agent(episodes, scope), *others).limit(1)):
                sessions.delete(connection, theirs, name)
