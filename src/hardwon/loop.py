"""The loop: brief a task, record what the agent does, and credit the result.

    begin     `prepare` briefs the task, and `record_all` writes its episode
    step      `with_step`
    finish    `with_reply`
    outcome   `with_outcome`; `amend` applies any of these three to a stored episode
    feedback  `feedback`

Nothing here trains anything. An episode is written, and the next briefing catches up with it.
"""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from datetime import datetime
from typing import Any

from sqlalchemy import Connection

from hardwon import messages
from hardwon.agent_env import AgentEnv
from hardwon.briefing.assembly import Request, compose, gather
from hardwon.embedding.embedder import Vectors
from hardwon.embedding.packing import pack
from hardwon.feedback.given import Given, read_given, reply_of
from hardwon.lessons import holdouts
from hardwon.records import inputs
from hardwon.records.answers import same_answer
from hardwon.records.briefing import Briefing
from hardwon.records.episodes import REPLAYED, EpisodeRecord, Feedback, Outcome, Share, Step
from hardwon.records.errors import ConflictError, InputError, LocalModelError
from hardwon.records.identity import Scope, new_id, now
from hardwon.records.lessons import Action, FeedbackKind, Learned
from hardwon.records.limits import MAX_STEPS
from hardwon.records.messages import Said
from hardwon.records.secret_files import mask_call, mask_error, mask_result
from hardwon.records.secrets import mask_json
from hardwon.store.tables import agents, credits, episodes, jobs
from hardwon.store.tables import feedback as stored_feedback
from hardwon.store.tables.agents import AgentState
from hardwon.workflows import rollbacks

_VERDICTS: dict[FeedbackKind, float] = {"praise": 1.0, "fix": 0.0}


@dataclass(frozen=True, slots=True)
class Opening:
    """A briefed task."""

    episode: EpisodeRecord
    briefing: Briefing
    vector: Vectors | None
    epoch: int
    """The agent's, when the briefing was made. An erasure raises it."""


