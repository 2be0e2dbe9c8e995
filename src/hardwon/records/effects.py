"""What live episodes show of a lesson or of a workflow's version."""

from dataclasses import dataclass
from typing import Literal

from hardwon.records.evaluations import Interval
from hardwon.records.workflows import WorkflowStatus

Finding = Literal["helps", "hurts", "not enough evidence"]


@dataclass(frozen=True, kw_only=True, slots=True)
class Effect:
    """Only episodes whose result is known are counted."""

    lesson: str
    finding: Finding
    episodes: int
    """All those in which it was served."""
    credit: float | None
    """Their mean result. That alone does not show that the lesson caused it."""
    served: int
    withheld: int
    """With `served`, how a coin fell in the episodes in which it was on probation."""
    with_lesson: float | None
    without_lesson: float | None
    gain: float | None
    """The difference of the two means; None, like its interval, until each side has ten episodes."""
    interval: Interval | None

    def __str__(self) -> str:
        counts = f"served {self.served:,}, withheld {self.withheld:,}"
        if self.gain is None or self.interval is None:
            return f"{self.finding} ({counts})"
        low, high = (f"{100 * end:+.0f}" for end in self.interval)
        return f"{self.finding}: {100 * self.gain:+.0f} points, interval {low} to {high} ({counts})"


@dataclass(frozen=True, kw_only=True, slots=True)
class VersionResults:
    """The episodes of every user that were served one version of a workflow."""

    version: int
    status: WorkflowStatus
    episodes: int
    judged: int
    """Those whose result is known."""
    success: float | None
    interval: Interval
    rated: int
    satisfaction: float | None
    """From 1 to 5, over the `rated` episodes: the outcome's `satisfaction`, else the user's verdict."""
