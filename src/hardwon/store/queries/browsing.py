"""Filter, order and count memories, episodes, lessons and workflow versions."""

from collections.abc import Generator, Iterator, Sequence
from typing import Any

from sqlalchemy import ColumnElement, Connection, Row, Table, and_, case, func, or_, select

from hardwon.records.identity import Scope, now
from hardwon.records.listings import Kind, Order, Selection
from hardwon.store.schema.core import episodes, lessons, memories, workflows
from hardwon.store.tables import rows

_TABLES: dict[Kind, Table] = {"memories": memories, "episodes": episodes, "lessons": lessons, "workflows": workflows}
_UNRECORDED = -1
"""Sorts below every number that can be recorded."""

_GRADE = func.coalesce(episodes.c.score, episodes.c.rating)
_DERIVED: dict[tuple[Kind, str], ColumnElement[Any]] = {
    ("memories", "time"): memories.c.at,
    ("episodes", "time"): episodes.c.at,
    ("lessons", "time"): lessons.c.created_at,
    ("workflows", "time"): workflows.c.created_at,
    ("episodes", "text"): episodes.c.task,
    # `records.episodes.succeeded`, in SQL.
    ("episodes", "succeeded"): case(
        (episodes.c.success.is_not(None), episodes.c.success), (_GRADE > 0.5, True), (_GRADE < 0.5, False)
    ),
    ("lessons", "under_review"): lessons.c.review.is_not(None),
    ("workflows", "under_review"): workflows.c.review.is_not(None),
}


def scan(
    connection: Connection, scope: Scope, selection: Selection, columns: Sequence[str], order: Order
) -> Generator[Row[Any]]:
    """Each row's id, its `position` in the order, and the columns. Close the iterator before the connection."""
    id, position = _column(selection.kind, "id"), _column(selection.kind, order.column)
    if position.nullable:
        position = func.coalesce(position, _UNRECORDED)
    wanted = (_column(selection.kind, name).label(name) for name in dict.fromkeys(columns))
    query = select(id, position.label("position"), *wanted).where(*_conditions(scope, selection))
    if order.after:
        value, last = order.after
        beyond = (position < value, id < last) if order.descending else (position > value, id > last)
        query = query.where(or_(beyond[0], and_(position == value, beyond[1])))
    with connection.execute(query.order_by(*(it.desc() if order.descending else it for it in (position, id)))) as found:
        yield from found


def count(connection: Connection, scope: Scope, selection: Selection) -> int:
    query = select(func.count()).select_from(_TABLES[selection.kind]).where(*_conditions(scope, selection))
    return connection.execute(query).scalar_one()


def _column(kind: Kind, name: str) -> ColumnElement[Any]:
    return _DERIVED[kind, name] if (kind, name) in _DERIVED else _TABLES[kind].c[name]


def _conditions(scope: Scope, selection: Selection) -> Iterator[ColumnElement[bool]]:
    kind, table = selection.kind, _TABLES[selection.kind]
    yield (rows.of_agent if kind == "workflows" else rows.visible)(table, scope)
    if kind == "memories":
        yield or_(memories.c.expires_at.is_(None), memories.c.expires_at > now())
    if kind == "lessons" and scope.user is not None:
        # What was said in a session with no user is no other user's to read.
        yield or_(lessons.c.user == scope.user, lessons.c.session.is_(None))
    yield from (_column(kind, name).in_(values) for name, values in selection.one_of.items())
    yield from (_column(kind, name) >= least for name, least in selection.at_least.items())
    if selection.until is not None:
        yield _column(kind, "time") <= selection.until
    if selection.contains is not None:
        yield _column(kind, "text").icontains(selection.contains, autoescape=True)
