"""Record a trace's runs as episodes, and learn from what their users said.

A trace may come in pieces, in any order and more than once. Each time, its episodes are made again from all its spans.
"""

import re
from collections.abc import Sequence
from dataclasses import dataclass, replace
from hashlib import blake2b
from typing import Any

from sqlalchemy import Connection

from hardwon import loop, observing
from hardwon.agent_env import AgentEnv
from hardwon.briefing.assembly import Request
from hardwon.feedback.given import Given
from hardwon.feedback.own_words import BRIEFING_OPEN
from hardwon.files.traces.runs import TracedRun, runs_of
from hardwon.files.traces.spans import Span, distinct, dumped, packed, unpacked
from hardwon.records.answers import same_answer
from hardwon.records.episodes import EARLIER, ERROR, REPLAYED, SPANS, EpisodeRecord, Feedback
from hardwon.records.identity import is_unknown, now, unknown_user
from hardwon.records.limits import MAX_STEPS
from hardwon.records.messages import Observed, Said
from hardwon.replay.logs import kept_turns
from hardwon.replay.preparation import unbriefed
from hardwon.store.queries import erasure, retention
from hardwon.store.tables import agents, episodes, feedback, traces
from hardwon.store.tables import messages as stored_messages

_BRIEFING = re.compile(f"\\n{BRIEFING_OPEN}\\n.*", re.DOTALL)
"""A wrapped client adds it to the message, and its trace may show that."""
_EARLIER_KEPT = 20
_LONGEST_ERROR = 2_000


@dataclass(frozen=True, slots=True)
class Learned:
    episode: EpisodeRecord
    is_new: bool
    said: Feedback | Observed | None


def learn_trace(env: AgentEnv, spans: Sequence[Span], *, user: str | None = None, live: bool = False) -> list[Learned]:
    """`user` stands in for any that the spans name. While a trace is `live`, more of it may be on its way."""
    runs, before, after = _record(env, spans, user)
    return [
        Learned(episode, at >= len(before), _hear(env, run, episode) if run.said and (is_settled or not live) else None)
        for at, (run, episode) in enumerate(zip(runs, after, strict=False))
        for is_settled in [run.is_whole and (run.has_root or not is_unknown(episode.user))]
    ]


def task_of(run: TracedRun) -> str:
    """Many services keep text out of their traces. The steps and errors still tell something."""
    return (
        _BRIEFING.sub("", run.said or "").strip()
        or run.other_input
        or f"(no text recorded: {run.name} {run.spans[0].trace})"
    )


def _record(
    env: AgentEnv, new: Sequence[Span], user: str | None
) -> tuple[list[TracedRun], list[EpisodeRecord], list[EpisodeRecord]]:
    """The runs, and their episodes before and after. No lock is held while embedding, so a rival may get in first."""
    trace, scope = new[0].trace, env.scope(all_users=True)
    while True:
        with env.database.snapshot() as connection:
            stored, before = traces.spans_of(connection, scope, trace), _episodes(connection, env, trace)
        spans = distinct([*new, *(span for data in stored for span in unpacked(data))])
        runs, digest = runs_of(spans), blake2b(b"".join(map(dumped, spans)), digest_size=12).hexdigest()
        # An export or a move leaves the spans behind, and a part of a trace must not then replace the whole.
        if before and (
            before[0].metadata[REPLAYED] == digest or (not stored and len(spans) < before[0].metadata[SPANS])
        ):
            return runs if before[0].metadata[REPLAYED] == digest else [], before, before
        marks = {REPLAYED: digest, SPANS: len(spans)}
        openings = [_opening(env, run, user, marks) for run in runs]
        kept = [(it.episode.user, it.episode.at, packed(run.spans)) for run, it in zip(runs, openings, strict=True)]
        with env.database.write(durable=False) as connection:
            if traces.spans_of(connection, scope, trace) == stored:
                whose = user or next((span.user for span in spans if span.user), None)
                traces.save(connection, scope, trace, kept or [(whose, now(), packed(spans))], idle=not runs)
                return runs, before, _replace(connection, env, _episodes(connection, env, trace), openings)


