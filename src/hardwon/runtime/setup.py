"""The parts of a runtime that every message shares."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Any

from hardwon.api.agent import Agent
from hardwon.records.approvals import Approval
from hardwon.records.briefing import Briefing
from hardwon.records.conversations import Bounds
from hardwon.runtime.context import Context
from hardwon.runtime.progress import Decider


@dataclass(frozen=True, kw_only=True, slots=True)
class Setup:
    agent: Agent
    decider: Decider
    instructions: str
    bounds: Bounds
    review: Callable[[Context, str], Any] | None
    on_approval: Callable[[Approval], Any] | None
    app: Mapping[str, Any] | None = None
    rehearsed: Briefing | None = None
    """In a rehearsal, the briefing to use in place of the agent's own."""
