"""What the solver gives back."""

from dataclasses import dataclass
from typing import Literal

from hardwon.apps.solver.analysis import Analysis
from hardwon.records.errors import HardwonError

Grader = Literal["tests", "examples", "own_tests", "judge"]
Goal = Literal["speed", "memory", "size", "complexity", "tests"]

_GRADERS: dict[Grader, str] = {
    "tests": "your tests",
    "examples": "the examples in the problem",
    "own_tests": "tests that the model wrote itself",
    "judge": "a model judge",
}


@dataclass(frozen=True, kw_only=True, slots=True)
class Grading:
    passed: bool
    by: Grader
    detail: str
    """Why it failed, or the judge's reason."""
    standard: str
    """The tests or the rubric."""

    @property
    def is_opinion(self) -> bool:
        """It rests on a model's word."""
        return self.by in ("own_tests", "judge")

    def __str__(self) -> str:
        return f"{'Passed' if self.passed else 'Failed'}, by {_GRADERS[self.by]}. {self.detail}".strip()


@dataclass(frozen=True, kw_only=True, slots=True)
class Solution:
    passed: bool
    reply: str
    code: str | None
    """None for an open problem."""
    grading: Grading
    analysis: Analysis | None
    """None if the model gave none that could be read."""
    drafts: int
    episode: str
    version: int
    """Of the solver's workflow."""
    tokens: int
    cost: float | None


@dataclass(frozen=True, kw_only=True, slots=True)
class CodeChange:
    """With no improvement, `diff`, `code` and `after` are None."""

    improved: bool
    goal: Goal
    unit: str
    before: float
    after: float | None = None
    diff: str | None = None
    code: str | None = None
    rejected: tuple[str, ...] = ()
    """Why each rewrite that lost was turned down."""
    tokens: int = 0
    cost: float | None = None


class GradingError(HardwonError):
    """An answer could not be graded, so its episode has no score."""

    def __init__(self, message: str, reply: str = "") -> None:
        super().__init__(message)
        self.reply = reply
        """The answer, ungraded."""


class WorkflowError(HardwonError):
    """A version of the solver's workflow cannot be read, or its strategy failed."""
