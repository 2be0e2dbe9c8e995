"""Dakera's wire types, and how they map onto ours."""

import hashlib
from collections.abc import Sequence
from dataclasses import dataclass
from datetime import datetime
from typing import Annotated, Any, Literal, get_args

from fastapi import Query
from pydantic import Field, StringConstraints

from hardwon.agent_env import AgentEnv
from hardwon.records import inputs
from hardwon.records.errors import InputError
from hardwon.records.identity import Scope
from hardwon.records.memories import Memory
from hardwon.server.http.access import Access
from hardwon.server.http.refusals import Refusal
from hardwon.server.vendors.shared import Body, theirs
from hardwon.store.tables import dakera, memories

MAX_CONTENT_BYTES = 100_000
MAX_LISTED = 10_000
TYPE_KEY = "hardwon.memory_type"

Json = dict[str, Any]
AgentId = Annotated[str, StringConstraints(pattern=r"^[A-Za-z0-9][A-Za-z0-9_.-]*$", max_length=241)]
MemoryType = Literal["episodic", "semantic", "procedural", "working"]
Importance = Annotated[float, Field(ge=0, le=1)]
Limit = Annotated[int, Query(ge=0, le=MAX_LISTED)]
Offset = Annotated[int, Query(ge=0, lt=2**31)]


class OfAgent(Body):
    agent_id: AgentId


class Missing(Refusal):
    def __init__(self, resource: Literal["memory", "session"], id: str) -> None:
        super().__init__(404, "NotFoundError", f"There is no {resource} {id!r:.80}.")
        self.resource = resource


@dataclass(frozen=True, slots=True)
class Place:
    """Dakera has no users: a client acts for the user that its key is limited to, or else agent-wide."""

    env: AgentEnv
    scope: Scope

    def stored_ids(self, ids: Sequence[str]) -> list[str]:
        """Ids are unique in an agent. Those that a user chooses get a suffix, so that they never meet another's."""
        if (user := self.scope.user) is None:
            return list(ids)
        with self.env.database.read() as connection:
            owners = memories.owners(connection, self.scope, ids)
        return [id if id in owners and self.scope.sees(owners[id]) else id + _suffix(user) for id in ids]

    def stored_id(self, id: str) -> str:
        return self.stored_ids([inputs.name(id, "id")])[0]


def place(access: Access, agent_id: str) -> Place:
    env = access.agent(agent_id, "read")._env
    return Place(env, env.scope(access.user(None)))


def place_of_memory(access: Access, agent_id: str | None, id: str) -> Place:
    """With no agent named, the one within the key's reach that holds the memory."""
    if (agent_id := agent_id or access.key.agent) is None:
        tenant, user = access.key.tenant, access.user(None)
        ids = {inputs.name(id, "id"), id + _suffix(user)}
        with access.hardwon._database.read() as connection:
            holders = {agent for it in ids for agent in dakera.agents_with_memory(connection, tenant, user, it)}
        if not holders:
            raise Missing("memory", id)
        if len(holders) > 1:
            raise InputError("agent_id: several agents hold a memory with this id. Name one.")
        (agent_id,) = holders
    return place(access, agent_id)


def _suffix(user: str | None) -> str:
    return "" if user is None else "~" + hashlib.blake2b(user.encode(), digest_size=8).hexdigest()


def seconds(moment: datetime) -> int:
    return int(moment.timestamp())


def type_of(memory: Memory) -> str:
    stored = memory.metadata.get(TYPE_KEY)
    return str(stored) if stored in get_args(MemoryType) else "episodic"


def shown(memory: Memory, agent_id: str) -> Json:
    return {
        "id": memory.id.removesuffix(_suffix(memory.user)),
        "agent_id": agent_id,
        "content": memory.text,
        "memory_type": type_of(memory),
        "importance": memory.importance,
        "tags": list(memory.tags),
        "metadata": theirs(memory.metadata),
        "session_id": memory.session,
        "created_at": seconds(memory.created_at),
        # Reads are not recorded.
        "last_accessed_at": seconds(memory.updated_at),
        "access_count": 0,
    } | ({"expires_at": seconds(memory.expires_at)} if memory.expires_at else {})
