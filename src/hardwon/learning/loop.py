"""The loop: brief a task, record what the agent does, and credit the result.

    task → begin (briefing) → step… → finish (reply) → judge (outcome), and `feedback.learn`

Nothing here trains anything. An episode is written, and the next briefing catches up with it.
"""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from datetime import datetime
from typing import Any

from sqlalchemy import Connection

from hardwon.learning import holdouts, rollbacks
from hardwon.learning.briefing import Request, compose, gather
from hardwon.learning.space import Space
from hardwon.recall.embedder import Vectors
from hardwon.recall.embedding import pack
from hardwon.records import inputs
from hardwon.records.briefing import Briefing
from hardwon.records.episodes import EpisodeRecord, Outcome, Share, Step
from hardwon.records.errors import InputError
from hardwon.records.identity import Scope, new_id, now
from hardwon.records.limits import MAX_STEPS
from hardwon.store import agents, credits, episodes
from hardwon.store.agents import AgentState


@dataclass(frozen=True, slots=True)
class Opening:
    """A briefed task."""

    episode: EpisodeRecord
    briefing: Briefing
    vector: Vectors | None
    epoch: int
    """The agent's, when the briefing was made. An erasure raises it."""


def prepare(
    space: Space,
    request: Request,
    *,
    session: str | None = None,
    ref: str | None = None,
    at: datetime | None = None,
    vector: Vectors | None = None,
    state: AgentState | None = None,
) -> Opening:
    """Brief a task, writing nothing yet. Pass `vector` if the task was embedded with others, which is quicker."""
    session, ref = inputs.optional_name(session, "session"), inputs.optional_name(ref, "ref")
    at = inputs.optional_moment(at, "at")
    vector = space.embed(request.task) if vector is None else vector
    state = state or space.state(vector)
    briefing, served = compose(request, gather(space, request, vector, state), withhold=True)
    workflow, suggestion, created = briefing.workflow, briefing.suggestion, now()
    episode = EpisodeRecord(
        id=new_id("epi"),
        task=request.task,
        user=request.user,
        session=session,
        ref=ref,
        context=request.context,
        metadata=request.metadata,
        at=at or created,
        created_at=created,
        served=served,
        workflow=workflow.name if workflow else None,
        workflow_version=workflow.version if workflow else None,
        suggestion=suggestion.answer if suggestion else None,
        confidence=suggestion.confidence if suggestion else None,
    )
    return Opening(episode, briefing, vector, state.epoch)


def record_all(space: Space, openings: Sequence[Opening]) -> None:
    """Write prepared episodes: as they are, or whole, after `with_step`, `with_reply` and `with_outcome`."""
    scope = space.scope()
    # The next durable write carries this one to the disk; waiting for that now would double a briefing's time.
    with space.database.write(durable=False) as connection:
        state = agents.state(connection, scope)
        new = [
            (it.episode if it.epoch == state.epoch else _unsuggested(it.episode), pack(space.encoder, it.vector))
            for it in openings
        ]
        episodes.insert_all(connection, scope, new, state)
        for episode, _ in new:
            if episode.value is not None:
                _credit(connection, space, episode, earlier=None)


def _unsuggested(episode: EpisodeRecord) -> EpisodeRecord:
    """Its suggestion may be the answer of a user who has been erased since."""
    reply = None if episode.reply == episode.suggestion else episode.reply
    return replace(episode, suggestion=None, confidence=None, reply=reply)


def amend(space: Space, scope: Scope, id: str, change: Callable[[EpisodeRecord], EpisodeRecord]) -> EpisodeRecord:
    """Apply one of the functions below to a stored episode."""
    with space.database.write() as connection:
        before = episodes.get(connection, scope, id)
        scope.require_own(before.user, f"The episode {id}")
        after = change(before)
        save(connection, space, before, after)
    return after


def save(connection: Connection, space: Space, before: EpisodeRecord, after: EpisodeRecord) -> None:
    episodes.update(connection, space.scope(), before, after)
    if after.value != before.value:
        _credit(connection, space, after, earlier=before.value)


def _credit(connection: Connection, space: Space, episode: EpisodeRecord, *, earlier: float | None) -> None:
    """Count a result, in place of the `earlier` one, and take back whatever it shows to be harmful."""
    credits.settle(connection, space.scope(), episode, corrected=earlier is not None)
    holdouts.weigh(connection, space.scope(), episode, corrected=earlier is not None)
    rollbacks.weigh(connection, space, episode, earlier)


def with_step(episode: EpisodeRecord, step: Step) -> EpisodeRecord:
    if len(episode.steps) >= MAX_STEPS:
        raise InputError(f"An episode holds at most {MAX_STEPS:,} steps.")
    checked = Step(
        inputs.name(step.tool, "tool"),
        inputs.metadata(step.arguments, "arguments"),
        inputs.tool_result(step.result),
        None if step.error is None else inputs.text(step.error, "error", allow_empty=True),
        None if step.approved is None else inputs.flag(step.approved, "approved"),
        None if step.seconds is None else inputs.number(step.seconds, "seconds"),
    )
    return replace(episode, steps=(*episode.steps, checked))


def with_reply(
    episode: EpisodeRecord,
    reply: str | None,
    *,
    ending: str = "replied",
    tokens: int | None = None,
    cost: float | None = None,
    seconds: float | None = None,
) -> EpisodeRecord:
    return replace(
        episode,
        reply=None if reply is None else inputs.text(reply, "reply", allow_empty=True),
        ending=inputs.name(ending, "ending"),
        tokens=None if tokens is None else inputs.count(tokens, "tokens"),
        cost=None if cost is None else inputs.number(cost, "cost"),
        seconds=None if seconds is None else inputs.number(seconds, "seconds"),
    )


def with_outcome(
    episode: EpisodeRecord,
    *,
    success: bool | None = None,
    score: float | None = None,
    expected: str | None = None,
    metadata: Mapping[str, Any] | None = None,
    share: Share | None = None,
) -> EpisodeRecord:
    """In place of any earlier outcome, which is thereby unlearned."""
    if success is None and score is None and expected is None and not metadata:
        raise InputError("An outcome needs success, a score, the expected answer or metadata.")
    if share not in (None, "answer", "example"):
        raise InputError(f'share must be "answer", "example" or None, not {share!r:.60}.')
    expected = None if expected is None else inputs.text(expected, "expected")
    if success is None and score is None and expected is not None and episode.reply is not None:
        success = same_answer(episode.reply, expected)
    outcome = Outcome(
        success=None if success is None else inputs.flag(success, "success"),
        score=None if score is None else inputs.number(score, "score", high=1),
        expected=expected,
        metadata=inputs.metadata(metadata),
        share=share,
        at=now(),
    )
    return replace(episode, outcome=outcome)


def same_answer(reply: str, expected: str) -> bool:
    """Equal but for letter case and spacing."""
    return reply.casefold().split() == expected.casefold().split()
