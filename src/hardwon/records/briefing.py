"""What an agent reads before a task, and the account of it afterwards."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from datetime import datetime
from typing import Any, Literal

from hardwon.records.lessons import Lesson, Violation
from hardwon.records.limits import BRIEFING_TOKENS
from hardwon.records.memories import Memory
from hardwon.records.workflows import Workflow

Part = Literal["lesson", "workflow", "suggestion", "example", "memory", "fact", "wish"]

CROWDED_WARNING = f" A briefing of {BRIEFING_TOKENS} tokens leaves out "
CROWDED_ADVICE = "Retire or shorten some, teach some as not standing, or give the briefing more max_tokens."


@dataclass(frozen=True, kw_only=True, slots=True)
class Example:
    """A past episode that resembles the task."""

    id: str
    task: str
    reply: str | None
    expected: str | None
    success: bool | None
    """None when only the right answer is known."""
    liked: bool
    similarity: float
    at: datetime


@dataclass(frozen=True, kw_only=True, slots=True)
class Suggestion:
    answer: str
    confidence: float
    """The estimated chance that the answer is right."""
    examples: tuple[Example, ...] = ()
    """The nearest past tasks with this answer that the user may see."""


@dataclass(frozen=True, slots=True)
class Omission:
    """Something relevant that was not served."""

    part: Part
    id: str
    reason: str


@dataclass(frozen=True, kw_only=True, slots=True)
class Briefing:
    text: str
    """For the prompt. Empty when there is nothing to say."""
    lessons: tuple[Lesson, ...] = ()
    memories: tuple[Memory, ...] = ()
    examples: tuple[Example, ...] = ()
    workflow: Workflow | None = None
    suggestion: Suggestion | None = None
    left_out: int = 0
    """How many relevant items did not fit."""
    tokens: int = 0
    user: str | None = None
    metadata: Mapping[str, Any] = field(default_factory=dict)

    def __str__(self) -> str:
        return self.text


@dataclass(frozen=True, kw_only=True, slots=True)
class Explanation:
    """What shaped one reply. Each lesson says who taught it, when and in which words."""

    episode: str
    task: str
    reply: str | None
    served: tuple[Lesson, ...]
    withheld: tuple[Lesson, ...]
    """On probation, and held out of this briefing at random to measure their effect."""
    left_out: tuple[Omission, ...]
    memories: tuple[Memory, ...]
    examples: tuple[Example, ...]
    workflow: Workflow | None
    suggestion: Suggestion | None


@dataclass(frozen=True, kw_only=True, slots=True)
class Drafted:
    """The best of a bounded number of drafts."""

    reply: str
    violations: tuple[Violation, ...]
    """What the reply still breaks."""
    tries: int
    repaired: tuple[Violation, ...] = ()
    """What was put right mechanically, after the last try."""
