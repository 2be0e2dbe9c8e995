"""List lessons and changes, newest first, and read a bounded share of the evidence on a lesson."""

from collections.abc import Sequence
from typing import Any

from sqlalchemy import Connection, Row, and_, select

from hardwon.records.effects import Finding
from hardwon.records.identity import Scope, now
from hardwon.records.lessons import IN_FORCE, Change, Lesson
from hardwon.records.listings import LessonFilter
from hardwon.records.pages import Paging, SearchPage
from hardwon.store.queries.listings import scanning
from hardwon.store.schema.core import changes, credits, lessons
from hardwon.store.schema.improvement import holdout_tests
from hardwon.store.tables import changes as stored_changes
from hardwon.store.tables import lessons as stored
from hardwon.store.tables import rows
from hardwon.store.tables.credits import Credit


def find(connection: Connection, scope: Scope, wanted: LessonFilter, paging: Paging) -> SearchPage[Lesson]:
    here, moment = rows.of_agent(lessons, scope), now()
    statuses = IN_FORCE if wanted.status is None else () if wanted.status == "all" else (wanted.status,)
    if wanted.whose or wanted.agent_wide:
        sources = [and_(here, lessons.c.user == wanted.whose)] if scope.sees(wanted.whose) else []
    elif scope.all_users and statuses:
        sources = [and_(here, lessons.c.status == status) for status in statuses]
    else:
        sources = scanning.owners(lessons, scope)

    def passes(row: Row[Any]) -> bool:
        return (
            (not statuses or row.status in statuses)
            and (wanted.status is not None or (row.session is None and (row.until is None or row.until > moment)))
            and wanted.origin in (None, row.origin)
            and scanning.holds_words(f"{row.text} {row.domain} {row.context or ''}", wanted.q or "")
        )

    columns = lessons.c["status", "until", "origin", "text", "domain", "context", "session"]
    keep = scanning.id_filter(connection, lessons, scope, passes, *columns)
    found = scanning.by_id(connection, lessons, sources, paging, [keep])
    return scanning.filled(found, lambda ids: stored.get_many(connection, scope, ids))


def log(connection: Connection, scope: Scope, paging: Paging, subject: str | None = None) -> SearchPage[Change]:
    """All changes, or those to one lesson or workflow."""
    if subject is None:
        found = scanning.by_id(connection, changes, scanning.owners(changes, scope), paging)
    else:
        source = and_(rows.of_agent(changes, scope), changes.c.subject == subject)
        found = scanning.by_id(connection, changes, [source], paging)
    return scanning.filled(found, lambda ids: stored_changes.get_many(connection, scope, ids))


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
