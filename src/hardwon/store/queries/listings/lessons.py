"""List lessons and changes, newest first, and read a bounded share of the evidence on a lesson."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from sqlalchemy import Connection, Row, and_, select

from hardwon.records.effects import Finding
from hardwon.records.identity import Scope, now
from hardwon.records.lessons import IN_FORCE, Change, Lesson
from hardwon.store.queries.listings import stretches
from hardwon.store.queries.listings.stretches import Paging, Stretch
from hardwon.store.schema.core import changes, credits, lessons
from hardwon.store.schema.improvement import holdout_tests
from hardwon.store.tables import changes as stored_changes
from hardwon.store.tables import lessons as stored
from hardwon.store.tables import rows
from hardwon.store.tables.credits import Credit


@dataclass(frozen=True, kw_only=True, slots=True)
class Filter:
    q: str | None = None
    """Words in the lesson, or in the name of its domain or context."""
    status: str | None = None
    """A status or "all". None is those in force."""
    origin: str | None = None
    agent_wide: bool = False
    whose: str | None = None


def find(connection: Connection, scope: Scope, wanted: Filter, paging: Paging) -> Stretch[Lesson]:
    here, moment = rows.of_agent(lessons, scope), now()
    statuses = IN_FORCE if wanted.status is None else () if wanted.status == "all" else (wanted.status,)
    if wanted.whose or wanted.agent_wide:
        sources = [and_(here, lessons.c.user == wanted.whose)] if scope.sees(wanted.whose) else []
    elif scope.all_users and statuses:
        sources = [and_(here, lessons.c.status == status) for status in statuses]
    else:
        sources = stretches.owners(lessons, scope)

    def passes(row: Row[Any]) -> bool:
        return (
            (not statuses or row.status in statuses)
            and (wanted.status is not None or (row.session is None and (row.until is None or row.until > moment)))
            and wanted.origin in (None, row.origin)
            and stretches.holds_words(f"{row.text} {row.domain} {row.context or ''}", wanted.q or "")
        )

    columns = lessons.c["status", "until", "origin", "text", "domain", "context", "session"]
    sieve = stretches.sieve_of(connection, lessons, scope, passes, *columns)
    found = stretches.by_id(connection, lessons, sources, paging, [sieve])
    return stretches.filled(found, lambda ids: stored.get_many(connection, scope, ids))


def log(connection: Connection, scope: Scope, paging: Paging, subject: str | None = None) -> Stretch[Change]:
    """All changes, or those to one lesson or workflow."""
    if subject is None:
        found = stretches.by_id(connection, changes, stretches.owners(changes, scope), paging)
    else:
        source = and_(rows.of_agent(changes, scope), changes.c.subject == subject)
        found = stretches.by_id(connection, changes, [source], paging)
    return stretches.filled(found, lambda ids: stored_changes.get_many(connection, scope, ids))


def findings(connection: Connection, scope: Scope, ids: Sequence[str]) -> dict[str, Finding]:
    """Of those lessons that have been on probation."""
    query = select(holdout_tests.c.lesson, holdout_tests.c.finding).where(
        rows.of_agent(holdout_tests, scope), holdout_tests.c.lesson.in_(ids)
    )
    return {row.lesson: row.finding for row in connection.execute(query)}


def some_credits(connection: Connection, scope: Scope, lesson: str, count: int, *, latest: bool) -> list[Credit]:
    """A lesson's first credits, or its latest."""
    query = select(*credits.c["episode", "served", "probability", "value"])
    query = query.where(rows.of_agent(credits, scope), credits.c.lesson == lesson).limit(count)
    return [
        Credit(*row)
        for row in connection.execute(query.order_by(credits.c.episode.desc() if latest else credits.c.episode))
    ]
