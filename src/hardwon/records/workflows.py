"""Workflows: named procedures with numbered versions."""

from dataclasses import dataclass
from datetime import datetime
from typing import Literal

from hardwon.records.lessons import Origin

WorkflowStatus = Literal["candidate", "pending", "live", "replaced", "rejected"]


@dataclass(frozen=True, kw_only=True, slots=True)
class Workflow:
    """One version of a workflow. Its text never changes."""

    id: str
    name: str
    version: int
    text: str
    status: WorkflowStatus
    parent: int | None
    """The version that was live when this one was written."""
    origin: Origin
    reason: str
    episodes: tuple[str, ...] = ()
    """The episodes it was drawn from."""
    review: str | None = None
    """Why an operator should look at it, if they should."""
    created_at: datetime
