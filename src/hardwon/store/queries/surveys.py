"""Read across many episodes, a page at a time. With a user these cover that user alone, and otherwise everyone."""

import json
from collections.abc import Iterable, Iterator, Sequence
from datetime import datetime
from operator import attrgetter
from typing import Any, NamedTuple

from sqlalchemy import ColumnElement, Connection, Row, Table, Text, cast, func, or_, select, true

from hardwon.records.episodes import REPLAYED
from hardwon.records.identity import Scope
from hardwon.records.lessons import Change
from hardwon.records.secrets import mask
from hardwon.store.schema.core import changes, credits, episodes, feedback
from hardwon.store.schema.retention import credit_totals
from hardwon.store.tables import rows

_RESULT = episodes.c["id", "user", "task", "metadata", "success", "score", "rating", "outcome_metadata", "workflow"]
_MEASURES = select(*_RESULT, *episodes.c["at", "workflow_version", "seconds", "cost"])
_JUDGED = select(*_RESULT, *episodes.c["reply", "expected", "share", "steps", "vector", "embedder"]).where(
    or_(episodes.c.outcome_at.is_not(None), episodes.c.rating.is_not(None))
)
_ACTED = select(*_RESULT, *episodes.c["session", "reply", "ending", "steps"])
_REINFORCING = select(*feedback.c["id", "user", "episode", "rules", "at"]).where(
    cast(feedback.c.rules, Text).contains('"reinforced"')
)


def measures(connection: Connection, scope: Scope, after: str | None) -> list[Row[Any]]:
    return list(connection.execute(rows.page(_MEASURES.where(_of(episodes, scope)), after=after)))


def latest_ids(connection: Connection, scope: Scope, through: str | None, limit: int) -> list[str]:
    """Newest first, up to and including `through`."""
    query = select(episodes.c.id).where(_of(episodes, scope), true() if through is None else episodes.c.id <= through)
    return list(connection.scalars(query.order_by(episodes.c.id.desc()).limit(limit)))


def measures_between(connection: Connection, scope: Scope, first: str, last: str) -> list[Row[Any]]:
    query = _MEASURES.where(_of(episodes, scope), episodes.c.id.between(first, last))
    return list(connection.execute(query.order_by(episodes.c.id)))


class Result(NamedTuple):
    id: str
    at: datetime
    task: str
    success: bool | None
    score: float | None
    rating: float | None
    metadata: dict[str, Any]
    outcome_metadata: dict[str, Any]


def results_since(connection: Connection, scope: Scope, seen: int) -> Iterator[Result]:
    """The episodes that were judged, or judged anew, after a revision."""
    as_text = (cast(it, Text) for it in episodes.c[Result._fields[-2:]])
    query = select(*episodes.c[Result._fields[:-2]], *as_text).where(_of(episodes, scope), episodes.c.revision > seen)
    for some in connection.execute(query).partitions(rows.PAGE):
        *plain, metadata, outcome_metadata = zip(*some, strict=True)
        # Decoding a page of values at once takes a fraction of the time that a call for each does.
        decoded = (json.loads(f"[{','.join(texts)}]") for texts in (metadata, outcome_metadata))
        yield from map(Result._make, zip(*plain, *decoded, strict=True))


def summaries(connection: Connection, scope: Scope, ids: Iterable[str]) -> list[Row[Any]]:
    """In the order of the ids, which are the scope's."""
    return rows.by_ids(connection, _MEASURES.add_columns(episodes.c.reply).where(rows.of_agent(episodes, scope)), ids)


def judged(connection: Connection, scope: Scope, after: str | None) -> list[Row[Any]]:
    """Those with an outcome or a rating, newest first."""
    return list(connection.execute(rows.page(_JUDGED.where(_of(episodes, scope)), after=after, newest_first=True)))


def acted(connection: Connection, scope: Scope, after: str | None) -> list[Row[Any]]:
    """What was done in each, newest first."""
    return list(connection.execute(rows.page(_ACTED.where(_of(episodes, scope)), after=after, newest_first=True)))


