"""Dakera's wire types, and how they map onto ours."""

from datetime import datetime
from typing import Annotated, Any, Literal, get_args

from fastapi import Query
from pydantic import Field, StringConstraints

from hardwon.api.internal.access import Access
from hardwon.api.internal.dakera import Place, agents_holding, client_id
from hardwon.records.errors import InputError
from hardwon.records.memories import Memory
from hardwon.server.http.refusals import Refusal
from hardwon.server.vendors.shared import Body, theirs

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


def place_of_memory(access: Access, agent_id: str | None, id: str) -> Place:
    """With no agent named, the one within the key's reach that holds the memory."""
    if (agent_id := agent_id or access.key.agent) is None:
        holders = agents_holding(access, id)
        if not holders:
            raise Missing("memory", id)
        if len(holders) > 1:
            raise InputError("agent_id: several agents hold a memory with this id. Name one.")
        (agent_id,) = holders
    return Place(access, agent_id)


def seconds(moment: datetime) -> int:
    return int(moment.timestamp())


def type_of(memory: Memory) -> str:
    stored = memory.metadata.get(TYPE_KEY)
    return str(stored) if stored in get_args(MemoryType) else "episodic"


def shown(memory: Memory, agent_id: str) -> Json:
    return {
        "id": client_id(memory),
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
