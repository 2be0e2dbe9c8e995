"""Replay a chat log: record each reply, check it against the lessons so far, and learn from what the user said next."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, replace

from hardwon import drafts, loop, observing
from hardwon.agent_env import AgentEnv
from hardwon.briefing.assembly import Request
from hardwon.embedding.embedder import Vectors
from hardwon.feedback.given import Given
from hardwon.records.episodes import BROKE, REPLAYED, TURNS, EpisodeRecord, Feedback, succeeded
from hardwon.records.lessons import Lesson
from hardwon.records.memories import Memory
from hardwon.records.messages import Observed, Said
from hardwon.records.replays import CaughtReply, ChatReplay, RepeatedCorrection
from hardwon.records.secrets import mask
from hardwon.replay.logs import ChatPlan, Exchange, kept_turns, played_out
from hardwon.replay.options import Progress
from hardwon.replay.ordering import fingerprints
from hardwon.replay.preparation import replayed_before, vectors_of
from hardwon.store.tables import feedback, lessons, memories


@dataclass(frozen=True, slots=True)
class _Recorded:
    id: str
    broke: Sequence[str]

    @classmethod
    def of(cls, episode: EpisodeRecord) -> "_Recorded":
        return cls(episode.id, episode.metadata.get(BROKE, ()))


def replay_chats(env: AgentEnv, plan: ChatPlan, progress: Progress) -> ChatReplay:
    exchanges = plan.exchanges
    names = fingerprints(exchange.story for exchange in exchanges)
    unused_keys = iter(fingerprints((it.story, message) for it in exchanges for message in it.feedback))
    keys = [[next(unused_keys) for _ in exchange.feedback] for exchange in exchanges]
    recorded = {name: _Recorded.of(episode) for name, episode in replayed_before(env, names)}
    heard = _feedback_by_key(env)
    new = [exchange for name, exchange in zip(names, exchanges, strict=True) if name not in recorded]
    vectors = vectors_of(env, [mask(exchange.turn.said) for exchange in new])
    sessions: dict[int, str] = {}
    opened: dict[int, Observed] = {}
    progress("Learning", 0, len(exchanges))
    for position, (name, exchange) in enumerate(zip(names, exchanges, strict=True)):
        chat = exchange.conversation
        session = sessions.setdefault(id(chat), chat.id or name)
        if exchange.opening:
            opened[position] = observing.observe_one(
                env, exchange.opening, Said(chat.user, session, chat.at, logged=True), name
            )
        if name not in recorded:
            recorded[name] = _Recorded.of(_record(env, exchange, name, session, next(vectors)))
        for key, message in zip(keys[position], exchange.feedback, strict=True):
            if key not in heard or heard[key].action == "failed":
                episode = heard[key].episode if key in heard else recorded[name].id
                loop.feedback(env, env.scope(chat.user), episode, Given(message, None, None, key, logged=True))
        progress("Learning", position + 1, len(exchanges))

    # The summary is read from the store, so that a rerun gives the same one.
    heard = _feedback_by_key(env)
    said = [
        (exchange.conversation.line, message)
        for position, exchange in enumerate(exchanges)
        for message in filter(None, [opened.get(position), *(heard[key] for key in keys[position])])
    ]
    replies = [(exchange, recorded[name]) for name, exchange in zip(names, exchanges, strict=True)]
    return _summary(env, plan, said, replies, len({id(exchange.conversation) for exchange in new}))


def _record(env: AgentEnv, exchange: Exchange, name: str, session: str, vector: Vectors | None) -> EpisodeRecord:
    chat, turn = exchange.conversation, exchange.turn
    metadata = {key: value for key, value in chat.metadata.items() if not key.startswith("hardwon.")}
    if chat.has_result and len(chat.turns) > 1:
        metadata[TURNS] = kept_turns(chat.turns)
    request = Request(turn.said, chat.user, metadata={**metadata, REPLAYED: name}, session=session)
    opening = loop.prepare(env, request, ref=chat.id, at=chat.at, vector=vector)
    episode = opening.episode
    if turn.reply and (broken := drafts.violations(drafts.checked_lessons(env, episode, vector), turn.reply)):
        # Kept now, since a later check would hold the reply to the lessons that it taught.
        episode = replace(episode, metadata={**episode.metadata, BROKE: sorted({it.lesson.id for it in broken})})
    # The logged agent never read this briefing, so its lessons and workflow earn no credit or blame for the reply.
    served = replace(episode.served, lessons={}, withheld={})
    episode = played_out(replace(episode, served=served, workflow=None, workflow_version=None), exchange)
    loop.record_all(env, [replace(opening, episode=episode)])
    return episode


def _feedback_by_key(env: AgentEnv) -> dict[str, Feedback]:
    everyone = env.scope(all_users=True)
    given = env.paged(lambda connection, after: feedback.page(connection, everyone, after=after))
    return {it.key: it for it in given if it.key}


def _summary(
    env: AgentEnv,
    plan: ChatPlan,
    said: Sequence[tuple[int, Feedback | Observed]],
    replies: Sequence[tuple[Exchange, _Recorded]],
    new_conversations: int,
) -> ChatReplay:
    lines: dict[str, list[int]] = {}
    repeated = set()
    for line, given in said:
        for rule in given.rules:
            if rule.lesson and rule.action not in ("ignored", "retired"):
                lines.setdefault(rule.lesson, []).append(line)
                repeated |= {rule.lesson} if rule.action == "reinforced" else set()
    known = _lessons(env, [*lines, *(id for _, episode in replies for id in episode.broke)])
    taught = tuple(known[id] for id in lines if id in known)
    again = [RepeatedCorrection(lesson=it, lines=tuple(lines[it.id])) for it in taught if it.id in repeated]
    warnings = list(plan.warnings)
    if any(lesson.user is None and not lesson.unconfirmed for lesson in taught):
        warnings.append('The log names no user, so its lessons apply to everyone. A "user" on each line prevents that.')
    if errors := [given.error for _, given in said if given.error]:
        warnings.append(f"The model failed on {len(errors):,} of the messages, which were read without it. {errors[0]}")
    return ChatReplay(
        rows=len(plan.conversations),
        already_learned=len(plan.conversations) - new_conversations,
        episodes=len(replies),
        results=sum(succeeded(chat.success, chat.score) is not None for chat in plan.conversations),
        successes=sum(succeeded(chat.success, chat.score) is True for chat in plan.conversations),
        lessons=tuple(it for it in taught if not it.unconfirmed and it.status not in ("replaced", "retired")),
        unconfirmed=tuple(it for it in taught if it.unconfirmed and it.status not in ("replaced", "retired")),
        facts=_facts(env, [id for _, given in said for id in given.facts]),
        repeated=tuple(sorted(again, key=lambda it: -len(it.lines))),
        caught=tuple(caught for exchange, episode in replies for caught in _caught(exchange, episode, known)),
        warnings=tuple(warnings),
    )


def _lessons(env: AgentEnv, ids: Iterable[str]) -> dict[str, Lesson]:
    with env.database.read() as connection:
        return {it.id: it for it in lessons.get_many(connection, env.scope(all_users=True), set(ids))}


def _facts(env: AgentEnv, ids: Iterable[str]) -> tuple[Memory, ...]:
    with env.database.read() as connection:
        return tuple(memories.get_many(connection, env.scope(all_users=True), dict.fromkeys(ids)))


def _caught(exchange: Exchange, episode: _Recorded, known: Mapping[str, Lesson]) -> list[CaughtReply]:
    reply, line = exchange.turn.reply or "", exchange.conversation.line
    broken = drafts.violations([known[id] for id in episode.broke if id in known], reply)
    return [CaughtReply(line=line, episode=episode.id, reply=reply, violations=tuple(broken))] if broken else []
