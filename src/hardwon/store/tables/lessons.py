"""Read and write lessons. Later edits go through `store.changes`, so that they can be undone."""

from collections.abc import Iterable, Sequence
from datetime import datetime
from typing import Any

from sqlalchemy import ColumnElement, Connection, Row, bindparam, select

from hardwon.records.errors import NotFoundError
from hardwon.records.identity import Scope
from hardwon.records.lessons import IN_FORCE, Check, Lesson, Source, Status
from hardwon.records.memories import Embedding
from hardwon.records.secrets import mask
from hardwon.store.schema.core import lessons
from hardwon.store.tables import agents, rows

_CHANGED = select(lessons).where(
    rows.of_bound_agent(lessons), lessons.c.user == bindparam("user"), lessons.c.revision > bindparam("seen")
)


def insert(connection: Connection, scope: Scope, lesson: Lesson, embedding: Embedding | None) -> None:
    agents.admit_embedder(connection, scope, embedding)
    values = rows.columns_of(lesson, without=["source"]) | rows.columns_of(lesson.source)
    values["checks"] = [rows.columns_of(check) for check in lesson.checks]
    values["revision"] = agents.tick(connection, scope, "lessons")
    connection.execute(lessons.insert(), rows.key(scope) | values | rows.embedding_columns(embedding))


def get(connection: Connection, scope: Scope, id: str) -> Lesson:
    for lesson in get_many(connection, scope, [id]):
        return lesson
    raise NotFoundError(f"There is no lesson {id!r} for this agent and user.")


def get_many(connection: Connection, scope: Scope, ids: Iterable[str]) -> list[Lesson]:
    return [
        _lesson(row, scope) for row in rows.visible_by_ids(connection, lessons, scope, ids) if _is_shown(row, scope)
    ]


def with_status(connection: Connection, scope: Scope, statuses: Sequence[Status]) -> list[Lesson]:
    """Newest first."""
    query = rows.without_vector(lessons).where(_seen_with(scope, statuses))
    # Sorted here, since ORDER BY would draw the planner to the primary key and through every user's lessons.
    found = (_lesson(row, scope) for row in connection.execute(query) if _is_shown(row, scope))
    return sorted(found, key=lambda it: it.id, reverse=True)


def standing_of_operators(connection: Connection, scope: Scope) -> list[Lesson]:
    mine = (_seen_with(scope, IN_FORCE), lessons.c.origin == "operator", lessons.c.standing)
    return [_lesson(row, scope) for row in connection.execute(rows.without_vector(lessons).where(*mine))]


def inferred_with_status(
    connection: Connection, scope: Scope, statuses: Sequence[Status]
) -> list[tuple[Lesson, Embedding | None]]:
    query = select(lessons).where(_seen_with(scope, statuses), lessons.c.origin == "inferred")
    return [(_lesson(row, scope), rows.embedding_of(row)) for row in connection.execute(query)]


def waiting(connection: Connection, scope: Scope, *, drawn_from: str | None) -> list[Lesson]:
    """The scope's very own that are pending."""
    own = (lessons.c.user == scope.user, lessons.c.drawn_from.is_not_distinct_from(drawn_from))
    query = rows.without_vector(lessons).where(_seen_with(scope, ["pending"]), *own)
    return [_lesson(row, scope) for row in connection.execute(query)]


def retired_after(
    connection: Connection, scope: Scope, moment: datetime | None
) -> list[tuple[Lesson, Embedding | None]]:
    """The scope's very own that were taken back after a moment or, with none, at any known time."""
    later = lessons.c.said_at.is_not(None) if moment is None else lessons.c.said_at > moment
    query = select(lessons).where(_seen_with(scope, ["retired"]), lessons.c.user == scope.user, later)
    return [(_lesson(row, scope), rows.embedding_of(row)) for row in connection.execute(query)]


def changed_since(connection: Connection, scope: Scope, seen: int) -> list[tuple[Lesson, Embedding | None]]:
    """The lessons of exactly this scope's user, whatever their status."""
    found = connection.execute(_CHANGED, rows.bound(scope, user=scope.user, seen=seen))
    return sorted(((_lesson(row, scope), rows.embedding_of(row)) for row in found), key=lambda pair: pair[0].id)


def _seen_with(scope: Scope, statuses: Sequence[Status]) -> ColumnElement[bool]:
    # `|| ''` keeps the planner off the index of statuses, which leads through every user's lessons.
    status = lessons.c.status if scope.all_users else lessons.c.status.concat("")
    return rows.visible(lessons, scope) & status.in_(statuses)


def _is_shown(row: Row[Any], scope: Scope) -> bool:
    """What was said in one session with no user is no other user's to read, until an operator shares it."""
    return row.user is not None or row.session is None or scope.user is None


def _lesson(row: Row[Any], scope: Scope) -> Lesson:
    # What was inferred for everyone may quote anyone, and the words around a shared rule are still their speaker's.
    private = (row.origin == "inferred" and row.user is None and not scope.all_users) or (row.drawn_from and scope.user)
    return rows.record_of(
        Lesson,
        row,
        # An earlier release stored them as they were said.
        text=mask(row.text),
        checks=tuple(Check(**check) for check in row.checks),
        source=Source(words=None if private else row.words and mask(row.words), episodes=tuple(row.episodes)),
        may_conflict_with=tuple(row.may_conflict_with),
        drawn_from=row.drawn_from if scope.user is None else None,
        unconfirmed=bool(row.unconfirmed),
    )
