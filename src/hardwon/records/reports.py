"""The report on an agent."""

from dataclasses import dataclass, field
from datetime import datetime
from typing import Literal

from hardwon.records.diagnosis import Diagnosis
from hardwon.records.effects import Effect
from hardwon.records.evaluations import Interval
from hardwon.records.themes import Findings


@dataclass(frozen=True, slots=True)
class Figure:
    """A mean over episodes."""

    value: float | None = None
    """None when no episode recorded it."""
    count: int = 0
    interval: Interval | None = None
    episodes: tuple[str, ...] = ()
    """The latest twenty of those counted."""


@dataclass(frozen=True, kw_only=True, slots=True)
class Figures:
    episodes: int
    successes: int
    success: Figure
    """Among the episodes with a result."""
    satisfaction: Figure
    """From 1 to 5."""
    seconds: Figure
    """How long the agent took."""
    minutes: Figure
    """How long the matter took to resolve, as the outcomes say."""
    cost: Figure
    """In US dollars."""


@dataclass(frozen=True, kw_only=True, slots=True)
class Period:
    label: str
    start: datetime
    end: datetime
    """The times of its first and last episodes."""
    figures: Figures


@dataclass(frozen=True, kw_only=True, slots=True)
class VersionFigures:
    workflow: str
    version: int
    status: str
    figures: Figures


@dataclass(frozen=True, kw_only=True, slots=True)
class Capability:
    """A score from graded outcomes."""

    name: str
    kind: Literal["capability", "skill"]
    score: Figure
    """The success rate. For learning efficiency, the later half's rate minus the earlier half's."""
    judged: int
    """How many of the outcomes rest on a model's opinion rather than on tests."""
    by_tests: Figure
    """The success rate among the outcomes that tests graded."""
    trend: tuple[Figure, ...]
    """The success rate in up to six equal runs of episodes, oldest first."""


@dataclass(frozen=True, kw_only=True, slots=True)
class LessonEffect:
    text: str
    status: str
    effect: Effect
    episodes: tuple[str, ...]
    """The latest twenty in which it was served or withheld."""


@dataclass(frozen=True, kw_only=True, slots=True)
class Repetition:
    """A correction that someone had to give again."""

    lesson: str
    text: str
    repeats: int
    last_at: datetime
    episodes: tuple[str, ...]


@dataclass(frozen=True, kw_only=True, slots=True)
class RuleCounts:
    lesson: str
    text: str
    stopped: int
    """Tool calls that its checks did not let run."""
    said_again: int


@dataclass(frozen=True, kw_only=True, slots=True)
class LeftOut:
    """An operator's standing rule that a briefing of the default size has no room for."""

    lesson: str
    text: str


@dataclass(frozen=True, kw_only=True, slots=True)
class Report:
    id: str | None
    """None unless it was kept."""
    agent: str
    user: str | None
    """None when it covers every user."""
    at: datetime
    episodes: int
    successes: int
    overall: Figures
    periods: tuple[Period, ...]
    versions: tuple[VersionFigures, ...]
    capabilities: tuple[Capability, ...]
    lessons: tuple[LessonEffect, ...]
    repeated: tuple[Repetition, ...]
    weak_areas: Findings
    left_out: tuple[LeftOut, ...] = ()
    rules: tuple[RuleCounts, ...] = ()
    """Those in force that have stopped a call or were said again."""
    diagnosis: Diagnosis = field(default_factory=Diagnosis)
    settled: Figure | None = None
    """For a desk, whose results are mostly its misses: the share of its latest messages that needed no person."""


@dataclass(frozen=True, kw_only=True, slots=True)
class KeptReport:
    """An entry in the list of kept reports."""

    id: str
    user: str | None
    at: datetime
    episodes: int
    successes: int
