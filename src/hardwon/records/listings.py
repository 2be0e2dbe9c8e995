"""What to list, for the dashboard and GraphQL."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from datetime import datetime
from typing import Any, Literal

COUNTED_UP_TO = 100
SERVINGS_READ = 500
"""How many of the latest episodes are read for a lesson that no judged episode was given."""
Kind = Literal["memories", "episodes", "lessons", "workflows"]
Result = Literal["success", "failure", "judged", "unjudged"]
Untidy = Literal["unconfirmed", "doubted", "conflicting", "unserved"]
Queue = Literal["approvals", "unknown", "handovers", "candidates", "reviews", "unfinished"]
"""Unknown and unfinished are approved calls. Candidates are pending lessons, and reviews are flagged ones in force."""


@dataclass(frozen=True, kw_only=True, slots=True)
class EpisodeFilter:
    """An episode must pass every part that is given."""

    q: str | None = None
    """Words in the task, the reply, the right answer or the feedback. Case and accents do not count."""
    since: datetime | None = None
    until: datetime | None = None
    outcome: Result | None = None
    corrected: bool = False
    rated: bool = False
    handed_over: bool = False
    workflow: str | None = None
    version: int | None = None
    lesson: str | None = None
    """It was served or withheld."""
    taught: str | None = None
    """The episode's feedback made or repeated this lesson."""
    id: tuple[str, ...] = ()
    whose: str | None = None


@dataclass(frozen=True, kw_only=True, slots=True)
class LessonFilter:
    q: str | None = None
    """Words in the lesson, or in the name of its domain or context."""
    status: str | None = None
    """A status or "all". None is those in force."""
    origin: str | None = None
    only: Untidy | None = None
    agent_wide: bool = False
    whose: str | None = None


@dataclass(frozen=True, slots=True)
class Holdings:
    """On a page, each count stops at `COUNTED_UP_TO`. A lesson's earlier versions do not count."""

    user: str
    episodes: int
    lessons: int
    memories: int
    last_episode: datetime | None

    @property
    def total(self) -> int:
        return self.episodes + self.lessons + self.memories


@dataclass(frozen=True, kw_only=True, slots=True)
class StoppedCall:
    episode: str
    step: int
    """Counting from 1."""
    at: datetime
    tool: str
    target: str
    """Its command or its file, if it has one."""
    lessons: tuple[str, ...]


@dataclass(frozen=True, kw_only=True, slots=True)
class Selection:
    """Some of a scope's records. Columns go by their names, or by those that `store.queries.browsing` derives."""

    kind: Kind
    one_of: Mapping[str, Sequence[Any]] = field(default_factory=dict)
    at_least: Mapping[str, Any] = field(default_factory=dict)
    until: datetime | None = None
    contains: str | None = None
    where: Mapping[str, Any] | None = None
    tags: Sequence[str] = ()


@dataclass(frozen=True, slots=True)
class Order:
    column: str = "time"
    descending: bool = False
    after: tuple[Any, str] | None = None
    """The `position` and id of the last row of the page before."""
