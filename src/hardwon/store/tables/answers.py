"""The answers to requests that carried an idempotency key, kept for a day."""

from datetime import timedelta

from sqlalchemy import Connection, LargeBinary, bindparam, case, select

from hardwon.records.identity import now
from hardwon.records.keys import KeptAnswer
from hardwon.store.schema.server import answers
from hardwon.store.tables import rows

_KEPT = timedelta(days=1)
_ONE = (answers.c.tenant == bindparam("in_tenant"), answers.c.id == bindparam("claimed"))
_EXPIRE = rows.delete_unlocked(answers, answers.c.at < bindparam("before"))
# An erasure while the request ran has taken away the claim's empty body, and the answer must not come back.
_SETTLE = (
    answers.update()
    .where(*_ONE)
    .values(body=case((answers.c.body.is_not(None), bindparam("answer", type_=LargeBinary)), else_=answers.c.body))
)


def claim(connection: Connection, tenant: str, id: str, request: str) -> KeptAnswer | None:
    """None if this caller is the first, and must now `settle` or `release` it."""
    connection.execute(_EXPIRE, {"before": now() - _KEPT})
    claimed = {"tenant": tenant, "id": id, "request": request, "body": b"", "at": now()}
    if rows.insert_if_absent(connection, answers, claimed):
        return None
    row = connection.execute(select(answers).where(*_ONE), {"in_tenant": tenant, "claimed": id}).one()
    return rows.record_of(KeptAnswer, row)


def settle(connection: Connection, tenant: str, id: str, status: int, body: bytes | None) -> None:
    connection.execute(_SETTLE, {"in_tenant": tenant, "claimed": id, "status": status, "answer": body})


def release(connection: Connection, tenant: str, id: str) -> None:
    connection.execute(answers.delete().where(*_ONE), {"in_tenant": tenant, "claimed": id})


def forget_bodies(connection: Connection, tenant: str) -> None:
    """Any of them may quote an erased user. The claims stay, so that no request runs twice."""
    connection.execute(answers.update().where(answers.c.tenant == tenant), {"body": None})
