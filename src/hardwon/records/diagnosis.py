"""What goes wrong inside episodes: errors, loops and missing steps, each with the evidence on it."""

from dataclasses import dataclass
from typing import Literal

from hardwon.records.evaluations import Interval

FindingKind = Literal["error", "ending", "loop", "missing_step", "empty_result"]


@dataclass(frozen=True, slots=True)
class Occurrence:
    episode: str
    step: int | None
    """The step that shows it, counting from 1. None if no one step does."""


@dataclass(frozen=True, kw_only=True, slots=True)
class Finding:
    id: str
    """The same for the same kind, tool and wording, in any diagnosis."""
    kind: FindingKind
    tool: str | None
    title: str
    count: int
    """How many episodes show it, with a result or without."""
    tasks: int
    judged: int
    """How many of them have a result."""
    went_badly: int
    rate: float | None
    """The share of the judged ones that went badly."""
    others: int
    """The judged episodes that do not show it. For a missing step, only those that made the same call."""
    rate_of_others: float | None
    interval: Interval | None
    """Of `rate` minus `rate_of_others`, with the task as the unit."""
    p_value: float | None
    """Corrected for the number of comparisons made. None with too few tasks to tell."""
    linked: bool
    """It goes with failure more than chance explains. Even so, it need not be the cause."""
    examples: tuple[Occurrence, ...]
    """At most twenty: those that went badly, and then the rest, newest first."""
    lesson: str
    """A rule that might prevent it."""


@dataclass(frozen=True, kw_only=True, slots=True)
class Diagnosis:
    count: int = 0
    """How many episodes were examined: the latest."""
    judged: int = 0
    went_badly: int = 0
    comparisons: int = 0
    findings: tuple[Finding, ...] = ()
    """Worst first."""
