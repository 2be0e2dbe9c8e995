"""What failures have in common. Each finding names the episodes behind it, newest first and at most twenty."""

from dataclasses import dataclass

from hardwon.records.diagnosis import Diagnosis
from hardwon.records.evaluations import Interval
from hardwon.records.lessons import Change, Lesson
from hardwon.records.workflows import Workflow

MAX_CITED = 20


@dataclass(frozen=True, slots=True)
class Keyword:
    text: str
    episode: str | None
    """One whose task holds it."""


@dataclass(frozen=True, kw_only=True, slots=True)
class Excerpt:
    """The start of an episode."""

    episode: str | None
    task: str
    reply: str | None


@dataclass(frozen=True, kw_only=True, slots=True)
class Theme:
    """Similar tasks on which the agent failed or left people unhappy."""

    name: str
    keywords: tuple[Keyword, ...]
    count: int
    """How many episodes are of this kind, whether or not they went badly."""
    tasks: int
    went_badly: int
    failed: int
    unhappy: int
    rate: float
    """The share that went badly. A theme is drawn around failures, so this errs high."""
    interval: Interval
    episodes: tuple[str, ...]
    examples: tuple[Excerpt, ...]
    contrasts: tuple[Excerpt, ...]
    """The most similar episodes that went well."""


@dataclass(frozen=True, kw_only=True, slots=True)
class Confusion:
    """One answer, given again and again where another was right."""

    reply: str
    expected: str
    count: int
    tasks: int
    episodes: tuple[str, ...]


@dataclass(frozen=True, kw_only=True, slots=True)
class RiskyStep:
    """Something about a tool that goes with things going badly. It need not be the cause."""

    tool: str
    event: str
    """One of "called", "not called", "repeated", "failed" and "denied"."""
    count: int
    rate: float
    """The share of these episodes that went badly."""
    others: int
    rate_of_others: float
    p_value: float
    """Corrected for the number of comparisons made, with the task as the unit."""
    episodes: tuple[str, ...]


@dataclass(frozen=True, kw_only=True, slots=True)
class Forecast:
    """Whether themes found in some tasks tell which other tasks will go badly."""

    predicts: bool
    summary: str
    tasks: int
    error: float | None = None
    """The mean squared error of the themes' forecasts (the Brier score). None with too few tasks."""
    error_of_base_rate: float | None = None
    interval: Interval | None = None
    """Of how much smaller the themes' error is."""


@dataclass(frozen=True, kw_only=True, slots=True)
class Findings:
    count: int
    """How many episodes were examined: the latest that have a result."""
    went_badly: int
    themes: tuple[Theme, ...]
    confusions: tuple[Confusion, ...]
    steps: tuple[RiskyStep, ...]
    forecast: Forecast


@dataclass(frozen=True, kw_only=True, slots=True)
class Reflection:
    """What was found and proposed. No proposal is in force: each waits for a trial or an operator's yes."""

    diagnosis: Diagnosis
    findings: Findings
    lessons: tuple[Lesson, ...]
    workflows: tuple[Workflow, ...]
    tidied: tuple[Change, ...]
    notes: tuple[str, ...]
    """Why something was not proposed."""
    cost: float | None
    tokens: int
