"""The memories of Dakera's clients, and their votes on them."""

import hashlib
from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from typing import Any

from hardwon.api.internal.access import Access
from hardwon.api.internal.dakera_sessions import Sessions
from hardwon.api.internal.scoped import Scoped, reading
from hardwon.memories import linked, search, storing
from hardwon.records import inputs
from hardwon.records.dakera import Vote
from hardwon.records.filters import Filter
from hardwon.records.identity import new_id, now
from hardwon.records.memories import Memory
from hardwon.store.tables import dakera, memories


def client_id(memory: Memory) -> str:
    return memory.id.removesuffix(_suffix(memory.user))


def agents_holding(access: Access, id: str) -> set[str]:
    """Of the whole tenant, those in which the key's user sees a memory with this client's id."""
    tenant, user = access.key.tenant, access.key.user
    ids = {inputs.name(id, "id"), id + _suffix(user)}
    with access.hardwon._database.read() as connection:
        return {agent for it in ids for agent in dakera.agents_with_memory(connection, tenant, user, it)}


class Place(Scoped):
    """Dakera has no users: a client acts for the user that its key is limited to, or else agent-wide."""

    count_memories = reading(dakera.count_memories)
    count_votes = reading(dakera.count_votes)
    _stored = reading(memories.get_many)
    _owners = reading(memories.owners)
    _votes = reading(dakera.latest_votes)

    def __init__(self, access: Access, agent: str) -> None:
        super().__init__(access.agent(agent, "read"), access.key.user)
        self._sessions = Sessions(access)

    def new_memory(self, text: str, **fields: Any) -> Memory:
        """Checked, and not yet stored. The fields are those of `Memories.add`."""
        return storing.new_memory(text, user=self.scope.user, **fields)

    def store(self, new: Sequence[Memory]) -> None:
        """Each takes the place of the user's own with its id."""
        storing.put_all(self._env, self.scope.user, new)
        for memory in new:
            if linked.LESSON_TAG in memory.tags:
                linked.follow(self._env, memory, "dakera")
        self.note_activity([memory.session for memory in new])

    def stored_ids(self, ids: Sequence[str]) -> list[str]:
        """Ids are unique in an agent. Those that a user chooses get a suffix, so that they never meet another's."""
        if (user := self.scope.user) is None:
            return list(ids)
        owners = self._owners(ids)
        return [id if id in owners and self.scope.sees(owners[id]) else id + _suffix(user) for id in ids]

    def get(self, id: str) -> Memory:
        return storing.get(self._env, self.scope, self._stored_id(id))

    def get_many(self, ids: Sequence[str]) -> list[Memory]:
        return self._stored(self.stored_ids(ids))

    def update(
        self, id: str, changed: Mapping[str, Any], merge: Callable[[Mapping[str, Any]], Mapping[str, Any]]
    ) -> Memory:
        memory = storing.update(self._env, self.scope, self._stored_id(id), changed, merge=merge, dialect="dakera")
        self.note_activity([memory.session])
        return memory

    def set_importance(self, id: str, importance: float) -> Memory:
        return storing.update(self._env, self.scope, self._stored_id(id), {"importance": importance})

    def forget(self, found: Sequence[Memory]) -> int:
        """A user's key sees the agent-wide memories too, and leaves them alone."""
        ids = [memory.id for memory in found if memory.user == self.scope.user]
        return storing.delete(self._env, self.scope, ids) if ids else 0

    def newest(self, session: str | None, limit: int, offset: int) -> list[Memory]:
        with self._env.database.snapshot() as connection:
            ids = dakera.newest_memories(connection, self.scope, session=session, limit=limit, offset=offset)
            return memories.get_many(connection, self.scope, ids)

    def rank(self, query: str, any_tag: Sequence[str], limit: int, **filters: Any) -> list[tuple[Memory, float]]:
        """The filters are those of `Memories.search`."""
        any_of = [Filter(tags=tags, **filters) for tags in [[tag] for tag in any_tag] or [[]]]
        return search.rank(self._env, self.scope, query, any_of, limit=limit)

    def matching(self, accepts: Callable[[Memory], bool], **filters: Any) -> tuple[int, list[Memory]]:
        """How many memories there are, and those that match."""
        keep, total, found = Filter(**filters), 0, []
        for memory in storing.listed(self._env, self.scope, Filter()):
            total += 1
            if keep.accepts(memory) and accepts(memory):
                found.append(memory)
        return total, found

    def vote(self, id: str, signal: str, effect: Callable[[float], float]) -> Vote | None:
        """`effect` gives the new importance from the old. None if there is no such memory."""
        ids = self.stored_ids([id])
        with self._env.database.write() as connection:
            memory = next(iter(memories.get_many(connection, self.scope, ids)), None)
            if memory is None:
                return None
            self.scope.require_own(memory.user, f"The memory {id}")
            voted = replace(memory, importance=effect(memory.importance))
            memories.update(connection, self.scope, voted, new_text=False, embedding=None)
            vote = Vote(
                id=new_id("vot"),
                user=memory.user,
                memory=memory.id,
                signal=signal,
                old_importance=memory.importance,
                new_importance=voted.importance,
                at=now(),
            )
            dakera.insert_vote(connection, self.scope, vote)
        return vote

    def latest_votes(self, id: str, limit: int) -> list[Vote]:
        return self._votes(self.get(id).id, limit)

    def note_activity(self, sessions: Sequence[str | None]) -> None:
        self._sessions.note_activity(self.scope.agent, sessions)

    def _stored_id(self, id: str) -> str:
        return self.stored_ids([inputs.name(id, "id")])[0]


def _suffix(user: str | None) -> str:
    return "" if user is None else "~" + hashlib.blake2b(user.encode(), digest_size=8).hexdigest()
