"""`agent.memories`."""

import builtins
from collections.abc import Iterable, Iterator, Mapping, Sequence
from datetime import datetime
from inspect import signature
from typing import Any

from hardwon.agent_env import AgentEnv
from hardwon.memories import search
from hardwon.memories import storing as memories
from hardwon.records import inputs
from hardwon.records.errors import InputError
from hardwon.records.filters import Filter
from hardwon.records.memories import Hit, Memory
from hardwon.records.where import parse

_FIELDS = tuple(signature(memories.new_memory).parameters)


class Memories:
    """A call with a user reaches that user's memories and the agent-wide ones; with none, only the agent-wide."""

    def __init__(self, env: AgentEnv) -> None:
        self._env = env

    def add(
        self,
        text: str,
        *,
        user: str | None = None,
        session: str | None = None,
        metadata: Mapping[str, Any] | None = None,
        tags: Sequence[str] = (),
        importance: float | None = None,
        at: datetime | None = None,
        expires_at: datetime | None = None,
    ) -> Memory:
        """If one with the same user, session, text and metadata is there, it takes the other arguments instead.

        It is then returned with `duplicate` set. A new memory's importance is 0.5 unless given.
        """
        memory = memories.new_memory(
            text,
            user=user,
            session=session,
            metadata=metadata,
            tags=tags,
            importance=importance,
            at=at,
            expires_at=expires_at,
        )
        return memories.add(self._env, [memory], given=[_given(memory, {"importance": importance, "at": at})])[0]

    def add_many(self, items: Iterable[Mapping[str, Any]]) -> builtins.list[Memory]:
        """Each item holds the arguments of `add`. All are stored or none; the results are in order."""
        if isinstance(items, str | Mapping) or not isinstance(items, Iterable):
            raise InputError('add_many takes a list of dicts, such as [{"text": "..."}].')
        pairs = [(_from_item(item, index), item) for index, item in enumerate(items)]
        return memories.add(self._env, [memory for memory, _ in pairs], given=[_given(*pair) for pair in pairs])

    def search(
        self,
        query: str,
        *,
        user: str | None = None,
        where: Mapping[str, Any] | None = None,
        limit: int = 10,
        session: str | None = None,
        tags: Sequence[str] = (),
        since: datetime | None = None,
        until: datetime | None = None,
        min_importance: float | None = None,
        min_score: float = 0.0,
        rerank: bool = False,
    ) -> builtins.list[Hit]:
        """By meaning and words, best first. Filters apply before the limit. `rerank` is slower, and a little surer."""
        keep = Filter(where=where, tags=tags, session=session, since=since, until=until, min_importance=min_importance)
        limit, min_score = inputs.count(limit, "limit"), inputs.number(min_score, "min_score", high=1)
        scope, rerank = self._env.scope(user), inputs.flag(rerank, "rerank")
        return search.search(self._env, scope, query, keep, limit=limit, min_score=min_score, rerank=rerank)

    def get(self, id: str, *, user: str | None = None, all_users: bool = False) -> Memory:
        return memories.get(self._env, self._env.scope(user, all_users=all_users), id)

    def update(
        self,
        id: str,
        *,
        user: str | None = None,
        text: str | None = None,
        metadata: Mapping[str, Any] | None = None,
        tags: Sequence[str] | None = None,
        importance: float | None = None,
        at: datetime | None = None,
        expires_at: datetime | None = None,
    ) -> Memory:
        """Change what is given, and keep the rest. Metadata and tags are replaced whole."""
        given = {
            "text": text,
            "metadata": metadata,
            "tags": tags,
            "importance": importance,
            "at": at,
            "expires_at": expires_at,
        }
        changed = {name: value for name, value in given.items() if value is not None}
        return memories.update(self._env, self._env.scope(user), id, changed)

    def delete(self, id: str, *, user: str | None = None) -> None:
        scope = self._env.scope(user)
        scope.require_own(memories.get(self._env, scope, id).user, f"The memory {id}")
        memories.delete(self._env, scope, [id])

    def delete_all(
        self,
        *,
        user: str | None = None,
        where: Mapping[str, Any] | None = None,
        session: str | None = None,
        tags: Sequence[str] = (),
    ) -> int:
        """Delete a user's own memories that match or, with a filter and no user, agent-wide ones. Returns how many."""
        if user is None and parse(where) == parse(None) and session is None and not tags:
            raise InputError("delete_all needs a user or a filter, so that it cannot empty an agent by accident.")
        keep = Filter(where=where, tags=tags, session=session)
        return memories.delete_matching(self._env, self._env.scope(user), keep)

    def list(
        self,
        *,
        user: str | None = None,
        where: Mapping[str, Any] | None = None,
        session: str | None = None,
        tags: Sequence[str] = (),
        since: datetime | None = None,
        until: datetime | None = None,
        min_importance: float | None = None,
        all_users: bool = False,
        after: str | None = None,
    ) -> Iterator[Memory]:
        """All that match, in the order they were added. `after` resumes past the one with that id."""
        keep = Filter(where=where, tags=tags, session=session, since=since, until=until, min_importance=min_importance)
        scope = self._env.scope(user, all_users=all_users)
        return memories.listed(self._env, scope, keep, after=inputs.optional_name(after, "after"))


def _given(memory: Memory, arguments: Mapping[str, Any]) -> list[str]:
    """The fields that adding it again sets. No expiry counts as one, or a memory that was added to last would go."""
    names = [name for name in ("importance", "at") if arguments.get(name) is not None]
    return [*names, *(["tags"] if memory.tags else []), "expires_at"]


def _from_item(item: object, index: int) -> Memory:
    try:
        if not isinstance(item, Mapping) or "text" not in item:
            raise InputError('it must be a dict with a "text".')
        if unknown := [key for key in item if key not in _FIELDS]:
            raise InputError(f"{unknown[0]!r} is not one of {', '.join(_FIELDS)}.")
        return memories.new_memory(**item)
    except InputError as error:
        raise InputError(f"Item {index}: {error} Nothing was stored.") from None
