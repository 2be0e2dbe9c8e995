"""The record of one task: what was served, the steps, the reply, feedback and the outcome."""

import re
from collections.abc import Mapping
from dataclasses import dataclass, field
from datetime import datetime
from typing import Any, Literal

from hardwon.records.briefing import Briefing, Omission
from hardwon.records.lessons import Action, FeedbackKind

Share = Literal["answer", "example"]

# Our own keys in an episode's metadata.
BROKE = "hardwon.broke"
"""The ids of the lessons that the reply broke."""
REPLAYED = "hardwon.replayed"
"""Which row or turn of a file it was learned from."""
TURNS = "hardwon.turns"
"""Each turn of an episode that is a whole conversation."""
EARLIER = "hardwon.earlier"
"""The turns that a trace shows before its own."""
SPANS = "hardwon.spans"
"""How many spans of its trace had come."""
ERROR = "hardwon.error"
"""Why a traced run crashed."""

STOPPED = "Stopped by the lesson "
"""Starts the error of a step that a check did not let run. The lesson's id follows."""


@dataclass(frozen=True, slots=True)
class Step:
    """One tool call."""

    tool: str
    arguments: Mapping[str, Any] = field(default_factory=dict)
    result: Any = None
    error: str | None = None
    approved: bool | None = None
    """A person's decision; None when the call needed none."""
    seconds: float | None = None


def stopped_by(error: str | None) -> tuple[str, ...]:
    """The ids of the lessons that a step's error says did not let it run."""
    return tuple(dict.fromkeys(re.findall(rf"{STOPPED}(\w+)", error))) if error and error.startswith(STOPPED) else ()


@dataclass(frozen=True, slots=True)
class KeptTurn:
    """A turn of a conversation, as an episode's metadata holds it."""

    said: str
    reply: str | None
    steps: int
    """How many of the episode's steps were made in it."""


def turns_in(metadata: Mapping[str, Any], key: str) -> list[KeptTurn]:
    """Callers write metadata too, so whatever else stands under the key is passed over."""
    turns = []
    for item in kept if isinstance(kept := metadata.get(key), list) else ():
        match item:
            case {"said": str(said), "reply": str() | None as reply, "steps": int(steps)}:
                turns.append(KeptTurn(said, reply, steps))
    return turns


@dataclass(frozen=True, kw_only=True, slots=True)
class Outcome:
    success: bool | None
    score: float | None
    expected: str | None
    metadata: Mapping[str, Any]
    share: Share | None
    at: datetime


@dataclass(frozen=True, kw_only=True, slots=True)
class Served:
    """A briefing by reference. It copies no text, so erasing a record erases it from every episode."""

    lessons: Mapping[str, float] = field(default_factory=dict)
    """Each id, in order, with the probability that it would be served."""
    withheld: Mapping[str, float] = field(default_factory=dict)
    memories: tuple[str, ...] = ()
    examples: Mapping[str, float] = field(default_factory=dict)
    """Each id with its similarity."""
    precedents: Mapping[str, float] = field(default_factory=dict)
    """Likewise, for the examples behind the suggestion."""
    left_out: tuple[Omission, ...] = ()
    """The first fifty."""
    left_out_count: int = 0


@dataclass(frozen=True, kw_only=True, slots=True)
class EpisodeRecord:
    id: str
    task: str
    user: str | None
    session: str | None
    ref: str | None
    context: str | None
    metadata: Mapping[str, Any]
    at: datetime
    created_at: datetime
    served: Served
    workflow: str | None = None
    workflow_version: int | None = None
    suggestion: str | None = None
    confidence: float | None = None
    steps: tuple[Step, ...] = ()
    reply: str | None = None
    ending: str | None = None
    """How it ended, such as "replied" or "crashed"; None until it has."""
    tokens: int | None = None
    cost: float | None = None
    seconds: float | None = None
    outcome: Outcome | None = None
    rating: float | None = None
    """The user's latest verdict, from 0 to 1: praise, a rating, or a fix that they had to make."""

    @property
    def value(self) -> float | None:
        """How well it went, from 0 to 1: the score, else success, else the user's verdict."""
        if self.outcome and self.outcome.score is not None:
            return self.outcome.score
        if self.outcome and self.outcome.success is not None:
            return float(self.outcome.success)
        return self.rating

    @property
    def success(self) -> bool | None:
        return succeeded(self.outcome.success if self.outcome else None, self.value)


@dataclass(frozen=True, slots=True)
class Begun:
    """A new episode as a server answers it."""

    episode: EpisodeRecord
    briefing: Briefing


def succeeded(stated: bool | None, value: float | None) -> bool | None:
    """The one definition: what the outcome states, else the value. The very middle of the scale is no result."""
    if stated is not None:
        return bool(stated)
    return None if value is None or value == 0.5 else bool(value > 0.5)


def success_of(row: Any) -> bool | None:
    """For anything with an episode's `success`, `score` and `rating`."""
    return succeeded(row.success, row.rating if row.score is None else row.score)


@dataclass(frozen=True, slots=True)
class RuleReceipt:
    """What became of one rule in a piece of feedback, by reference."""

    action: Action
    reason: str
    lesson: str | None = None
    change: str | None = None


@dataclass(frozen=True, kw_only=True, slots=True)
class Feedback:
    """One piece of feedback as it was given, and what it did."""

    id: str
    episode: str
    user: str | None
    key: str | None
    message: str | None
    rating: float | None
    edited: str | None
    kind: FeedbackKind
    action: Action
    reason: str
    rules: tuple[RuleReceipt, ...]
    error: str | None
    at: datetime
    facts: tuple[str, ...] = ()
    """The ids of the facts that it added or changed."""

    @property
    def is_unread(self) -> bool:
        return self.action == "failed" and not self.rules
