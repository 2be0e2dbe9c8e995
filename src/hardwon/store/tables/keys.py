"""Read and write the server's keys."""

import hashlib
from typing import Any

from sqlalchemy import Connection, Row, bindparam, select

from hardwon.records.identity import now
from hardwon.records.keys import Key
from hardwon.store.schema.server import keys
from hardwon.store.tables import rows

_VALID = select(keys).where(keys.c.digest == bindparam("digest"), keys.c.revoked_at.is_(None))


def insert(connection: Connection, key: Key, secret: str) -> None:
    columns = rows.columns_of(key, without=["agent", "user", "secret"])
    connection.execute(
        keys.insert(), columns | {"only_agent": key.agent, "only_user": key.user, "digest": digest(secret)}
    )


def find_valid(connection: Connection, secret: str) -> Key | None:
    row = connection.execute(_VALID, {"digest": digest(secret)}).first()
    return None if row is None else key_of(row)


def of_tenant(connection: Connection, tenant: str) -> list[Key]:
    return [key_of(row) for row in connection.execute(select(keys).where(keys.c.tenant == tenant).order_by(keys.c.id))]


def any_valid(connection: Connection) -> bool:
    """In any tenant."""
    return connection.scalar(select(keys.c.id).where(keys.c.revoked_at.is_(None)).limit(1)) is not None


def revoke(connection: Connection, key: Key) -> None:
    connection.execute(keys.update().where(keys.c.tenant == key.tenant, keys.c.id == key.id), {"revoked_at": now()})


def delete_of_user(connection: Connection, tenant: str, user: str) -> int:
    return connection.execute(keys.delete().where(keys.c.tenant == tenant, keys.c.only_user == user)).rowcount


def digest(secret: str) -> str:
    """A key is 256 random bits, so a quick hash is as safe as a slow one."""
    return hashlib.sha256(secret.encode(errors="replace")).hexdigest()


def key_of(row: Row[Any]) -> Key:
    return rows.record_of(Key, row, agent=row.only_agent, user=row.only_user)
