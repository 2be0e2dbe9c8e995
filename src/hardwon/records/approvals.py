"""A tool call that waits for a person, and what became of it."""

from collections.abc import Mapping
from dataclasses import dataclass
from datetime import datetime
from typing import Any, Literal

ApprovalStatus = Literal["pending", "declined", "approved", "running", "done", "failed", "unknown"]


@dataclass(frozen=True, kw_only=True, slots=True)
class Approval:
    id: str
    agent: str
    user: str | None
    session: str
    episode: str
    tool: str
    arguments: Mapping[str, Any]
    """What the tool is run with, defaults included."""
    status: ApprovalStatus
    """An approved call has not started yet. An unknown one started, but its process died or its time ran out."""
    created_at: datetime
    decided_at: datetime | None = None
    decided_by: str | None = None
    reason: str = ""
    lessons: tuple[str, ...] = ()
    """The ids of the lessons learned from the reason."""
    result: Any = None
    error: str | None = None
    app: Mapping[str, Any] | None = None
    """How another process can load the app to resume it. It holds no key."""
