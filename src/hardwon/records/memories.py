"""Memories and search results."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from datetime import datetime
from typing import Any

UNBRIEFED = "hardwon.unbriefed"
"""The metadata key of a memory that is never served in a briefing."""
LINKED = "hardwon.mirrored"
"""Marks a memory from which a lesson, a workflow version or an episode was made."""
FACT = "hardwon.fact"
"""In the metadata of a memory that was drawn from a message."""
CORRECTED = "hardwon.corrected"
"""In that of a fact whose text has been put right, and so may differ from the words that it came from."""


@dataclass(frozen=True, kw_only=True, slots=True)
class Memory:
    id: str
    text: str
    user: str | None
    session: str | None
    metadata: Mapping[str, Any]
    tags: tuple[str, ...]
    importance: float
    at: datetime
    """When the thing happened. Defaults to when it was added."""
    expires_at: datetime | None
    created_at: datetime
    updated_at: datetime
    duplicate: bool = field(default=False, compare=False)
    """True only in the result of an add that found this memory already there."""

    @property
    def is_fact(self) -> bool:
        return FACT in self.metadata


@dataclass(frozen=True, kw_only=True, slots=True)
class Hit(Memory):
    score: float
    """From 0 to 1; higher is better."""


@dataclass(frozen=True, slots=True)
class Embedding:
    """One or more float32 vectors, and the embedder that made them."""

    embedder: str
    data: bytes
