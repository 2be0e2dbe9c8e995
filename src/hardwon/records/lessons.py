"""Lessons, their checks, and what feedback did to them."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from datetime import datetime
from typing import Any, Literal

Origin = Literal["operator", "user", "inferred"]
Status = Literal["pending", "probation", "active", "replaced", "retired"]
FeedbackKind = Literal["correction", "fix", "praise", "none"]
Action = Literal["added", "reinforced", "replaced", "ignored", "failed"]
Relation = Literal["repeat", "reversal", "exception", "unrelated", "unsure"]

IN_FORCE: tuple[Status, ...] = ("probation", "active")


@dataclass(frozen=True, slots=True)
class Check:
    """A machine test of a draft: a kind from the closed vocabulary, and its JSON arguments."""

    kind: str
    args: Mapping[str, Any] = field(default_factory=dict)


@dataclass(frozen=True, kw_only=True, slots=True)
class Rule:
    """A rule as read from someone's words, before it is stored as a lesson."""

    text: str
    """The rule on its own, as the agent will read it."""
    words: str
    """The passage it was read from, verbatim."""
    domain: str = "general"
    standing: bool = False
    context: str | None = None
    until: datetime | None = None


@dataclass(frozen=True, slots=True)
class Reading:
    """What a message means as feedback. Only a correction has rules."""

    kind: FeedbackKind
    rules: tuple[Rule, ...] = ()


@dataclass(frozen=True, kw_only=True, slots=True)
class Source:
    """The words and episodes that a lesson came from."""

    words: str | None = None
    """None when they may be another user's, or were erased."""
    episodes: tuple[str, ...] = ()


@dataclass(frozen=True, kw_only=True, slots=True)
class Lesson:
    """A rule. Its text never changes: an edit is a new lesson that replaces it, so that credit stays exact."""

    id: str
    text: str
    user: str | None
    """Whom it applies to; None for everyone."""
    origin: Origin
    status: Status
    domain: str
    standing: bool
    """Served on every task, rather than only when relevant."""
    context: str | None = None
    until: datetime | None = None
    checks: tuple[Check, ...] = ()
    source: Source = Source()
    support: int = 1
    """How many times it was taught."""
    exception_to: str | None = None
    replaced_by: str | None = None
    may_conflict_with: tuple[str, ...] = ()
    review: str | None = None
    """Why an operator should look at it, if they should."""
    created_at: datetime
    updated_at: datetime


@dataclass(frozen=True, slots=True)
class Violation:
    lesson: Lesson
    message: str


@dataclass(frozen=True, kw_only=True, slots=True)
class Change:
    """A logged, reversible step in lessons or workflows."""

    id: str
    action: str
    """What was done, such as "added", "replaced", "retired", "promoted" or "undone"."""
    subject: str
    """The id of the lesson, or the name of the workflow."""
    by: Origin
    user: str | None
    reason: str
    evidence: Mapping[str, Any]
    at: datetime
    undone_by: str | None = None


@dataclass(frozen=True, kw_only=True, slots=True)
class RuleResult:
    """What became of one rule."""

    action: Action
    reason: str
    lesson: Lesson | None = None
    change: Change | None = None


@dataclass(frozen=True, kw_only=True, slots=True)
class Learned(RuleResult):
    """What one piece of feedback did. The inherited fields describe the first rule found."""

    kind: FeedbackKind
    results: tuple[RuleResult, ...] = ()
    error: str | None = None
    """Why the model could not read the message, if it could not. The model-free reader then stood in."""
