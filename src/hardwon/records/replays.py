"""What a replay found. Shares and accuracies are fractions of 1."""

from collections.abc import Mapping
from dataclasses import dataclass
from datetime import datetime
from typing import Literal

from hardwon.records.lessons import Lesson, Violation
from hardwon.records.memories import Memory


@dataclass(frozen=True, slots=True)
class Point:
    rows: int
    accuracy: float
    """Over the rows since the point before."""


@dataclass(frozen=True, kw_only=True, slots=True)
class Mistake:
    expected: str
    suggested: str
    count: int
    example: str


@dataclass(frozen=True, kw_only=True, slots=True)
class Unattended:
    """The share of tasks whose suggestion could have gone out unread, at 95% precision."""

    share: float
    confidence: float | None
    """The lowest confidence among them; None when no threshold was good enough."""
    precision: float | None


@dataclass(frozen=True, kw_only=True, slots=True)
class ModelComparison:
    """A language model's accuracy on the same rows, with and without the briefing."""

    name: str
    rows: int
    with_briefing: float
    without_briefing: float
    failures: int
    """Calls that gave no usable answer. Each counts as wrong."""
    tokens: int
    cost: float | None


@dataclass(frozen=True, kw_only=True, slots=True)
class TableReplay:
    kind: Literal["table"] = "table"
    rows: int
    already_learned: int
    """Rows that an earlier run learned. They are scored by what was suggested then."""
    columns: Mapping[str, str]
    accuracy: float
    """Each row was answered before it was learned."""
    curve: tuple[Point, ...]
    mistakes: tuple[Mistake, ...]
    unattended: Unattended
    test_rows: int = 0
    test_accuracy: float | None = None
    test_unattended: Unattended | None = None
    model: ModelComparison | None = None
    warnings: tuple[str, ...] = ()


@dataclass(frozen=True, kw_only=True, slots=True)
class RepeatedCorrection:
    lesson: Lesson
    lines: tuple[int, ...]
    """The line of each conversation in which it was said, the first time included."""


@dataclass(frozen=True, kw_only=True, slots=True)
class CaughtReply:
    """A reply that broke a lesson taught before it."""

    line: int
    episode: str
    reply: str
    violations: tuple[Violation, ...]


@dataclass(frozen=True, kw_only=True, slots=True)
class ChatReplay:
    kind: Literal["chats"] = "chats"
    format: str = "chat log"
    """Or whose export it was, such as "Langfuse"."""
    rows: int
    """How many conversations or traced runs there were."""
    already_learned: int
    episodes: int
    results: int
    """How many conversations carried a result."""
    successes: int
    lessons: tuple[Lesson, ...]
    """The lasting ones that it taught, less those that were replaced or taken back."""
    unconfirmed: tuple[Lesson, ...] = ()
    """Those that held only for their conversation."""
    facts: tuple[Memory, ...] = ()
    repeated: tuple[RepeatedCorrection, ...]
    caught: tuple[CaughtReply, ...]
    warnings: tuple[str, ...] = ()


@dataclass(frozen=True, kw_only=True, slots=True)
class Sample:
    """An episode to be."""

    task: str
    reply: str | None = None
    expected: str | None = None
    tools: tuple[str, ...] = ()
    errors: int = 0
    success: bool | None = None
    user: str | None = None
    at: datetime | None = None


@dataclass(frozen=True, kw_only=True, slots=True)
class Preview:
    format: str
    episodes: int
    samples: tuple[Sample, ...]
    warnings: tuple[str, ...]
