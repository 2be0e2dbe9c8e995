"""The answers to requests that carried an idempotency key, kept for a day."""

from dataclasses import dataclass
from datetime import timedelta

from sqlalchemy import Connection, select

from hardwon.records.identity import now
from hardwon.store import rows
from hardwon.store.database import insert_if_absent
from hardwon.store.schema.server import answers

_KEPT = timedelta(days=1)


@dataclass(frozen=True, slots=True)
class Answer:
    request: str
    status: int | None
    """None while the first request runs, or if the server died during it."""
    body: bytes | None
    """None after an erasure."""


def claim(connection: Connection, tenant: str, id: str, request: str) -> Answer | None:
    """None if this caller is the first, and must now `settle` or `release` it."""
    connection.execute(answers.delete().where(answers.c.at < now() - _KEPT))
    if connection.execute(
        insert_if_absent(answers), {"tenant": tenant, "id": id, "request": request, "at": now()}
    ).rowcount:
        return None
    row = connection.execute(select(answers).where(answers.c.tenant == tenant, answers.c.id == id)).one()
    return rows.record_of(Answer, row)


def settle(connection: Connection, tenant: str, id: str, status: int, body: bytes) -> None:
    connection.execute(
        answers.update().where(answers.c.tenant == tenant, answers.c.id == id), {"status": status, "body": body}
    )


def release(connection: Connection, tenant: str, id: str) -> None:
    connection.execute(answers.delete().where(answers.c.tenant == tenant, answers.c.id == id))


def forget_bodies(connection: Connection, tenant: str) -> None:
    """Any of them may quote an erased user. The claims stay, so that no request runs twice."""
    connection.execute(answers.update().where(answers.c.tenant == tenant), {"body": None})
