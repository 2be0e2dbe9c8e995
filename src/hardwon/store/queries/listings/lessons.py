"""List lessons and changes, newest first, and read a bounded share of the evidence on a lesson."""

from collections.abc import Sequence
from typing import Any

from sqlalchemy import Connection, Row, and_, select

from hardwon.records.effects import Finding
from hardwon.records.identity import Scope, now
from hardwon.records.lessons import IN_FORCE, MANY, Change, Lesson
from hardwon.records.listings import COUNTED_UP_TO, SERVINGS_READ, LessonFilter
from hardwon.records.pages import Paging, SearchPage
from hardwon.store.queries.listings import queues, scanning
from hardwon.store.schema.core import changes, credits, episodes, lessons
from hardwon.store.schema.improvement import holdout_tests
from hardwon.store.tables import changes as stored_changes
from hardwon.store.tables import lessons as stored
from hardwon.store.tables import rows
from hardwon.store.tables.credits import Credit


def find(connection: Connection, scope: Scope, wanted: LessonFilter, paging: Paging) -> SearchPage[Lesson]:
    """For "doubted", all that an earlier reader drew from messages: only reading those again can tell."""
    here, moment = rows.of_agent(lessons, scope), now()
    statuses: Sequence[str] = () if wanted.status == "all" else (wanted.status,) if wanted.status else IN_FORCE
    is_current = wanted.status is None and wanted.only != "unconfirmed"
    if wanted.only == "unconfirmed" and not wanted.status:
        statuses = (*IN_FORCE, "pending")
    if wanted.only == "conflicting":
        sources = [and_(here, lessons.c.id.in_(_conflicting(connection, scope)))]
    elif wanted.whose or wanted.agent_wide:
        sources = [and_(here, lessons.c.user == wanted.whose)] if scope.sees(wanted.whose) else []
    elif scope.all_users and statuses:
        sources = [and_(here, lessons.c.status == status) for status in statuses]
    else:
        sources = scanning.owners(lessons, scope)

    def passes(row: Row[Any]) -> bool:
        return (
            (not statuses or row.status in statuses)
            and (not is_current or (row.session is None and (row.until is None or row.until > moment)))
            and (not (wanted.whose or wanted.agent_wide) or row.user == wanted.whose)
            and wanted.origin in (None, row.origin)
            and (wanted.only != "unconfirmed" or row.unconfirmed)
            and (wanted.only != "doubted" or (row.origin == "user" and row.confidence is None))
            and scanning.holds_words(f"{row.text} {row.domain} {row.context or ''}", wanted.q or "")
        )

    terms = lessons.c["user", "status", "until", "origin", "text", "domain", "context", "session"]
    filters = [scanning.id_filter(connection, lessons, scope, passes, *terms, *lessons.c["unconfirmed", "confidence"])]
    filters += [lambda ids: _unserved(connection, scope, ids)] if wanted.only == "unserved" else []
    found = scanning.by_id(connection, lessons, sources, paging, filters)
    return scanning.filled(found, lambda ids: stored.get_many(connection, scope, ids))


def log(connection: Connection, scope: Scope, paging: Paging, subject: str | None = None) -> SearchPage[Change]:
    """All changes, or those to one lesson or workflow."""

    def touches(row: Row[Any]) -> bool:
        return row.subject == subject or any(edit[1] == subject for edit in row.edits)

    if subject is None:
        found = scanning.by_id(connection, changes, scanning.owners(changes, scope), paging)
    else:
        sources = [and_(rows.of_agent(changes, scope), changes.c.subject == it) for it in {subject, MANY}]
        keep = scanning.id_filter(connection, changes, scope, touches, *changes.c["subject", "edits"])
        found = scanning.by_id(connection, changes, sources, paging, [keep])
    return scanning.filled(found, lambda ids: stored_changes.get_many(connection, scope, ids))


def touched_by(connection: Connection, scope: Scope, change: str, most: int) -> list[Lesson]:
    edits = connection.scalar(select(changes.c.edits).where(rows.visible(changes, scope), changes.c.id == change))
    ids = dict.fromkeys(edit[1] for edit in edits or () if edit[0] == "lessons")
    return stored.get_many(connection, scope, list(ids)[:most])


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


def _conflicting(connection: Connection, scope: Scope) -> set[str]:
    """Both sides of the oldest conflicts that are still open."""
    flagged = queues.waiting(connection, scope, "reviews", Paging(size=COUNTED_UP_TO)).items
    rivals = stored.get_many(connection, scope, {id for it in flagged for id in it.may_conflict_with})
    in_force = {it.id for it in rivals if it.status in IN_FORCE}
    return {*in_force, *(it.id for it in flagged if in_force.intersection(it.may_conflict_with))}


def _unserved(connection: Connection, scope: Scope, ids: list[str]) -> set[str]:
    """No judged episode was given them, and none of the latest of those whom they are for."""
    # Each is ordered as its index is, or the planner would walk the table in hope of an early match.
    credited = select(credits.c.lesson).where(
        rows.of_agent(credits, scope), credits.c.lesson == lessons.c.id, credits.c.served
    )
    credit = credited.order_by(credits.c.episode).limit(1).label("credit")
    query = select(lessons.c.id, lessons.c.user, credit).where(rows.of_agent(lessons, scope))
    owners = {it.id: it.user for it in rows.by_ids(connection, query, ids) if it.credit is None}
    unseen = set(owners)
    for owner in set(owners.values()):
        theirs = {id for id, user in owners.items() if user == owner}
        source = select(episodes.c.served).where(rows.of_agent(episodes, scope)).limit(SERVINGS_READ)
        source = source.where(episodes.c.user == owner) if owner else source
        with connection.execute(source.order_by(episodes.c.at.desc(), episodes.c.id.desc())) as latest:
            for row in latest:
                unseen.difference_update(row.served["lessons"])
                if unseen.isdisjoint(theirs):
                    break
    return unseen
