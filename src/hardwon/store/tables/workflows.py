"""Read and write the versions of workflows. Their status changes through `store.changes`."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

from sqlalchemy import Connection, Row, bindparam, select

from hardwon.records.identity import Scope
from hardwon.records.memories import Embedding
from hardwon.records.workflows import Workflow
from hardwon.store.schema.core import episodes, workflows
from hardwon.store.schema.improvement import tallies
from hardwon.store.tables import agents, rows

_ONE_TALLY = (
    rows.of_bound_agent(tallies),
    tallies.c.workflow == bindparam("of_workflow"),
    tallies.c.version == bindparam("of_version"),
)
_TALLY = select(tallies).where(*_ONE_TALLY)
_SAVE_TALLY = tallies.update().where(*_ONE_TALLY)
_PARENT = select(workflows.c.parent).where(
    rows.of_bound_agent(workflows),
    workflows.c.name == bindparam("of_workflow"),
    workflows.c.version == bindparam("of_version"),
    workflows.c.status == "live",
)


@dataclass(frozen=True, slots=True)
class Tally:
    """The live results of one version."""

    outcomes: int = 0
    total: float = 0.0
    watched: bool = False
    """It is rolled back if they turn out worse than its parent's."""


def insert(connection: Connection, scope: Scope, workflow: Workflow, embedding: Embedding | None) -> None:
    agents.admit_embedder(connection, scope, embedding)
    values = rows.key(scope) | rows.columns_of(workflow) | rows.embedding_columns(embedding)
    connection.execute(workflows.insert(), values | {"revision": agents.tick(connection, scope, "workflows")})


def versions(connection: Connection, scope: Scope, name: str | None = None) -> list[Workflow]:
    """Of one workflow or of all, oldest first."""
    query = rows.without_vector(workflows).where(rows.of_agent(workflows, scope))
    if name is not None:
        query = query.where(workflows.c.name == name)
    return [_workflow(row) for row in connection.execute(query.order_by(workflows.c.name, workflows.c.version))]


def changed_since(connection: Connection, scope: Scope, seen: int) -> list[tuple[Workflow, Embedding | None]]:
    query = select(workflows).where(rows.of_agent(workflows, scope), workflows.c.revision > seen)
    return [(_workflow(row), rows.embedding_of(row)) for row in connection.execute(query)]


def tally(connection: Connection, scope: Scope, name: str, version: int) -> Tally:
    row = connection.execute(_TALLY, rows.bound(scope, of_workflow=name, of_version=version)).first()
    return Tally() if row is None else rows.record_of(Tally, row)


def save_tally(connection: Connection, scope: Scope, name: str, version: int, counted: Tally) -> None:
    values = rows.columns_of(counted)
    if not connection.execute(_SAVE_TALLY, rows.bound(scope, of_workflow=name, of_version=version) | values).rowcount:
        rows.insert_if_absent(connection, tallies, rows.key(scope) | {"workflow": name, "version": version} | values)


def parent_if_live(connection: Connection, scope: Scope, name: str, version: int) -> int | None:
    parent: int | None = connection.scalar(_PARENT, rows.bound(scope, of_workflow=name, of_version=version))
    return parent


def outcomes(connection: Connection, scope: Scope, name: str) -> Iterator[Row[Any]]:
    """How each episode that was served this workflow went, for every user."""
    query = select(*episodes.c["workflow_version", "success", "score", "rating", "outcome_metadata"])
    yield from connection.execute(query.where(rows.of_agent(episodes, scope), episodes.c.workflow == name))


def _workflow(row: Row[Any]) -> Workflow:
    return rows.record_of(Workflow, row, episodes=tuple(row.episodes))
