"""Read and write the feedback given on episodes."""

from typing import Any

from sqlalchemy import Connection, Row, bindparam, select

from hardwon.records.episodes import Feedback, RuleReceipt
from hardwon.records.errors import NotFoundError
from hardwon.records.identity import Scope
from hardwon.records.secrets import mask
from hardwon.store.schema.core import episodes, feedback
from hardwon.store.tables import rows

_DELETE = feedback.delete().where(rows.of_bound_agent(feedback), feedback.c.id == bindparam("id"))
_OF_EPISODE = select(feedback).where(rows.of_bound_agent(feedback), feedback.c.episode == bindparam("episode"))


def save(connection: Connection, scope: Scope, given: Feedback) -> None:
    """Store feedback, in place of an earlier try at reading it."""
    connection.execute(_DELETE, rows.bound(scope, id=given.id))
    receipts = [rows.columns_of(rule) for rule in given.rules]
    connection.execute(feedback.insert(), rows.key(scope) | rows.columns_of(given) | {"rules": receipts})


def get(connection: Connection, scope: Scope, id: str) -> Feedback:
    for row in rows.visible_by_ids(connection, feedback, scope, [id]):
        return _feedback(row)
    raise NotFoundError(f"There is no feedback {id!r} for this agent and user.")


def latest(connection: Connection, scope: Scope, count: int) -> list[tuple[Feedback, str | None]]:
    """The last messages of the scope's own user, each with its episode's session."""
    own = (rows.of_agent(feedback, scope), feedback.c.user == scope.user, feedback.c.message.is_not(None))
    session = select(episodes.c.session).where(rows.of_agent(episodes, scope), episodes.c.id == feedback.c.episode)
    query = select(feedback, session.scalar_subquery().label("session")).where(*own)
    return [
        (_feedback(row), row.session) for row in connection.execute(query.order_by(feedback.c.id.desc()).limit(count))
    ]


def with_key(connection: Connection, scope: Scope, session: str, key: str) -> Feedback | None:
    """That given under a key, on any episode of a session."""
    in_session = select(episodes.c.id).where(rows.of_agent(episodes, scope), episodes.c.session == session)
    query = select(feedback).where(
        rows.of_agent(feedback, scope), feedback.c.episode.in_(in_session), feedback.c.key == key
    )
    return next(map(_feedback, connection.execute(query)), None)


def of_episode(connection: Connection, scope: Scope, episode: str) -> list[Feedback]:
    found = connection.execute(_OF_EPISODE, rows.bound(scope, episode=episode))
    return sorted(map(_feedback, found), key=lambda given: given.id)


def page(connection: Connection, scope: Scope, *, after: str | None) -> list[Feedback]:
    query = select(feedback).where(rows.visible(feedback, scope))
    return [_feedback(row) for row in connection.execute(rows.page(query, after=after))]


def _feedback(row: Row[Any]) -> Feedback:
    return rows.record_of(
        Feedback,
        row,
        message=row.message and mask(row.message),
        edited=row.edited and mask(row.edited),
        rules=tuple(RuleReceipt(**rule) for rule in row.rules),
        facts=tuple(row.facts or ()),
    )
