"""Replay a chat log: record each reply, check it against the lessons so far, and learn from what the user said next."""

from dataclasses import replace

from hardwon import loop, observing
from hardwon.agent_env import AgentEnv
from hardwon.briefing.assembly import Request
from hardwon.embedding.embedder import Vectors
from hardwon.feedback.given import Given
from hardwon.records.episodes import REPLAYED, TURNS, EpisodeRecord, Feedback, succeeded
from hardwon.records.messages import Observed, Said
from hardwon.records.replays import ChatReplay
from hardwon.records.secrets import mask
from hardwon.replay.logs import ChatPlan, LoggedTurn, kept_turns, played_out
from hardwon.replay.options import Progress
from hardwon.replay.preparation import fingerprints, replayed_before, unbriefed, vectors_of
from hardwon.replay.summary import Recorded, Tally, summary_of
from hardwon.store.tables import feedback


def replay_chats(env: AgentEnv, plan: ChatPlan, progress: Progress) -> ChatReplay:
    exchanges = plan.exchanges
    names = fingerprints(exchange.story for exchange in exchanges)
    unused_keys = iter(fingerprints((it.story, message) for it in exchanges for message in it.feedback))
    keys = [[next(unused_keys) for _ in exchange.feedback] for exchange in exchanges]
    recorded = {name: Recorded.of(episode) for name, episode in replayed_before(env, names)}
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
            recorded[name] = Recorded.of(_record(env, exchange, name, session, next(vectors)))
        for key, message in zip(keys[position], exchange.feedback, strict=True):
            if key not in heard or heard[key].action == "failed":
                episode = heard[key].episode if key in heard else recorded[name].id
                loop.feedback(env, env.scope(chat.user), episode, Given(message, None, None, key, logged=True))
        progress("Learning", position + 1, len(exchanges))

    heard = _feedback_by_key(env)
    tally = Tally(plan.format, list(plan.warnings), new=len({id(exchange.conversation) for exchange in new}))
    tally.results = [succeeded(chat.success, chat.score) for chat in plan.conversations]
    for position, (name, exchange) in enumerate(zip(names, exchanges, strict=True)):
        line = exchange.conversation.line
        tally.said += [(line, it) for it in (opened.get(position), *(heard[key] for key in keys[position])) if it]
        tally.replies.append((line, recorded[name]))
    return summary_of(env, tally)


def _record(env: AgentEnv, exchange: LoggedTurn, name: str, session: str, vector: Vectors | None) -> EpisodeRecord:
    chat, turn = exchange.conversation, exchange.turn
    metadata = {key: value for key, value in chat.metadata.items() if not key.startswith("hardwon.")}
    if chat.has_result and len(chat.turns) > 1:
        metadata[TURNS] = kept_turns(chat.turns)
    request = Request(turn.said, chat.user, metadata={**metadata, REPLAYED: name}, session=session)
    opening = unbriefed(env, request, turn.reply, ref=chat.id, at=chat.at, vector=vector)
    episode = played_out(opening.episode, exchange)
    loop.record_all(env, [replace(opening, episode=episode)])
    return episode


def _feedback_by_key(env: AgentEnv) -> dict[str, Feedback]:
    everyone = env.scope(all_users=True)
    given = env.paged(lambda connection, after: feedback.page(connection, everyone, after=after))
    return {it.key: it for it in given if it.key}
