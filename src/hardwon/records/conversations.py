"""A session with the runtime: its bounds, its working memory and its replies."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Literal

from hardwon.records import inputs
from hardwon.records.approvals import Approval
from hardwon.records.episodes import Step
from hardwon.records.errors import InputError
from hardwon.records.lessons import Learned, Violation
from hardwon.records.limits import BRIEFING_TOKENS, MAX_STEPS

Ending = Literal[
    "replied",
    "waiting",
    "step_limit",
    "session_limit",
    "token_limit",
    "tool_limit",
    "timeout",
    "model_error",
    "crashed",
    "interrupted",
]
_LONGEST_WAIT = 86_400


@dataclass(frozen=True, kw_only=True, slots=True)
class Bounds:
    """What one message may use, counted across any wait for approval."""

    steps: int = 12
    """Model calls, redrafts included."""
    seconds: float = 30
    """For one model call, with its retries."""
    tokens: int = 100_000
    """Read and written, over all model calls."""
    session_steps: int | None = None
    """Model calls in the whole session."""
    tool_calls: int = 50
    tool_seconds: float = 60
    reply_tokens: int = 8_000
    """Written in one model call."""
    history_tokens: int = 2_000
    """Of earlier messages shown to the model."""
    briefing_tokens: int = BRIEFING_TOKENS

    def __post_init__(self) -> None:
        for name in ("steps", "tokens", "tool_calls", "reply_tokens"):
            inputs.count(getattr(self, name), name, low=1)
        for name in ("seconds", "tool_seconds"):
            inputs.number(getattr(self, name), name, low=0.001, high=_LONGEST_WAIT)
        for name in ("history_tokens", "briefing_tokens"):
            inputs.count(getattr(self, name), name)
        if self.session_steps is not None:
            inputs.count(self.session_steps, "session_steps", low=1)
        if self.tool_calls > MAX_STEPS:
            raise InputError(f"tool_calls is {self.tool_calls:,}, but an episode holds at most {MAX_STEPS:,}.")


@dataclass(frozen=True, slots=True)
class Exchange:
    """An earlier message, and the reply to it."""

    message: str
    reply: str
    episode: str


@dataclass(frozen=True, kw_only=True, slots=True)
class Session:
    facts: Mapping[str, str] = field(default_factory=dict)
    """Working memory, oldest first."""
    history: tuple[Exchange, ...] = ()
    """The latest exchanges, oldest first. The episodes hold them all."""
    steps: int = 0
    """Model calls so far."""


@dataclass(frozen=True, kw_only=True, slots=True)
class Reply:
    """How a message ended, or where it paused."""

    text: str
    ending: Ending
    episode: str
    user: str | None
    session: str
    steps: tuple[Step, ...] = ()
    """The tool calls that have a result."""
    approvals: tuple[Approval, ...] = ()
    """Those that wait for a decision."""
    model_calls: int = 0
    tokens: int = 0
    cost: float | None = None
    violations: tuple[Violation, ...] = ()
    """The lessons that the text still breaks."""
    learned: Learned | None = None
    """What the message taught. None for a session's first message, unless it states a rule."""
    error: str | None = None
    """What went wrong, for the operator rather than the user."""

    @property
    def failed(self) -> bool:
        """Something broke. Reaching a limit is not that."""
        return self.ending in ("timeout", "model_error", "crashed")
