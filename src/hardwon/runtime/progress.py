"""How far a message has come, in a form that can wait in the database, and what decides its next move."""

import json
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

from hardwon.records.conversations import Bounds, Ending
from hardwon.records.episodes import Step
from hardwon.runtime.context import Context
from hardwon.runtime.tools import Tool


@dataclass(slots=True)
class Call:
    """A tool call that the model made. It gets exactly one result, in `step`."""

    id: str
    tool: str
    arguments: Any
    approval: str | None = None
    step: Step | None = None
    unknown: bool = False

    @property
    def told(self) -> str:
        """The result, as the model reads it."""
        assert self.step is not None
        if self.step.error is not None:
            return f"Error: {self.step.error}"
        result = self.step.result
        return result if isinstance(result, str) else json.dumps(result, ensure_ascii=False)


@dataclass(slots=True)
class Move:
    """What the model did in one step: tool calls, or else a reply."""

    text: str = ""
    calls: list[Call] = field(default_factory=list)
    transcript: Any = None
    """The provider's own messages as JSON, which it needs back unchanged: they may hold signed reasoning."""


@dataclass(slots=True)
class Progress:
    moves: list[Move] = field(default_factory=list)
    steps: list[Step] = field(default_factory=list)
    model_calls: int = 0
    tokens: int = 0
    cost: float | None = None
    seconds: float = 0

    def spend(self, tokens: int | None, cost: float | None) -> None:
        self.tokens += tokens or 0
        self.cost = self.cost if cost is None else (self.cost or 0) + cost


class Stop(Exception):
    """Ends a message early, under a name."""

    def __init__(self, ending: Ending, error: str | None = None) -> None:
        super().__init__(error)
        self.ending, self.error = ending, error


@dataclass(frozen=True, slots=True)
class Situation:
    """All that the next move is decided on."""

    context: Context
    progress: Progress
    bounds: Bounds
    tools: Mapping[str, Tool]
    instructions: str
    """The same for every message, so that a server can cache it."""
    notes: str
    """The briefing, the facts and what waits for approval."""
    take_step: Callable[[], None]
    """Counts a further model call within this move, or raises Stop."""
    redraft: Sequence[tuple[str, str]] = ()
    """Each rejected draft, with what it broke."""


Decide = Callable[[Situation], Move]
"""A model, or whatever stands in for one: it takes one step, and adds what that cost to the progress."""
