"""Lessons, their checks, and what feedback did to them."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from datetime import datetime
from typing import Any, Literal

from hardwon.records.memories import Memory

Origin = Literal["operator", "user", "inferred"]
Status = Literal["pending", "probation", "active", "replaced", "retired"]
FeedbackKind = Literal["correction", "fix", "praise", "none"]
Action = Literal["added", "reinforced", "replaced", "retired", "ignored", "failed"]
Relation = Literal["repeat", "reversal", "exception", "unrelated", "unsure"]

IN_FORCE: tuple[Status, ...] = ("probation", "active")
MANY = "several lessons"
"""The subject of a change to more lessons than one."""
UPLOADED, TAKEN_BACK = "uploaded", "taken back"
"""The actions of the changes that log an upload. They hold no edits."""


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
    lasting: bool = True
    """False if it may be meant only for the work in hand."""
    confidence: float | None = None
    """The reader's chance that it is meant to last."""
    demand: bool = False
    """It claims a right, which only an operator can grant."""


@dataclass(frozen=True, slots=True)
class StatedFact:
    """What someone said about themselves or their work, before it is stored as a memory."""

    text: str
    words: str
    """The sentence it was read from, verbatim."""
    until: datetime | None = None


@dataclass(frozen=True, slots=True)
class Reading:
    """What a message means. It is a correction if one of its rules is lasting."""

    kind: FeedbackKind
    rules: tuple[Rule, ...] = ()
    facts: tuple[StatedFact, ...] = ()
    forgets: tuple[str, ...] = ()
    """The words that ask for something to be forgotten."""
    promising: bool = False
    """It may hold more than was found, so a language model's reading is worth the call."""

    @property
    def teaches(self) -> bool:
        return bool(self.rules or self.facts or self.forgets)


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
    session: str | None = None
    """None if the lesson lasts; else the one session that it holds in."""
    unconfirmed: bool = False
    """It may have been meant only for the work in hand. It holds for its session, or is pending if it had none."""
    confidence: float | None = None
    """The reader's chance that it was meant to last; None if it was not read from a message."""
    drawn_from: str | None = None
    """For a lesson for everyone, the user whose words it is. Erasing them erases it."""
    said_at: datetime | None = None
    """When it was last said or taken back; None if it comes from a log with no dates, and so gives way to any other."""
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
    """The id of the lesson or fact, the name of the workflow, or MANY."""
    by: Origin
    user: str | None
    reason: str
    evidence: Mapping[str, Any]
    at: datetime
    undone_by: str | None = None

    @property
    def is_of_upload(self) -> bool:
        return self.action in (UPLOADED, TAKEN_BACK)

    @property
    def is_to_fact(self) -> bool:
        return self.subject.startswith("mem_")


@dataclass(frozen=True, kw_only=True, slots=True)
class RuleResult:
    """What became of one rule."""

    action: Action
    reason: str
    lesson: Lesson | None = None
    change: Change | None = None


@dataclass(frozen=True, kw_only=True, slots=True)
class Learned(RuleResult):
    """What one message, or one piece of feedback, did. The inherited fields describe the first rule found."""

    kind: FeedbackKind
    results: tuple[RuleResult, ...] = ()
    lessons: tuple[Lesson, ...] = ()
    """Those that it added or changed."""
    facts: tuple[Memory, ...] = ()
    """Likewise. One that it took back has expired."""
    error: str | None = None
    """Why the model could not read the message, if it could not. The model-free reader then stood in."""
    left_out: tuple[str, ...] = ()
    """After teaching: the ids of the operators' standing rules that a briefing of the default size has no room for."""


@dataclass(frozen=True, kw_only=True, slots=True)
class Applied:
    """What a file of lessons changed, or would. Lessons go by their text, and workflows by their name."""

    added: tuple[str, ...]
    changed: tuple[str, ...]
    retired: tuple[str, ...]
    kept: tuple[str, ...]
    """In force, though the file lacks them, since the last file did not hold them either."""
    left_out: tuple[str, ...]
    """In the file, but retired or replaced since."""
    saved_workflows: tuple[str, ...]
    retired_workflows: tuple[str, ...]
    kept_workflows: tuple[str, ...]
    """Left as they are, since they were saved, promoted or rolled back apart from any file."""
    changes: tuple[str, ...]
    """The ids to undo: one for all the lessons, and one for each workflow."""
