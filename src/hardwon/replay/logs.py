"""Turn a chat log into the episodes and the feedback that it stands for."""

import json
from collections.abc import Iterator, Sequence
from dataclasses import asdict, dataclass, replace
from hashlib import blake2b
from typing import Any

from hardwon import loop
from hardwon.files.chats import Conversation
from hardwon.files.messages import Turn
from hardwon.records import inputs
from hardwon.records.episodes import EpisodeRecord, KeptTurn, Served
from hardwon.records.errors import InputError
from hardwon.records.identity import now
from hardwon.records.limits import MAX_JSON, MAX_STEPS
from hardwon.replay.history import left_out
from hardwon.replay.options import ReplayOptions


@dataclass(frozen=True, slots=True)
class LoggedTurn:
    """One episode to be, and what the user said after it."""

    conversation: Conversation
    turn: Turn
    feedback: tuple[str, ...]
    story: str
    """A digest of the conversation up to here. It stays the same when the conversation goes on in a later log."""
    opening: str | None
    """The conversation's first message, if this is its first exchange. No reply came before it."""


@dataclass(frozen=True, slots=True)
class ChatPlan:
    conversations: Sequence[Conversation]
    exchanges: Sequence[LoggedTurn]
    warnings: Sequence[str]
    format: str


def plan_chats(name: str, format: str, found: Sequence[Conversation], options: ReplayOptions) -> ChatPlan:
    if options.test is not None:
        raise InputError(f"{name} is a chat log, and --test scores tables of right answers. Leave it out.")
    if options.user is not None:
        if any(chat.user not in (None, options.user) for chat in found):
            raise InputError(f"{name} names the user of each conversation. Leave out --user.")
        found = [replace(chat, user=options.user) for chat in found]
    exchanges = {id(chat): list(_exchanges(chat)) for chat in found}
    for chat in found:
        _require_recordable(f"{name}, line {chat.line}", exchanges[id(chat)])
    chats = options.in_order([chat for chat in found if exchanges[id(chat)]])
    if not chats:
        raise InputError(f"{name} has no conversation in which a user is answered. Check the export.")
    warnings = left_out(name, "no reply to a user", [chat.line for chat in found if not exchanges[id(chat)]])
    if any(chat.has_result and chat.user is None and len(chat.turns) > 1 for chat in chats):
        warnings.append("Conversations with a result but no user teach no lessons. Name their user to change that.")
    return ChatPlan(chats, [exchange for chat in chats for exchange in exchanges[id(chat)]], warnings, format)


def _exchanges(chat: Conversation) -> Iterator[LoggedTurn]:
    story = _digest(chat.user, chat.id or chat.at)
    if chat.has_result and chat.turns:
        reply = next((turn.reply for turn in reversed(chat.turns) if turn.reply), None)
        whole = Turn(chat.turns[0].said, reply, tuple(step for turn in chat.turns for step in turn.steps))
        # The nameless user of a graded run is a customer or a simulation, whose wishes must not become everyone's.
        feedback = tuple(turn.said for turn in chat.turns[1:]) if chat.user else ()
        story = _digest(story, list(map(_content, chat.turns)), chat.success, chat.score)
        yield LoggedTurn(chat, whole, feedback, story, whole.said if chat.user else None)
        return
    for position, turn in enumerate(chat.turns):
        story = _digest(story, _content(turn))
        if turn.reply or turn.steps:
            feedback = tuple(after.said for after in chat.turns[position + 1 : position + 2])
            yield LoggedTurn(chat, turn, feedback, story, None if position else turn.said)


def _content(turn: Turn) -> object:
    return turn.said, turn.reply, [(step.tool, step.arguments) for step in turn.steps]


def _digest(*parts: object) -> str:
    return blake2b(json.dumps(parts, default=str, sort_keys=True).encode(), digest_size=16).hexdigest()


def kept_turns(turns: Sequence[Turn]) -> list[dict[str, Any]]:
    """For an episode's metadata, whose limit the turns share."""
    room = MAX_JSON // (16 * len(turns))
    return [asdict(KeptTurn(it.said[:room], it.reply and it.reply[:room], len(it.steps))) for it in turns[:MAX_STEPS]]


def played_out(episode: EpisodeRecord, exchange: LoggedTurn) -> EpisodeRecord:
    """A begun episode, with what the log says happened in it."""
    for step in exchange.turn.steps:
        episode = loop.with_step(episode, step)
    episode = loop.with_reply(episode, exchange.turn.reply)
    chat = exchange.conversation
    return loop.with_outcome(episode, success=chat.success, score=chat.score) if chat.has_result else episode


def _require_recordable(where: str, exchanges: Sequence[LoggedTurn]) -> None:
    """Meet the loop's own limits now, while nothing has been written."""
    try:
        for exchange in exchanges:
            chat, moment = exchange.conversation, now()
            blank = EpisodeRecord(
                id="",
                task=inputs.text(exchange.turn.said, "a message"),
                user=inputs.optional_name(chat.user, "the user"),
                session=inputs.optional_name(chat.id, "the id"),
                ref=None,
                context=None,
                metadata=inputs.metadata(chat.metadata),
                at=moment,
                created_at=moment,
                served=Served(),
            )
            played_out(blank, exchange)
    except InputError as error:
        raise InputError(f"{where}: {error}") from error
