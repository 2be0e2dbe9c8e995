"""Read and write episodes."""

from collections.abc import Iterable, Sequence
from dataclasses import fields
from typing import Any

from sqlalchemy import Connection, Row, bindparam, func

from hardwon.records.briefing import Omission
from hardwon.records.episodes import EpisodeRecord, Outcome, Served, Step
from hardwon.records.errors import NotFoundError
from hardwon.records.identity import UNKNOWN, Scope
from hardwon.records.memories import Embedding
from hardwon.records.secrets import mask
from hardwon.store.schema.core import episodes
from hardwon.store.tables import agents, rows
from hardwon.store.tables.agents import AgentState

_FIELDS = tuple(field.name for field in fields(EpisodeRecord))
_ONE = (rows.of_bound_agent(episodes), episodes.c.id == bindparam("episode"))
_INSERT = episodes.insert()
_UPDATE = episodes.update().where(*_ONE)
_GET = rows.without_vector(episodes).where(*_ONE)
# `|| ''` keeps the planner off the index of users, where another is narrower.
_UNINDEXED_USER = episodes.c.user.concat("")
_OF_UNKNOWN = func.substr(episodes.c.user, 1, len(UNKNOWN)) == UNKNOWN


def insert(connection: Connection, scope: Scope, episode: EpisodeRecord, embedding: Embedding | None) -> None:
    insert_all(connection, scope, [(episode, embedding)], agents.state(connection, scope))


def insert_all(
    connection: Connection, scope: Scope, new: Sequence[tuple[EpisodeRecord, Embedding | None]], state: AgentState
) -> None:
    """Take one embedder's episodes, oldest first, and the agent's state as read in this transaction."""
    embedding = new[0][1]
    if state == AgentState() or (embedding and (embedding.embedder != state.embedder or state.former_embedder)):
        agents.admit_embedder(connection, scope, embedding)
    revision, values = state.episodes, []
    for episode, embedding in new:
        revision += (judged := _is_judged(episode))
        indexed = rows.embedding_columns(embedding) | {"revision": revision if judged else None}
        values.append(rows.key(scope) | _columns(episode, _FIELDS) | indexed)
    if revision > state.episodes:
        agents.amend(connection, scope, episodes=revision)
    connection.execute(_INSERT, values)


def update(connection: Connection, scope: Scope, before: EpisodeRecord, after: EpisodeRecord) -> None:
    """Write only what differs from `before`, which was read in this transaction."""
    values = _columns(after, [name for name in _FIELDS if getattr(after, name) is not getattr(before, name)])
    if _is_judged(after):
        values["revision"] = agents.tick(connection, scope, "episodes")
        if before.outcome and before.outcome.share:
            # It may no longer be shared. If it still is, the shared index finds it again by its new revision.
            agents.note_removed(connection, scope, "episodes", [after.id], values["revision"])
    elif _is_judged(before):
        values["revision"] = None
    if values:
        connection.execute(_UPDATE, rows.bound(scope, episode=after.id) | values)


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
    unknown_too: bool = False,
) -> list[EpisodeRecord]:
    query = rows.without_vector(episodes).where(rows.of_agent(episodes, scope))
    if ref is None and session is None:
        found = rows.visible_page(connection, query, scope, after=after, newest_first=newest_first)
        if unknown_too:
            # The range holds the prefix in any collation, and ordering by an expression keeps the planner on it.
            near = query.where(_OF_UNKNOWN, episodes.c.user.between("sessio", "sessip"))
            order = episodes.c.id.concat("")
            of_unknown = rows.page(near, after=after, newest_first=newest_first).order_by(None)
            of_unknown = of_unknown.order_by(order.desc() if newest_first else order)
            found = sorted([*found, *connection.execute(of_unknown)], key=lambda row: row.id, reverse=newest_first)
        return [_episode(row) for row in found[: rows.PAGE]]
    if not scope.all_users:
        visible = _UNINDEXED_USER.in_({"", scope.user or ""})
        query = query.where(visible | _OF_UNKNOWN if unknown_too else visible)
    if ref is not None:
        query = query.where(episodes.c.ref == ref)
    if session is not None:
        query = query.where(episodes.c.session == session)
    return [_episode(row) for row in connection.execute(rows.page(query, after=after, newest_first=newest_first))]


def _is_judged(episode: EpisodeRecord) -> bool:
    """Only a judged episode is indexed, so beginning one leaves every cache as it is."""
    return episode.outcome is not None or episode.rating is not None


def _columns(episode: EpisodeRecord, names: Iterable[str]) -> dict[str, Any]:
    """The columns that hold these fields."""
    values, served = {name: getattr(episode, name) for name in names}, episode.served
    if "served" in values:
        values["served"] = rows.columns_of(served) | {"left_out": [rows.columns_of(it) for it in served.left_out]}
    if "steps" in values:
        values["steps"] = [rows.columns_of(step) for step in episode.steps]
    if "outcome" in values:
        outcome = values.pop("outcome")
        values |= {name: outcome and getattr(outcome, name) for name in ("success", "score", "expected", "share")}
        values |= {"outcome_at": outcome and outcome.at, "outcome_metadata": outcome.metadata if outcome else {}}
    return values


def _episode(row: Row[Any]) -> EpisodeRecord:
    lists = {
        "memories": tuple(row.served["memories"]),
        "left_out": tuple(Omission(**omission) for omission in row.served["left_out"]),
    }
    return rows.record_of(
        EpisodeRecord,
        row,
        # An earlier release stored them as they were said.
        task=mask(row.task),
        reply=row.reply and mask(row.reply),
        served=Served(**row.served | lists),
        steps=tuple(Step(**step) for step in row.steps),
        outcome=row.outcome_at and rows.record_of(Outcome, row, metadata=row.outcome_metadata, at=row.outcome_at),
    )
