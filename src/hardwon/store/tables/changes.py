"""The log of changes to lessons, workflows and facts. Each holds the edits it made, so that it can be taken back."""

from collections.abc import Mapping, Sequence
from dataclasses import astuple, dataclass, replace
from datetime import datetime
from typing import Any, Literal

from sqlalchemy import Connection, Text, cast, or_, select

from hardwon.records.errors import ConflictError, NotFoundError
from hardwon.records.identity import Scope, new_id, now
from hardwon.records.lessons import MANY, TAKEN_BACK, UPLOADED, Change, Origin
from hardwon.store.schema.columns import Moment
from hardwon.store.schema.core import changes, lessons, memories, workflows
from hardwon.store.tables import agents, rows, search_rows

_TABLES = {"lessons": lessons, "workflows": workflows, "memories": memories}


@dataclass(frozen=True, slots=True)
class Edit:
    """One column of one row, from an old value to a new one. Users' words never go here."""

    table: Literal["lessons", "workflows", "memories"]
    id: str
    column: str
    old: Any
    new: Any

    def reverse(self) -> "Edit":
        return Edit(self.table, self.id, self.column, self.new, self.old)


def make(
    connection: Connection,
    scope: Scope,
    edits: Sequence[Edit],
    *,
    action: str,
    subject: str,
    by: Origin,
    user: str | None,
    reason: str,
    evidence: Mapping[str, Any] | None = None,
) -> Change:
    """Apply edits and log them. Each row must still hold the old value, so of two writers only one wins."""
    revisions = {table: agents.tick(connection, scope, table) for table in {edit.table for edit in edits}}
    for edit in edits:
        _apply(connection, scope, edit, revisions[edit.table])
    change = Change(
        id=new_id("chg"),
        action=action,
        subject=subject,
        by=by,
        user=user,
        reason=reason,
        evidence=evidence or {},
        at=now(),
    )
    logged = [[it.isoformat() if isinstance(it, datetime) else it for it in astuple(edit)] for edit in edits]
    connection.execute(changes.insert(), rows.key(scope) | rows.columns_of(change) | {"edits": logged})
    return change


def merge(
    connection: Connection,
    scope: Scope,
    made: Sequence[Change],
    *,
    action: str,
    user: str | None,
    reason: str,
    evidence: Mapping[str, Any] | None = None,
) -> Change:
    """Log as one the changes to lessons that this transaction has made."""
    theirs = (rows.of_agent(changes, scope), changes.c.id.in_([it.id for it in made]))
    parts = sorted(connection.execute(changes.delete().where(*theirs).returning(changes.c.id, changes.c.edits)))
    change = replace(
        made[-1], action=action, subject=MANY, user=user, reason=reason, evidence=evidence or {"count": len(made)}
    )
    edits = [edit for _, some in parts for edit in some]
    connection.execute(changes.insert(), rows.key(scope) | rows.columns_of(change) | {"edits": edits})
    return change


def undo(connection: Connection, scope: Scope, id: str, *, by: Origin, reason: str) -> Change:
    row = connection.execute(select(changes).where(rows.visible(changes, scope), changes.c.id == id)).first()
    if row is None:
        raise NotFoundError(f"There is no change {id!r} for this agent and user.")
    scope.require_own(row.user, f"The change {id}")
    if row.undone_by:
        raise ConflictError(f"The change {id} was already undone, by {row.undone_by}.")
    if row.action in (UPLOADED, TAKEN_BACK):
        raise ConflictError("What was taken back has been deleted. Upload the file again.")
    edits = [_logged(*edit).reverse() for edit in reversed(row.edits)]
    if row.user is None and row.subject == MANY:
        # Some of the lessons may have been erased with their users.
        left = {
            it.id
            for it in rows.by_ids(
                connection, select(lessons.c.id).where(rows.of_agent(lessons, scope)), {it.id for it in edits}
            )
        }
        edits = [edit for edit in edits if edit.id in left]
    undoing = make(
        connection,
        scope,
        edits,
        action="undone",
        subject=row.subject,
        by=by,
        user=row.user,
        reason=reason,
        evidence={"change": id},
    )
    mark_undone(connection, scope, id, by=undoing.id)
    return undoing


def mark_undone(connection: Connection, scope: Scope, id: str, *, by: str) -> None:
    this = (rows.of_agent(changes, scope), changes.c.id == id, changes.c.undone_by.is_(None))
    if not connection.execute(changes.update().where(*this), {"undone_by": by}).rowcount:
        raise ConflictError(f"The change {id} was already undone.")


def lesson_statuses_before(connection: Connection, scope: Scope, id: str) -> dict[str, str]:
    """By id, the status that undoing a change would give each lesson whose status it set."""
    edits = connection.scalar(select(changes.c.edits).where(rows.visible(changes, scope), changes.c.id == id)) or ()
    return {it: old for table, it, column, old, _ in reversed(edits) if (table, column) == ("lessons", "status")}


def get_many(connection: Connection, scope: Scope, ids: Sequence[str]) -> list[Change]:
    return [rows.record_of(Change, row) for row in rows.visible_by_ids(connection, changes, scope, ids)]


def history(connection: Connection, scope: Scope, subject: str | None = None) -> list[Change]:
    """Oldest first: all changes, or those that touched one lesson or workflow."""
    query = select(changes).where(rows.visible(changes, scope))
    if subject is not None:
        edited = cast(changes.c.edits, Text).contains(f'"lessons","{subject}"', autoescape=True)
        query = query.where(or_(changes.c.subject == subject, edited))
    # Sorted here, since ORDER BY would draw the planner to the primary key and through every user's changes.
    return sorted((rows.record_of(Change, row) for row in connection.execute(query)), key=lambda change: change.id)


def _logged(table: Any, id: str, column: str, *values: Any) -> Edit:
    if isinstance(_TABLES[table].c[column].type, Moment):
        values = tuple(it and datetime.fromisoformat(it) for it in values)
    return Edit(table, id, column, *values)


def _apply(connection: Connection, scope: Scope, edit: Edit, revision: int) -> None:
    table = _TABLES[edit.table]
    one = (rows.of_agent(table, scope), table.c.id == edit.id)
    found = connection.execute(select(table.c[edit.column]).where(*one)).first()
    if found is None:
        raise ConflictError(f"{edit.id} has been deleted or pruned since, so this cannot be undone.")
    if (bool(found[0]) if isinstance(edit.old, bool) else found[0]) != edit.old:
        raise ConflictError(f"{edit.id} has changed since: see its history, and undo the later change first.")
    if table is memories:
        search_rows.delete(
            connection, scope, connection.execute(select(*memories.c["user", "revision", "id"]).where(*one))
        )
    values = {edit.column: edit.new, "revision": revision}
    connection.execute(table.update().where(*one), values | ({"updated_at": now()} if "updated_at" in table.c else {}))
