"""What is kept for Dakera's clients beside their memories."""

from dataclasses import dataclass
from datetime import datetime, timedelta
from typing import Any

from hardwon.records.identity import now

_IDLE_SECONDS = 4 * 3_600


@dataclass(frozen=True, kw_only=True, slots=True)
class Vote:
    id: str
    user: str | None
    memory: str
    signal: str
    old_importance: float
    new_importance: float
    at: datetime


@dataclass(frozen=True, kw_only=True, slots=True)
class Session:
    agent: str
    id: str
    user: str | None
    metadata: dict[str, Any]
    summary: str | None = None
    idle_timeout: int | None
    """In seconds. Zero is never, and None the default."""
    started_at: datetime
    touched_at: datetime
    ended_at: datetime | None = None

    @property
    def deadline(self) -> datetime | None:
        timeout = _IDLE_SECONDS if self.idle_timeout is None else self.idle_timeout
        return self.touched_at + timedelta(seconds=timeout) if timeout else None

    @property
    def over_since(self) -> datetime | None:
        """One that has been idle too long reads as ended, with no write."""
        return self.ended_at or (self.deadline if self.deadline and self.deadline <= now() else None)
