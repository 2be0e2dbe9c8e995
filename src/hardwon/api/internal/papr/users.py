"""Papr's users. Their external id is the user's name everywhere else."""

from dataclasses import replace
from typing import Any

from hardwon.api.internal.papr.reach import Reach
from hardwon.records import inputs
from hardwon.records.errors import NotFoundError
from hardwon.records.identity import now
from hardwon.records.papr import User
from hardwon.store.queries import erasure
from hardwon.store.tables import papr


class Users(Reach):
    def create(self, name: str, email: str | None, metadata: dict[str, Any] | None) -> User:
        """Or give the one that has this name."""
        self._access.user(inputs.name(name, "external_id"))
        email, about = inputs.optional_name(email or None, "email"), inputs.metadata(metadata)
        with self._env.database.write() as connection:
            return papr.enrol(connection, self._env.scope(), name, email=email, about=about)

    def get(self, id: str) -> User:
        for user in self._find(id=inputs.name(id, "user_id")):
            return user
        raise NotFoundError(f"There is no user {id!r}.")

    def id_of(self, name: str) -> str:
        """A user whom no Papr client has written for has only their name."""
        return next((found.id for found in self._find(user=name)), name)

    def find(self, name: str | None, email: str | None, *, limit: int, offset: int) -> tuple[list[User], int]:
        """Some of those that match, and how many do."""
        user, email = self._access.user(inputs.optional_name(name, "external_id")), inputs.optional_name(email, "email")
        if user is None:
            self._access.require_all_users()
        with self._env.database.snapshot() as connection:
            found = papr.find_users(connection, self.scope, user=user, email=email, limit=limit, offset=offset)
            return found, papr.count_users(connection, self.scope, user=user, email=email)

    def update(self, id: str, name: str | None, email: str | None, metadata: dict[str, Any] | None) -> User:
        """What is None is kept."""
        access, scope = self._access, self._env.scope()
        with access.hardwon._database.write() as connection:
            user = replace(self.get(id), updated_at=now())
            if email is not None:
                user = replace(user, email=inputs.optional_name(email or None, "email"))
            if metadata is not None:
                user = replace(user, metadata=inputs.metadata(metadata))
            if name is not None and name != user.user:
                access.require_all_users()
                papr.rename_user(connection, scope, user.user, inputs.name(name, "external_id"))
                papr.rename_in_keys(connection, scope, user.user, name, in_every_agent=access.key.agent is None)
                user = replace(user, user=name)
            papr.update_user(connection, scope, user)
        return user

    def erase(self, id: str, *, is_external: bool) -> str:
        """All that the agent holds of them. Returns the id that they had."""
        env = self._env
        self._access.require_may_erase(env.agent)
        name = inputs.name(id, "id") if is_external else self.get(id).user
        with env.database.write() as connection:
            known = papr.find_users(connection, self.scope, user=name)
            allowed = self._access.key.user in (None, name)
            if not allowed or not any(erasure.erase(connection, env.tenant, name, only_in=env.agent).values()):
                raise NotFoundError(f"There is no user {id!r}.")
        env.cache.clear()
        env.database.scrub()
        return known[0].id if known else id

    def _find(self, *, id: str | None = None, user: str | None = None) -> list[User]:
        with self._env.database.read() as connection:
            return papr.find_users(connection, self.scope, id=id, user=user)
