"""`hw.keys`."""

import builtins
import secrets
from dataclasses import replace
from typing import get_args

from hardwon.records import inputs
from hardwon.records.errors import ConflictError, InputError, NotFoundError
from hardwon.records.identity import new_id, now
from hardwon.records.keys import Key, Role
from hardwon.store.engine.database import Database
from hardwon.store.tables import keys


class Keys:
    """The tenant's keys to the server."""

    def __init__(self, database: Database, tenant: str) -> None:
        self._database = database
        self._tenant = tenant

    def create(self, name: str, *, role: Role = "operator", agent: str | None = None, user: str | None = None) -> Key:
        """The result's `secret` cannot be read again."""
        if role not in get_args(Role):
            raise InputError(f"role must be one of {', '.join(get_args(Role))}, not {role!r:.60}.")
        secret = f"hw_{secrets.token_hex(32)}"
        key = Key(
            id=new_id("key"),
            tenant=self._tenant,
            name=inputs.name(name, "name"),
            role=role,
            agent=inputs.optional_name(agent, "agent"),
            user=inputs.optional_name(user, "user"),
            created_at=now(),
        )
        with self._database.write() as connection:
            if any(it.name == name and not it.revoked_at for it in keys.of_tenant(connection, self._tenant)):
                raise ConflictError(f"There is already a key named {name!r}. Choose another name, or revoke that one.")
            keys.insert(connection, key, secret)
        return replace(key, secret=secret)

    def revoke(self, name_or_id: str) -> None:
        """It stops working with the next request, on every server."""
        for key in self.list():
            if name_or_id in (key.name, key.id) and not key.revoked_at:
                return self._revoke(key)
        raise NotFoundError("No valid key has that name or id. `hardwon keys list` shows them.")

    def list(self) -> builtins.list[Key]:
        with self._database.read() as connection:
            return keys.of_tenant(connection, self._tenant)

    def _revoke(self, key: Key) -> None:
        with self._database.write() as connection:
            keys.revoke(connection, key)
