"""Work that was put off, and how it stands."""

from dataclasses import dataclass
from datetime import datetime
from typing import Literal

JobKind = Literal["feedback", "reading", "reflection", "reembedding", "improvement"]
JobStatus = Literal["waiting", "running", "done", "parked"]


@dataclass(frozen=True, kw_only=True, slots=True)
class Job:
    id: str
    kind: JobKind
    subject: str | None
    """The feedback's id, the embedder's name or the app's name."""
    user: str | None
    status: JobStatus
    """A parked job has failed, and stays so until it is retried."""
    attempts: int
    error: str | None
    """Why the last attempt failed."""
    made: tuple[str, ...]
    """The ids of the lessons, workflow versions or cycles that came of it."""
    at: datetime


@dataclass(frozen=True, kw_only=True, slots=True)
class Backlog:
    waiting: int
    running: int
    parked: int
    workers: int
    """How many are alive. Always 0 on SQLite."""
