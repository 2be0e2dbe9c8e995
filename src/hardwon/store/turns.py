"""Find the episode behind a turn of a conversation."""

from typing import Any

from sqlalchemy import Connection, Row, bindparam, select

from hardwon.records.identity import Scope
from hardwon.store import rows
from hardwon.store.schema.core import episodes

_RECENT = 20
# `|| ''` keeps the planner on the index of references.
_OF_USER = (
    select(*episodes.c["id", "reply", "ending"])
    .where(rows.of_bound_agent(episodes), episodes.c.ref == bindparam("ref"))
    .where(episodes.c.user.concat("") == bindparam("user"))
    .order_by(episodes.c.id.desc())
    .limit(_RECENT)
)
_OF_SESSION = _OF_USER.where(episodes.c.session.concat("") == bindparam("session"))


def recent(connection: Connection, scope: Scope, ref: str, session: str | None) -> list[Row[Any]]:
    """The latest episodes of exactly this scope's user that have this reference, newest first."""
    query = _OF_USER if session is None else _OF_SESSION
    return list(connection.execute(query, rows.bound(scope, ref=ref, user=scope.user or "", session=session)))
