"""Read and write episodes."""

from collections.abc import Iterable
from typing import Any

from sqlalchemy import Connection, Row, bindparam, or_, select

from hardwon.records.briefing import Omission
from hardwon.records.episodes import EpisodeRecord, Outcome, Served, Step
from hardwon.records.errors import NotFoundError
from hardwon.records.identity import Scope
from hardwon.store import agents, rows
from hardwon.store.rows import Embedding
from hardwon.store.schema.core import episodes

_ONE = (rows.of_bound_agent(episodes), episodes.c.id == bindparam("episode"))
_INSERT = episodes.insert()
_UPDATE = episodes.update().where(*_ONE)
_GET = rows.without_vector(episodes).where(*_ONE)
_JUDGED = select(
    *episodes.c["id", "user", "at", "task", "reply", "expected", "success", "score", "rating", "share"],
    *episodes.c["vector", "embedder"],
).where(rows.of_bound_agent(episodes), episodes.c.revision > bindparam("seen"))
# `|| ''` keeps the planner off the index of users, where another is narrower.
_UNINDEXED_USER = episodes.c.user.concat("")
_SHARED_JUDGED = _JUDGED.where(or_(_UNINDEXED_USER == "", episodes.c.share.is_not(None)))
_OWN_JUDGED = _JUDGED.where(episodes.c.user == bindparam("user"))


def insert(connection: Connection, scope: Scope, episode: EpisodeRecord, embedding: Embedding | None) -> None:
    agents.admit_embedder(connection, scope, embedding)
    values = rows.key(scope) | _columns(episode) | rows.embedding_columns(embedding)
    connection.execute(_INSERT, values | {"revision": _revision(connection, scope, episode)})


def update(connection: Connection, scope: Scope, before: EpisodeRecord, after: EpisodeRecord) -> None:
    revision = _revision(connection, scope, after)
    if revision and before.outcome and before.outcome.share:
        # It may no longer be shared. If it still is, the shared index finds it again by its new revision.
        agents.note_removed(connection, scope, "episodes", [after.id], revision)
    connection.execute(_UPDATE, rows.bound(scope, episode=after.id, revision=revision) | _columns(after))


def get(connection: Connection, scope: Scope, id: str) -> EpisodeRecord:
    row = connection.execute(_GET, rows.bound(scope, episode=id)).first()
    if row is None or not scope.sees(row.user):
        raise NotFoundError(f"There is no episode {id!r} for this agent and user.")
    return _episode(row)


def get_many(connection: Connection, scope: Scope, ids: Iterable[str]) -> list[EpisodeRecord]:
    return [_episode(row) for row in rows.visible_by_ids(connection, episodes, scope, ids)]


def page(
    connection: Connection,
    scope: Scope,
    *,
    after: str | None,
    newest_first: bool = False,
    ref: str | None = None,
    session: str | None = None,
) -> list[EpisodeRecord]:
    query = rows.without_vector(episodes).where(rows.of_agent(episodes, scope))
    if ref is None and session is None:
        found = rows.visible_page(connection, query, scope, after=after, newest_first=newest_first)
        return [_episode(row) for row in found]
    if not scope.all_users:
        query = query.where(_UNINDEXED_USER.in_({"", scope.user or ""}))
    if ref is not None:
        query = query.where(episodes.c.ref == ref)
    if session is not None:
        query = query.where(episodes.c.session == session)
    return [_episode(row) for row in connection.execute(rows.page(query, after=after, newest_first=newest_first))]


def judged_since(connection: Connection, scope: Scope, seen: int) -> list[Row[Any]]:
    """Episodes with an outcome or a rating, in that order of time: a user's own or, with no user, the shared ones."""
    query = _SHARED_JUDGED if scope.user is None else _OWN_JUDGED
    found = connection.execute(query.order_by(episodes.c.revision), rows.bound(scope, user=scope.user, seen=seen))
    return list(found)


def _revision(connection: Connection, scope: Scope, episode: EpisodeRecord) -> int | None:
    """Only a judged episode is indexed, so beginning one leaves every cache as it is."""
    judged = episode.outcome is not None or episode.rating is not None
    return agents.tick(connection, scope, "episodes") if judged else None


def _columns(episode: EpisodeRecord) -> dict[str, Any]:
    outcome, served = episode.outcome, episode.served
    return rows.columns_of(episode, without=["outcome"]) | {
        "served": rows.columns_of(served) | {"left_out": [rows.columns_of(it) for it in served.left_out]},
        "steps": [rows.columns_of(step) for step in episode.steps],
        "outcome_at": outcome and outcome.at,
        "success": outcome and outcome.success,
        "score": outcome and outcome.score,
        "expected": outcome and outcome.expected,
        "share": outcome and outcome.share,
        "outcome_metadata": outcome.metadata if outcome else {},
    }


def _episode(row: Row[Any]) -> EpisodeRecord:
    lists = {
        "memories": tuple(row.served["memories"]),
        "left_out": tuple(Omission(**omission) for omission in row.served["left_out"]),
    }
    return rows.record_of(
        EpisodeRecord,
        row,
        served=Served(**row.served | lists),
        steps=tuple(Step(**step) for step in row.steps),
        outcome=row.outcome_at and rows.record_of(Outcome, row, metadata=row.outcome_metadata, at=row.outcome_at),
    )
