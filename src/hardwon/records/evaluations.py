"""The results of running cases."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from datetime import datetime
from typing import Literal

from hardwon.records.briefing import Briefing
from hardwon.records.cases import Case
from hardwon.records.episodes import Step

Interval = tuple[float, float]
"""The ends of a 95% interval."""


@dataclass(frozen=True, kw_only=True, slots=True)
class Run:
    """One try at one case."""

    score: float | None
    """From 0 to 1. None when it could not be graded."""
    failures: tuple[str, ...] = ()
    """Each expectation that it missed, or how it crashed."""
    error: str | None = None
    """Why it could not be graded."""
    crashed: bool = False
    judged: bool = False
    """The score rests on a model's opinion."""
    reply: str | None = None
    steps: tuple[Step, ...] = ()
    cost: float | None = None
    tokens: int | None = None
    seconds: float = 0

    @property
    def passed(self) -> bool:
        return self.score == 1


@dataclass(frozen=True, slots=True)
class RunElsewhere:
    """In place of `solve`, on a server whose client holds the agent. That runs each try and grades it."""

    run: Callable[[Case, Briefing, bool], Run]
    """Its last argument is whether to grade by the client's `score`."""


@dataclass(frozen=True, kw_only=True, slots=True)
class CaseResult:
    id: str
    """The case's id or, without one, the start of its task."""
    key: str
    """A digest of the task and its expectations, by which two evaluations are matched."""
    task: str
    tags: tuple[str, ...]
    score: float | None
    """The mean of the graded tries."""
    passed: bool
    """On every try."""
    runs: tuple[Run, ...]
    protected: bool = False


@dataclass(frozen=True, kw_only=True, slots=True)
class Evaluation:
    agent: str
    at: datetime
    tries: int
    passed: bool
    """Every try at every case passed."""
    pass_rate: float | None
    """The chance that one try passes, over the cases that could be graded."""
    interval: Interval
    score: float | None
    """The mean score, which differs from the pass rate only when a `score` function gives part marks."""
    pass_k: Mapping[int, float]
    """For each k, the chance that k tries at a case all pass."""
    by_tag: Mapping[str, float]
    crashes: int
    errors: int
    """Tries that could not be graded."""
    judged: int
    cost: float | None
    tokens: int | None
    seconds: float
    cases: tuple[CaseResult, ...]


@dataclass(frozen=True, kw_only=True, slots=True)
class Comparison:
    """Two evaluations, on the cases that both graded."""

    finding: Literal["better", "worse", "no clear difference"]
    """Of the second, by a one-sided test at 0.05."""
    cases: int
    unmatched: int
    before: float
    after: float
    gain: float
    interval: Interval
    p_better: float
    p_worse: float
    improved: tuple[str, ...]
    regressed: tuple[str, ...]
    broken: tuple[str, ...] = ()
    """The protected cases among those that regressed."""


@dataclass(frozen=True, kw_only=True, slots=True)
class GateResult:
    """Whether an evaluation lets a change through."""

    passed: bool
    reasons: tuple[str, ...]
    """Why not."""
    comparison: Comparison | None
