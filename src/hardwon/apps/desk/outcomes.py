"""Put satisfaction, and the time to resolve, on an episode's outcome."""

from dataclasses import replace
from typing import Any

from hardwon import loop
from hardwon.api.agent import Agent
from hardwon.records import inputs
from hardwon.records.episodes import EpisodeRecord, Outcome
from hardwon.records.errors import InputError
from hardwon.records.identity import now


def rate(agent: Agent, episode: str, *, satisfaction: int, user: str | None = None, all_users: bool = False) -> None:
    """Record the customer's satisfaction, from 1 to 5, and keep the rest of the outcome."""
    require_stars(satisfaction)
    scope = agent._env.scope(user, all_users=all_users)
    loop.amend(agent._env, scope, inputs.name(episode, "episode"), lambda it: with_satisfaction(it, satisfaction))


def require_stars(satisfaction: object) -> None:
    if isinstance(satisfaction, bool) or satisfaction not in (1, 2, 3, 4, 5):
        raise InputError(f"satisfaction must be a whole number from 1 to 5, not {satisfaction!r:.60}.")


def resolved(episode: EpisodeRecord, *, by: str, **judged: Any) -> EpisodeRecord:
    minutes = round(max(0.0, (now() - episode.created_at).total_seconds()) / 60, 3)
    return _amended(episode, {"minutes": minutes, "resolved_by": by}, **judged)


def with_satisfaction(episode: EpisodeRecord, satisfaction: int) -> EpisodeRecord:
    judged: dict[str, Any] = {"score": (satisfaction - 1) / 4}
    # After a person's answer the customer rates that, and it no longer says how the desk's own reply did.
    if episode.outcome is None or episode.outcome.expected is None:
        judged["success"] = None
    return _amended(episode, {"satisfaction": int(satisfaction)}, **judged)


def _amended(episode: EpisodeRecord, metadata: dict[str, Any], **judged: Any) -> EpisodeRecord:
    earlier = episode.outcome or Outcome(success=None, score=None, expected=None, metadata={}, share=None, at=now())
    return replace(episode, outcome=replace(earlier, metadata={**earlier.metadata, **metadata}, at=now(), **judged))
