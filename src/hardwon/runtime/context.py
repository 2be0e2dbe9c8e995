"""What tools, guards and hooks are told about the message in hand."""

from collections.abc import Mapping
from dataclasses import dataclass

from hardwon.api.agent import Agent
from hardwon.records.briefing import Briefing
from hardwon.records.conversations import Exchange
from hardwon.records.episodes import Step


@dataclass(frozen=True, kw_only=True, slots=True)
class Context:
    """The runtime fills this in. The model chooses none of it."""

    agent: Agent
    user: str | None
    session: str
    episode: str
    message: str
    briefing: Briefing
    facts: Mapping[str, str]
    history: tuple[Exchange, ...]
    steps: tuple[Step, ...]
    """This message's tool calls so far."""
    key: str
    """An idempotency key: unique to a tool call, and the approval's id if it has one. Elsewhere, the episode's id."""
    rehearsal: bool
    """True in an evaluation or a trial, when a tool must leave the real world alone."""
