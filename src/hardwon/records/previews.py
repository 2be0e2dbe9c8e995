"""A rule before it is saved: as it was understood, the lessons near it, and what its checks would have flagged."""

from dataclasses import dataclass
from datetime import datetime

from hardwon.records.lessons import Check, Lesson, Relation


@dataclass(frozen=True, kw_only=True, slots=True)
class ExactRule:
    """An operator's rule with all its terms. Nothing more is read from its words."""

    text: str
    user: str | None = None
    standing: bool = False
    context: str | None = None
    until: datetime | None = None
    checks: tuple[Check, ...] = ()
    replaces: tuple[str, ...] = ()
    """The ids of the lessons that it takes the place of."""
    beside: tuple[str, ...] = ()
    """Those that it is meant to stand beside, which are not flagged as a conflict."""


@dataclass(frozen=True, slots=True)
class Neighbour:
    lesson: Lesson
    relation: Relation
    is_replaced: bool
    """Whether `teach` would put the new rule in its place."""


@dataclass(frozen=True, kw_only=True, slots=True)
class Flagged:
    """A reply or a tool call that a check finds fault with."""

    episode: str
    user: str | None
    tool: str | None
    """None for the reply."""
    text: str
    message: str


@dataclass(frozen=True, kw_only=True, slots=True)
class RulePreview:
    rule: ExactRule
    nearest: tuple[Neighbour, ...]
    flagged: tuple[Flagged, ...]
    """Latest first, and one at most for each episode."""
    tried: int
    """How many of the latest episodes the checks were run on."""
