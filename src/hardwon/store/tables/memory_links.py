"""The links from a vendor client's memories to the lessons, workflow versions and episodes that were made from them."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import Literal

from sqlalchemy import ColumnElement, Connection, select

from hardwon.records.identity import Scope
from hardwon.store.schema.core import episodes, feedback, lessons, workflows
from hardwon.store.schema.vendors import memory_links
from hardwon.store.tables import agents, rows

Dialect = Literal["dakera", "papr"]


@dataclass(frozen=True, kw_only=True, slots=True)
class Link:
    memory: str
    digest: str
    """Of what the memory said when the record was made."""
    user: str | None
    dialect: Dialect
    kind: str
    record: str | None
    """None if nothing came of it, as with a lesson that would override an operator's."""
    label: str | None
    """The client's own name for a workflow's version, or for a task."""
    trusted: bool


def insert(connection: Connection, scope: Scope, link: Link) -> None:
    connection.execute(memory_links.insert(), rows.key(scope) | rows.columns_of(link))


def delete(connection: Connection, scope: Scope, link: Link) -> None:
    one = (memory_links.c.memory == link.memory, memory_links.c.digest == link.digest)
    connection.execute(memory_links.delete().where(rows.of_agent(memory_links, scope), *one))


def of_memories(connection: Connection, scope: Scope, ids: Iterable[str]) -> list[Link]:
    return [link for chunk in rows.chunked(ids) for link in _links(connection, scope, memory_links.c.memory.in_(chunk))]


def to_record(connection: Connection, scope: Scope, record: str) -> list[Link]:
    return _links(connection, scope, memory_links.c.record == record)


def labelled(connection: Connection, scope: Scope, kind: str, label: str) -> list[Link]:
    """Of exactly this scope's user."""
    return _links(
        connection, scope, memory_links.c.label == label, memory_links.c.kind == kind, memory_links.c.user == scope.user
    )


def lessons_replaced_by(connection: Connection, scope: Scope, lesson: str) -> Sequence[str]:
    replaced = (lessons.c.user == scope.user, lessons.c.status == "replaced", lessons.c.replaced_by == lesson)
    return connection.scalars(select(lessons.c.id).where(rows.of_agent(lessons, scope), *replaced)).all()


def workflow_name(connection: Connection, scope: Scope, id: str) -> str | None:
    query = select(workflows.c.name).where(rows.of_agent(workflows, scope), workflows.c.id == id)
    name: str | None = connection.scalar(query)
    return name


def delete_episode(connection: Connection, scope: Scope, id: str, *, with_feedback: bool) -> None:
    connection.execute(episodes.delete().where(rows.of_agent(episodes, scope), episodes.c.id == id))
    if with_feedback:
        connection.execute(feedback.delete().where(rows.of_agent(feedback, scope), feedback.c.episode == id))
    agents.note_removed(connection, scope, "episodes", [id], agents.tick(connection, scope, "episodes"))


def _links(connection: Connection, scope: Scope, *conditions: ColumnElement[bool]) -> list[Link]:
    query = select(memory_links).where(rows.of_agent(memory_links, scope), *conditions)
    return sorted((rows.record_of(Link, row) for row in connection.execute(query)), key=lambda link: link.memory)
