"""Add, read, change and delete the memories of Papr's clients."""

from collections.abc import Mapping, Sequence
from datetime import datetime
from typing import Any

from hardwon.api.internal.papr.reach import Reach
from hardwon.memories import linked, storing
from hardwon.records.errors import NotFoundError
from hardwon.records.filters import Filter
from hardwon.records.memories import Memory
from hardwon.store.tables import papr


class PaprMemories(Reach):
    def new(self, text: str, user: str | None, metadata: Mapping[str, Any], at: datetime | None) -> Memory:
        """Checked, and not yet stored."""
        return storing.new_memory(text, user=self._access.user(user), metadata=metadata, at=at)

    def store(self, new: Sequence[Memory]) -> None:
        storing.add(self._env, new, merge=False)
        if users := {memory.user for memory in new if memory.user is not None}:
            with self._env.database.write() as connection:
                for user in sorted(users):
                    papr.enrol(connection, self._env.scope(), user)
        for memory in new:
            linked.follow(self._env, memory, "papr")

    def get(self, id: str) -> Memory:
        memory = storing.get(self._env, self.scope, id)
        if not self.scope.all_users and memory.user is None:
            raise NotFoundError(f"There is no memory {id!r} for this agent and user.")
        return memory

    def owned_by(self, user: str | None) -> list[Memory]:
        """By that user, or else the key's own, or else by no one."""
        scope = self._env.scope(self._access.user(user))
        return [memory for memory in storing.listed(self._env, scope, Filter()) if memory.user == scope.user]

    def update(self, memory: Memory, changed: Mapping[str, Any], metadata: Mapping[str, Any]) -> Memory:
        """Take a memory from `get`. The metadata is added to what it has."""
        scope = self._env.scope(memory.user)
        return storing.update(
            self._env, scope, memory.id, changed, merge=lambda old: {**old, **metadata}, dialect="papr"
        )

    def delete(self, id: str) -> None:
        storing.delete(self._env, self._env.scope(self.get(id).user), [id])

    def delete_all(self, user: str | None) -> int:
        if (user := self._access.user(user)) is None:
            self._access.require_all_users()
        ids = [memory.id for memory in self.owned_by(user)]
        return storing.delete(self._env, self._env.scope(user), ids) if ids else 0