def judged_between(connection: Connection, scope: Scope, first: str, last: str) -> list[Row[Any]]:
    query = _JUDGED.where(_of(episodes, scope), episodes.c.id.between(first, last))
    return list(connection.execute(query.order_by(episodes.c.id.desc())))


def reinforcing(connection: Connection, scope: Scope, after: str | None) -> list[Row[Any]]:
    """The feedback in which some rule repeated a lesson."""
    return list(connection.execute(rows.page(_REINFORCING.where(_of(feedback, scope)), after=after)))


def reinforcing_between(connection: Connection, scope: Scope, first: str, last: str) -> list[Row[Any]]:
    """Oldest first: that on the episodes from `first` to `last`."""
    query = _REINFORCING.where(_of(feedback, scope), feedback.c.episode.between(first, last))
    return sorted(connection.execute(query), key=attrgetter("id"))


def latest_changes(connection: Connection, scope: Scope, actions: Sequence[str], limit: int) -> list[Change]:
    """Oldest first: those that reach every user, and the scope's user's own."""
    query = select(changes).where(rows.of_agent(changes, scope), changes.c.action.in_(actions))
    found = [
        rows.record_of(Change, row)
        for owner in {None, scope.user}
        # In the order of the index of users, or the planner would walk every user's changes by their ids.
        for row in connection.execute(
            query.where(changes.c.user == owner).order_by(changes.c.user.desc(), changes.c.id.desc()).limit(limit)
        )
    ]
    return sorted(found, key=attrgetter("id"))[-limit:]


def time_of_next(connection: Connection, scope: Scope, change: Change) -> datetime | None:
    """Of the first episode recorded after a change. A replayed one is dated long before it was recorded."""
    written = f"epi_{change.id.partition('_')[2]}"
    query = select(episodes.c.at).where(_of(episodes, scope), episodes.c.id > written)
    at: datetime | None = connection.scalar(query.order_by(episodes.c.id).limit(1))
    return at


def messages_on(connection: Connection, scope: Scope, ids: Iterable[str]) -> dict[str, str]:
    """The latest complaint about each of these episodes that drew one."""
    query = select(*feedback.c["episode", "message"]).where(
        _of(feedback, scope), feedback.c.message.is_not(None), feedback.c.kind != "praise"
    )
    return {
        row.episode: mask(row.message)
        for chunk in rows.chunked(ids)
        for row in connection.execute(query.where(feedback.c.episode.in_(chunk)).order_by(feedback.c.id))
    }


def latest_credited(connection: Connection, scope: Scope, lesson: str, limit: int) -> tuple[str, ...]:
    """A hold-out's credits outlive their episodes."""
    remains = select(episodes.c.id).where(rows.of_agent(episodes, scope), episodes.c.id == credits.c.episode).exists()
    query = select(credits.c.episode).where(_of(credits, scope), credits.c.lesson == lesson, remains)
    return tuple(connection.scalars(query.order_by(credits.c.episode.desc()).limit(limit)))


def last_credited(connection: Connection, scope: Scope, lesson: str) -> datetime | None:
    """When a lesson last bore on an episode with a result, whether it was served or withheld."""
    latest = (
        connection.scalar(select(func.max(table.c.at)).where(rows.of_agent(table, scope), table.c.lesson == lesson))
        for table in (credits, credit_totals)
    )
    return max(filter(None, latest), default=None)


def count_judged_since(connection: Connection, scope: Scope, moment: datetime) -> int:
    """Episodes that were briefed and have a result. A replayed chat was not briefed, and credits no lesson."""
    has_value = or_(*(column.is_not(None) for column in episodes.c["success", "score", "rating"]))
    briefed = episodes.c.metadata[REPLAYED].as_string().is_(None)
    query = select(func.count()).where(_of(episodes, scope), episodes.c.created_at > moment, has_value, briefed)
    return connection.execute(query).scalar_one()


def _of(table: Table, scope: Scope) -> ColumnElement[bool]:
    here = rows.of_agent(table, scope)
    return here if scope.user is None else here & (table.c.user == scope.user)
