"""Cases, and what an agent did with one."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

from hardwon.records.episodes import Step
from hardwon.records.lessons import Check


@dataclass(frozen=True, slots=True)
class Case:
    """A task with expectations."""

    task: str
    expected: str | None = None
    id: str | None = field(default=None, kw_only=True)
    user: str | None = field(default=None, kw_only=True)
    context: str | None = field(default=None, kw_only=True)
    metadata: Mapping[str, Any] = field(default_factory=dict, kw_only=True)
    """Passed to the agent in the briefing, so it must not hold the answer."""
    checks: Sequence[Check] = field(default=(), kw_only=True)
    protected: bool = field(default=False, kw_only=True)
    """A candidate that breaks this case is never promoted."""


@dataclass(frozen=True, slots=True)
class Attempt:
    """What an agent did with a task."""

    reply: str
    steps: Sequence[Step] = ()
    state: Mapping[str, Any] = field(default_factory=dict)
    """The state of the agent's world when it finished."""
    cost: float | None = None
    tokens: int | None = None
