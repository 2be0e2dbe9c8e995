"""Read across many episodes, a page at a time. With a user these cover that user alone, and otherwise everyone."""

from collections.abc import Iterable
from datetime import datetime
from typing import Any

from sqlalchemy import ColumnElement, Connection, Row, Table, Text, cast, func, or_, select

from hardwon.records.episodes import REPLAYED
from hardwon.records.identity import Scope
from hardwon.store import rows
from hardwon.store.schema.core import credits, episodes, feedback

_RESULT = episodes.c["id", "user", "task", "metadata", "success", "score", "rating", "outcome_metadata", "workflow"]


def measures(connection: Connection, scope: Scope, after: str | None) -> list[Row[Any]]:
    query = select(*_RESULT, *episodes.c["at", "workflow_version", "seconds", "cost"]).where(_of(episodes, scope))
    return list(connection.execute(rows.page(query, after=after)))


def judged(connection: Connection, scope: Scope, after: str | None) -> list[Row[Any]]:
    """Those with an outcome or a rating, newest first."""
    query = select(*_RESULT, *episodes.c["reply", "expected", "share", "steps", "vector", "embedder"]).where(
        _of(episodes, scope), or_(episodes.c.outcome_at.is_not(None), episodes.c.rating.is_not(None))
    )
    return list(connection.execute(rows.page(query, after=after, newest_first=True)))


def reinforcing(connection: Connection, scope: Scope, after: str | None) -> list[Row[Any]]:
    """The feedback in which some rule repeated a lesson."""
    query = select(*feedback.c["id", "episode", "rules", "at"]).where(
        _of(feedback, scope), cast(feedback.c.rules, Text).contains('"reinforced"')
    )
    return list(connection.execute(rows.page(query, after=after)))


def messages_on(connection: Connection, scope: Scope, ids: Iterable[str]) -> dict[str, str]:
    """The latest complaint about each of these episodes that drew one."""
    query = select(*feedback.c["episode", "message"]).where(
        _of(feedback, scope), feedback.c.message.is_not(None), feedback.c.kind != "praise"
    )
    return {
        row.episode: row.message
        for chunk in rows.chunked(ids)
        for row in connection.execute(query.where(feedback.c.episode.in_(chunk)).order_by(feedback.c.id))
    }


def latest_credited(connection: Connection, scope: Scope, lesson: str, limit: int) -> tuple[str, ...]:
    query = select(credits.c.episode).where(_of(credits, scope), credits.c.lesson == lesson)
    return tuple(connection.scalars(query.order_by(credits.c.episode.desc()).limit(limit)))


def last_credited(connection: Connection, scope: Scope, lesson: str) -> datetime | None:
    """When a lesson last bore on an episode with a result, whether it was served or withheld."""
    query = select(func.max(credits.c.at)).where(rows.of_agent(credits, scope), credits.c.lesson == lesson)
    latest: datetime | None = connection.scalar(query)
    return latest


def count_judged_since(connection: Connection, scope: Scope, moment: datetime) -> int:
    """Episodes that were briefed and have a result. A replayed chat was not briefed, and credits no lesson."""
    has_value = or_(*(column.is_not(None) for column in episodes.c["success", "score", "rating"]))
    briefed = episodes.c.metadata[REPLAYED].as_string().is_(None)
    query = select(func.count()).where(_of(episodes, scope), episodes.c.created_at > moment, has_value, briefed)
    return connection.execute(query).scalar_one()


def _of(table: Table, scope: Scope) -> ColumnElement[bool]:
    here = rows.of_agent(table, scope)
    return here if scope.user is None else here & (table.c.user == scope.user)
