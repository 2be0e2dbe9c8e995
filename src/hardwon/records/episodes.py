"""The record of one task: its steps, reply and outcome."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from datetime import datetime
from typing import Any, Literal

Share = Literal["answer", "example"]


@dataclass(frozen=True, slots=True)
class Step:
    """One tool call."""

    tool: str
    arguments: Mapping[str, Any] = field(default_factory=dict)
    result: Any = None
    error: str | None = None
    approved: bool | None = None
    """A person's decision; None when the call needed none."""
    seconds: float | None = None


@dataclass(frozen=True, kw_only=True, slots=True)
class Outcome:
    success: bool | None
    score: float | None
    expected: str | None
    metadata: Mapping[str, Any]
    share: Share | None
    at: datetime