def prepare(
    env: AgentEnv,
    request: Request,
    *,
    ref: str | None = None,
    at: datetime | None = None,
    vector: Vectors | None = None,
    state: AgentState | None = None,
) -> Opening:
    """Brief a task, writing nothing yet. Pass `vector` if the task was embedded with others, which is quicker."""
    ref, at = inputs.optional_name(ref, "ref"), inputs.optional_moment(at, "at")
    vector = env.embed(request.task) if vector is None else vector
    state = state or env.state(vector)
    briefing, served = compose(request, gather(env, request, vector, state), withhold=True)
    workflow, suggestion, created = briefing.workflow, briefing.suggestion, now()
    episode = EpisodeRecord(
        id=new_id("epi"),
        task=request.task,
        user=request.user,
        session=request.session,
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


def record_all(env: AgentEnv, openings: Sequence[Opening]) -> None:
    """Write prepared episodes: as they are, or whole, after `with_step`, `with_reply` and `with_outcome`."""
    # The next durable write carries this one to the disk; waiting for that now would double a briefing's time.
    with env.database.write(durable=False) as connection:
        record_in(connection, env, openings)


def record_in(connection: Connection, env: AgentEnv, openings: Sequence[Opening]) -> None:
    state = agents.state(connection, env.scope())
    new = [
        (it.episode if it.epoch == state.epoch else _unsuggested(it.episode), pack(env.encoder, it.vector))
        for it in openings
    ]
    episodes.insert_all(connection, env.scope(), new, state)
    for episode, _ in new:
        if episode.value is not None:
            _credit(connection, env, episode, earlier=None)


def with_step(episode: EpisodeRecord, step: Step) -> EpisodeRecord:
    if len(episode.steps) >= MAX_STEPS:
        raise InputError(f"An episode holds at most {MAX_STEPS:,} steps.")
    arguments = inputs.metadata(step.arguments, "arguments")
    checked = Step(
        inputs.name(step.tool, "tool"),
        mask_call(arguments),
        mask_result(arguments, inputs.tool_result(step.result)),
        None if step.error is None else mask_error(arguments, inputs.spoken(step.error, "error", allow_empty=True)),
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
        reply=None if reply is None else inputs.spoken(reply, "reply", allow_empty=True),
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
    expected = None if expected is None else inputs.spoken(expected, "expected")
    if success is None and score is None and expected is not None and episode.reply is not None:
        success = same_answer(episode.reply, expected)
    outcome = Outcome(
        success=None if success is None else inputs.flag(success, "success"),
        score=None if score is None else inputs.number(score, "score", high=1),
        expected=expected,
        metadata=mask_json(inputs.metadata(metadata)),
        share=share,
        at=now(),
    )
    return replace(episode, outcome=outcome)


def amend(env: AgentEnv, scope: Scope, id: str, change: Callable[[EpisodeRecord], EpisodeRecord]) -> EpisodeRecord:
    """Apply `with_step`, `with_reply` or `with_outcome` to a stored episode."""
    with env.database.write() as connection:
        before = episodes.get(connection, scope, id)
        scope.require_own(before.user, f"The episode {id}")
        after = change(before)
        save(connection, env, before, after)
    return after


def save(connection: Connection, env: AgentEnv, before: EpisodeRecord, after: EpisodeRecord) -> None:
    episodes.update(connection, env.scope(), before, after)
    if after.value != before.value:
        _credit(connection, env, after, earlier=before.value)


def feedback(env: AgentEnv, scope: Scope, id: str, given: Given) -> Learned:
    """Learn from what a user says about a reply, how they rate it, or how they edit it."""
    try:
        record = read_feedback(env, scope, id, given)
    except LocalModelError as failure:
        with env.database.write() as connection:
            kept = keep_unread(connection, env, scope, id, given)
            error = messages.kept_for_later(connection, env, env.scope(kept.user), kept.id, given.flags, failure)
        raise error from failure
    with env.database.read() as connection:
        return messages.learned(
            connection,
            env.scope(record.user),
            kind=record.kind,
            action=record.action,
            reason=record.reason,
            rules=record.rules,
            facts=record.facts,
            error=record.error,
        )


def read_feedback(env: AgentEnv, scope: Scope, id: str, given: Given, *, late: Feedback | None = None) -> Feedback:
    """Read it, then store it with all that it changes in one transaction. `late` is its record, if it came earlier."""
    with env.database.read() as connection:
        episode = episodes.get(connection, scope, id)
        scope.require_own(episode.user, f"The episode {id}")
        scope = env.scope(episode.user)
        if (earlier := _earlier(connection, scope, id, given, late)) and not earlier.is_unread:
            return earlier
    record = earlier or _unread(episode, given)
    said = Said(episode.user, episode.session, _time_said(episode, given, record.at), given.logged)
    reading, error = read_given(given, episode, env.model, now=said.at or record.at)
    with messages.learning(env, reading, said, [id]) as learning:
        connection = learning.connection
        episode = episodes.get(connection, scope, id)
        if (earlier := _earlier(connection, scope, id, given, late)) and not earlier.is_unread:
            return earlier
        record, stored = earlier or record, learning.store()
        kind = "correction" if stored.lasts else reading.kind
        verdict = _VERDICTS.get(kind) if given.rating is None else given.rating
        if verdict is not None and not (earlier and _judged_since(connection, scope, earlier)):
            save(connection, env, episode, replace(episode, rating=verdict))
        action, reason = _effect(episode, stored, verdict, error)
        rules, facts = tuple(stored.rules), tuple(stored.facts)
        record = replace(record, kind=kind, action=action, reason=reason, rules=rules, facts=facts, error=error)
        stored_feedback.save(connection, scope, record)
        if earlier is None and record.is_unread:
            jobs.add(connection, scope, "feedback", record.id, {"trusted": env.trusted, **given.flags}, error=error)
        elif (
            earlier
            and not (late or record.is_unread)
            and (job := jobs.latest(connection, scope, "feedback", record.id))
        ):
            # The caller sent it again, so its job has nothing left to do.
            made = [rule.lesson for rule in record.rules if rule.lesson]
            jobs.amend(connection, scope, job.id, status="done", error=None, made=made)
        return record


def keep_unread(connection: Connection, env: AgentEnv, scope: Scope, id: str, given: Given) -> Feedback:
    episode = episodes.get(connection, scope, id)
    scope.require_own(episode.user, f"The episode {id}")
    if given.edited is not None:
        reply_of(episode)
    if not (record := _earlier(connection, env.scope(episode.user), id, given, None)):
        stored_feedback.save(connection, env.scope(episode.user), record := _unread(episode, given))
    return record


def _unsuggested(episode: EpisodeRecord) -> EpisodeRecord:
    """Its suggestion may be the answer of a user who has been erased since."""
    reply = None if episode.reply == episode.suggestion else episode.reply
    return replace(episode, suggestion=None, confidence=None, reply=reply)


def _credit(connection: Connection, env: AgentEnv, episode: EpisodeRecord, *, earlier: float | None) -> None:
    """Count a result, in place of the `earlier` one, and take back whatever it shows to be harmful."""
    credits.settle(connection, env.scope(), episode, corrected=earlier is not None)
    holdouts.weigh(connection, env.scope(), episode, corrected=earlier is not None)
    rollbacks.weigh(connection, env, episode, earlier)


def _unread(episode: EpisodeRecord, given: Given) -> Feedback:
    return Feedback(
        id=new_id("fbk"),
        episode=episode.id,
        user=episode.user,
        key=given.key,
        message=given.message,
        rating=given.rating,
        edited=given.edited,
        kind="none",
        action="failed",
        reason="It has not been read yet. A job will read it.",
        rules=(),
        error=None,
        at=now(),
    )


def _time_said(episode: EpisodeRecord, given: Given, received: datetime) -> datetime | None:
    backdated = episode.created_at - episode.at
    if given.logged:
        return episode.at if backdated else None
    return received if REPLAYED in episode.metadata else min(received, received - backdated)


def _earlier(connection: Connection, scope: Scope, id: str, given: Given, late: Feedback | None) -> Feedback | None:
    if late:
        return stored_feedback.get(connection, scope, late.id)
    if given.key is None:
        return None
    earlier = next((old for old in stored_feedback.of_episode(connection, scope, id) if old.key == given.key), None)
    if earlier and (earlier.message, earlier.rating, earlier.edited) != (given.message, given.rating, given.edited):
        raise ConflictError(f"The key {given.key!r} was already used for other feedback on this episode.")
    return earlier


def _judged_since(connection: Connection, scope: Scope, record: Feedback) -> bool:
    later = (it for it in stored_feedback.of_episode(connection, scope, record.episode) if it.id > record.id)
    return any(it.rating is not None or it.kind in _VERDICTS for it in later)


def _effect(
    episode: EpisodeRecord, stored: messages.Stored, verdict: float | None, error: str | None
) -> tuple[Action, str]:
    if stored.rules:
        return stored.rules[0].action, stored.rules[0].reason
    if error and not stored.facts:
        return "failed", messages.unread_reason(error)
    if verdict is None:
        return "ignored", messages.ONLY_A_FACT if stored.facts else "It holds no rule and no verdict on the reply."
    if verdict <= 0.5:
        return "ignored", "It holds no lasting rule. It is recorded as the user's verdict on this reply."
    outcome = episode.outcome
    if episode.served.lessons and replace(episode, rating=verdict).value == verdict:
        return "reinforced", "The lessons that were served are credited with it."
    if episode.served.lessons or episode.reply is None or (outcome and outcome.success is False):
        why = "The episode has no reply." if outcome is None else "The episode's outcome counts before it."
        return "ignored", f"It holds no rule, and is recorded as the user's verdict. {why}"
    return "ignored", "It holds no rule, and no lesson was served. The reply is kept as a liked example."
