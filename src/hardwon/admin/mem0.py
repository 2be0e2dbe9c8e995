"""Bring in a mem0 export."""

from collections import defaultdict
from collections.abc import Callable
from dataclasses import replace
from pathlib import Path

from hardwon.agent_env import AgentEnv
from hardwon.files.mem0 import Exported, read_mem0
from hardwon.memories import storing as memories
from hardwon.records.memories import Memory


def import_mem0(
    file: Path, env_of: Callable[[str], AgentEnv], *, agent: str | None, user: str | None
) -> dict[str, int]:
    """Each memory keeps its id, so one that is already here is left as it is."""
    by_agent: dict[str, list[Memory]] = defaultdict(list)
    for exported in read_mem0(file):
        memory = memories.new_memory(
            exported.text,
            user=exported.user or user or _user_of_run(exported),
            session=exported.run,
            metadata=exported.metadata,
            tags=exported.categories,
            at=exported.at,
            expires_at=exported.expires_at,
        )
        by_agent[agent or exported.agent or "default"].append(replace(memory, id=exported.id))
    return {"memories": memories.adopt([(env_of(name), new) for name, new in by_agent.items()])}


def _user_of_run(exported: Exported) -> str | None:
    """In mem0 a memory with only a run is private to it. With no user here, everyone would see it."""
    return f"run:{exported.run}" if exported.run and not exported.agent else None
