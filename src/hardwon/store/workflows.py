"""Read and write the versions of workflows. Their status changes through `store.changes`."""

from typing import Any

from sqlalchemy import Connection, Row, select

from hardwon.records.identity import Scope
from hardwon.records.workflows import Workflow
from hardwon.store import agents, rows
from hardwon.store.rows import Embedding
from hardwon.store.schema.core import workflows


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


def _workflow(row: Row[Any]) -> Workflow:
    return rows.record_of(Workflow, row, episodes=tuple(row.episodes))
