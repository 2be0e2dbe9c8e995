"""What trials and cycles of improvement decided, and on what evidence."""

from dataclasses import dataclass, field
from datetime import datetime
from typing import Literal

from hardwon.records.evaluations import Interval

Decision = Literal["promoted", "awaiting_approval", "rejected", "too_few_cases", "stale", "crashed", "unfinished"]
Ending = Decision | Literal["no_proposals", "no_gain"]


@dataclass(frozen=True, kw_only=True, slots=True)
class TrialCase:
    """One case's mean score without the candidate and with it."""

    label: str
    user: str | None
    before: float
    after: float
    deciding: bool
    """False for a protected case that only stood guard. Such a case is listed only if it broke."""
    broken: bool


@dataclass(frozen=True, kw_only=True, slots=True)
class Verdict:
    decision: Decision
    reason: str
    promoted: bool = field(init=False)
    id: str | None = None
    """None when the trial did not start. Nothing was then spent or recorded."""
    candidate: str
    """The id of the lesson or of the workflow's version."""
    subject: str
    """The id of the lesson, or the name of the workflow."""
    version: int | None
    user: str | None
    before: float | None = None
    after: float | None = None
    gain: float = 0.0
    """The mean of each case's score with the candidate, less its score without."""
    interval: Interval = (-1.0, 1.0)
    p_value: float = 1.0
    level: float = 0.0
    """The p-value that it had to reach."""
    use: int = 0
    """Which use of these cases this is, from 1."""
    tries: int
    runs: int = 0
    cost: float | None = None
    tokens: int | None = None
    change: str | None = None
    """The id of the change that it made, for `undo`."""
    at: datetime
    cases: tuple[TrialCase, ...] = ()

    def __post_init__(self) -> None:
        object.__setattr__(self, "promoted", self.decision == "promoted")


@dataclass(frozen=True, kw_only=True, slots=True)
class Contender:
    """A candidate in a cycle."""

    id: str
    workflow: str | None
    version: int | None
    text: str
    gain: float | None
    """On the proposing cases, where it is flattered by having been drawn from them. None if none could show it."""


@dataclass(frozen=True, kw_only=True, slots=True)
class Cycle:
    """One round of proposing, picking a finalist and trying it."""

    id: str
    number: int
    ending: Ending
    reason: str
    candidates: tuple[Contender, ...] = ()
    verdict: Verdict | None = None
    runs: int = 0
    """With `cost` and `tokens`, all that the cycle took, its proposer and its trial included."""
    cost: float | None = None
    tokens: int | None = None
    at: datetime


@dataclass(frozen=True, kw_only=True, slots=True)
class Improvement:
    promoted: bool
    """At least one cycle promoted its finalist."""
    ending: Ending
    """With `reason`, why it stopped."""
    reason: str
    cycles: tuple[Cycle, ...]
    proposing: int
    deciding: int
    """How many of the cases fell on each side."""
    runs: int
    """With `cost` and `tokens`, what this call paid for."""
    cost: float | None
    tokens: int | None
