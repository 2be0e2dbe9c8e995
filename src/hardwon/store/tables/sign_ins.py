"""Secrets that stand for a key for a while: a browser's cookie, or the code in a sign-in link."""

import secrets
from datetime import timedelta
from typing import Literal

from sqlalchemy import Connection, bindparam, select

from hardwon.records.identity import now
from hardwon.records.keys import Key
from hardwon.store.schema.dashboard import sign_ins
from hardwon.store.schema.server import keys
from hardwon.store.tables.keys import digest, key_of

Kind = Literal["cookie", "link"]
_VALID = (
    select(keys)
    .join(sign_ins, (sign_ins.c.tenant == keys.c.tenant) & (sign_ins.c.key == keys.c.id))
    .where(sign_ins.c.digest == bindparam("digest"), sign_ins.c.kind == bindparam("kind"))
    .where(sign_ins.c.expires_at > bindparam("now"), keys.c.revoked_at.is_(None))
)


def begin(connection: Connection, key: Key, kind: Kind, lasts: timedelta) -> str:
    """The secret, which is stored hashed."""
    secret = secrets.token_urlsafe(32)
    connection.execute(sign_ins.delete().where(sign_ins.c.tenant == key.tenant, sign_ins.c.expires_at < now()))
    row = {"tenant": key.tenant, "digest": digest(secret), "key": key.id, "kind": kind, "expires_at": now() + lasts}
    connection.execute(sign_ins.insert(), row)
    return secret


def find_valid(connection: Connection, secret: str, kind: Kind) -> Key | None:
    row = connection.execute(_VALID, {"digest": digest(secret), "kind": kind, "now": now()}).first()
    return None if row is None else key_of(row)


def end(connection: Connection, secret: str) -> bool:
    """Of several who end the same one at once, only one is told True."""
    return connection.execute(sign_ins.delete().where(sign_ins.c.digest == digest(secret))).rowcount == 1