def _episodes(connection: Connection, env: AgentEnv, trace: str) -> list[EpisodeRecord]:
    found: list[EpisodeRecord] = []
    while page := episodes.page(
        connection, env.scope(all_users=True), after=found[-1].id if found else None, ref=trace
    ):
        found += page
    return sorted((it for it in found if SPANS in it.metadata and REPLAYED in it.metadata), key=lambda it: it.at)


def _opening(env: AgentEnv, run: TracedRun, user: str | None, marks: dict[str, Any]) -> loop.Opening:
    trace = run.spans[0].trace
    session = run.session or trace
    metadata = marks | ({EARLIER: kept_turns(run.earlier[-_EARLIER_KEPT:])} if run.earlier else {})
    metadata |= {ERROR: run.error[:_LONGEST_ERROR]} if run.error else {}
    request = Request(task_of(run), user or run.user or unknown_user(session), metadata=metadata, session=session)
    opening = unbriefed(env, request, run.reply, ref=trace, at=run.at)
    episode = opening.episode
    for step in run.steps[:MAX_STEPS]:
        episode = loop.with_step(episode, step)
    ending = "replied" if run.error is None else "crashed"
    episode = loop.with_reply(episode, run.reply, ending=ending, tokens=run.tokens, cost=run.cost, seconds=run.seconds)
    if run.scores or run.correction:
        success, score = result_of(run)
        episode = loop.with_outcome(
            episode, success=success, score=score, expected=run.correction, metadata={"scores": run.scores}
        )
    return replace(opening, episode=episode)


def result_of(run: TracedRun) -> tuple[bool | None, float | None]:
    """Success and score. A person's correction counts for more than any score."""
    return (same_answer(run.reply or "", run.correction), None) if run.correction else (None, run.verdict)


def _replace(
    connection: Connection, env: AgentEnv, before: Sequence[EpisodeRecord], openings: Sequence[loop.Opening]
) -> list[EpisodeRecord]:
    """An episode that is still of the same task keeps its id, its feedback and any outcome that a person gave it."""
    spare, after, fresh = list(before), [], []
    for opening in openings:
        new = opening.episode
        if old := next((it for it in spare if (it.task, it.user) == (new.task, new.user)), None):
            spare.remove(old)
            outcome = old.outcome if old.outcome and "scores" not in old.outcome.metadata else new.outcome
            new = replace(new, id=old.id, created_at=old.created_at, rating=old.rating, outcome=outcome)
            loop.save(connection, env, old, replace(new, suggestion=old.suggestion, served=old.served))
        else:
            fresh.append(opening)
        after.append(new)
    if spare:
        since = agents.state(connection, env.scope()).episodes
        retention.delete_episodes(connection, env.scope(), [it.id for it in spare], since=since)
    # What was heard before the trace named its user is heard again as theirs, and erasing them must leave none of it.
    for stand_in in {it.user for it in spare if it.user and is_unknown(it.user)} - {it.user for it in after}:
        erasure.erase_stand_in(connection, env.scope(), stand_in)
    if fresh:
        loop.record_in(connection, env, fresh)
    return after


def _hear(env: AgentEnv, run: TracedRun, episode: EpisodeRecord) -> Feedback | Observed:
    """A message is feedback on the reply before it in its session, if there is one. Either way it is read once."""
    scope, session = env.scope(episode.user), episode.session or ""
    key = "trace:" + blake2b(f"{episode.ref} {episode.task}".encode(), digest_size=12).hexdigest()
    with env.database.read() as connection:
        observed = stored_messages.with_key(connection, scope, key)
        given = feedback.with_key(connection, scope, session, key)
        previous = given.episode if given else traces.episode_before(connection, scope, session, episode.at, episode.id)
    if observed or previous is None:
        return observing.observe_one(env, episode.task, Said(episode.user, session, run.at, logged=True), key)
    return loop.read_feedback(env, scope, previous, Given(episode.task, None, None, key, logged=True))
