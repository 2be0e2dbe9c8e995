"""The loop around one request of a chat, for whatever sends it to the model."""

import hashlib
from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import cached_property, partial
from typing import Any

from hardwon.api.agent import Agent
from hardwon.api.episodes import Episode
from hardwon.api.internal.agents import without_model
from hardwon.briefing.halves import SplitBriefing, halves_of
from hardwon.feedback.own_words import own_words
from hardwon.feedback.reader import read_message
from hardwon.files.dialects import Call, Message, translated
from hardwon.files.messages import NO_TEXT, Turn, turns_of
from hardwon.files.traces.values import fitted_call
from hardwon.integrations.wire import Reply
from hardwon.records.episodes import BROKE, Step
from hardwon.records.errors import InputError, LocalModelError
from hardwon.records.identity import is_unknown, new_id, now, unknown_user
from hardwon.records.lessons import Violation
from hardwon.records.secrets import mask
from hardwon.store.tables import turns as stored_turns

OnReply = Callable[[Episode, Sequence[Violation]], None]
_LONGEST_READ_QUICKLY = 300
"""Characters."""
_MOST_CAUGHT_UP = 50


@dataclass
class ChatTurn:
    """One user message and its reply, which may take several requests if tools are called in between."""

    episode: Episode
    after: str | None = None
    tokens: int | None = None
    unread: Callable[[Agent], None] | None = None
    """Learns from the user's message, if `open` had to be quick and left that to its caller."""

    @classmethod
    def open(
        cls,
        agent: Agent,
        messages: Sequence[Any],
        *,
        user: str | None,
        session: str | None = None,
        context: str | None = None,
        after: str | None = None,
        is_retry: bool = False,
        quickly: bool = False,
    ) -> "ChatTurn | None":
        """Learn from the user's latest message and brief it. None when the messages hold no words of a user.

        With no user it is someone unknown, whose words stay in their session.
        With `after`, the provider keeps the conversation under that id, and the messages are only the new ones.
        With `quickly`, only a short message that teaches is learned first, and no model is waited for: see `unread`.
        """
        linked, before = _linked(agent, after, user)
        if not (turns := turns_of([*before, *_translated(messages)])):
            return None
        turn, episode = turns[-1], None
        if linked:
            user, session = linked.user, linked.session
            for step in turns[0].steps if not is_retry else ():
                record_step(linked, step)
            episode = linked if len(turns) == 1 else None
        goes_on = is_retry or bool(turn.steps)
        if user is None:
            session = session or _session_of_stranger(agent, turns, goes_on=goes_on)
            user = unknown_user(session)
        if episode is None and goes_on:
            episode = _unfinished(agent, turn, user, session, or_crashed=is_retry)
        unread = None
        if episode is None:
            # A known user's chat goes by its first words, so that sending a message again is no second occasion.
            within = session or _ref(turns[0])
            learn = partial(_learn, turns=turns, user=user, session=session, within=within, linked=linked)
            if reader := _quick_reader(agent, turns) if quickly else agent:
                learn(agent := reader)
            else:
                unread = learn
            episode = agent.begin(turn.said, user=user, session=within, context=context, ref=_ref(turn))
        elif episode.ending == "crashed":
            episode._amend(lambda record: replace(record, ending=None))
        for step in turn.steps[len(episode.steps) :] if episode is not linked else ():
            record_step(episode, step)
        return cls(episode, after, episode.tokens, unread)

    @cached_property
    def halves(self) -> SplitBriefing:
        return halves_of(self.episode.briefing, self.episode.task)

    def catch_up(self, messages: Sequence[Any]) -> None:
        """Record the steps of the last turn that are not yet on record."""
        for turn in turns_of(_translated(messages))[-1:]:
            for step in turn.steps[len(self.episode.steps) :]:
                record_step(self.episode, step)

    def end(self, reply: Reply, *, otherwise: str, mend: bool = False, on_reply: OnReply | None = None) -> str | None:
        """Record a reply, with `otherwise` as the ending if it is not whole. Returns its text if that was mended.

        `on_reply` is called only if the turn is over.
        """
        episode, text = self.episode, reply.text
        if not reply.complete:
            episode.finish(text or None, ending="crashed" if reply.failed else otherwise, tokens=self.tokens)
            return None
        for step in reply.steps:
            record_step(episode, step)
        self._link(reply)
        if reply.goes_on:
            episode._amend(lambda record: replace(record, tokens=self.tokens))
            return None
        if mend and reply.is_prose and reply.can_be_mended:
            text = episode.draft(lambda _: reply.text, tries=1).reply
        episode.finish(text, ending="refused" if reply.refused else "replied", tokens=self.tokens)
        if broken := [] if reply.refused else episode.check(text):
            noted = {BROKE: sorted({violation.lesson.id for violation in broken})}
            episode._amend(lambda record: replace(record, metadata={**record.metadata, **noted}))
        if on_reply:
            on_reply(episode, broken)
        return None if text == reply.text else text

    def _link(self, reply: Reply) -> None:
        """The next request may name this reply, or the stored conversation that now ends in it."""
        conversation = self.after if self.after and self.after.startswith("conv") else None
        if not (ids := [id for id in (reply.id, conversation) if id]):
            return
        env, calls = self.episode._env, [(it.id, it.tool, it.arguments) for it in map(fitted_call, reply.calls)]
        with env.database.write(durable=False) as connection:
            for id in ids:
                stored_turns.link(connection, env.scope(self.episode.user), _digest(id), self.episode.id, calls)


def ending_of(error: BaseException) -> str:
    return "crashed" if isinstance(error, Exception) else "cancelled"


def record_step(episode: Episode, step: Step) -> None:
    """The tool has run, so a step that cannot be stored must not cost the caller their reply."""
    try:
        episode.step(step.tool, arguments=step.arguments, result=step.result, error=step.error)
    except InputError as refusal:
        with suppress(InputError):
            episode.step(step.tool[:200] or "(unnamed)", result=f"Not recorded: {refusal}")


def _translated(items: Sequence[Any]) -> list[Message]:
    """What we do not know is the provider's to judge. A host's note after a tool's result begins no turn."""
    messages: list[Message] = []
    for it in (message for item in items for message in translated(item) or ()):
        if not (it.role == "user" and messages and messages[-1].role == "tool" and not own_words(it.text).strip()):
            messages.append(it)
    return messages


def _linked(agent: Agent, after: str | None, user: str | None) -> tuple[Episode | None, list[Message]]:
    """The episode that the provider's id stands for, if it is this user's, and how far that had come."""
    if after is None:
        return None, []
    with agent._env.database.read() as connection:
        found = stored_turns.linked(connection, agent._env.scope(), _digest(after))
    if found is None or not (found.user == user or (user is None and is_unknown(found.user))):
        return None, []
    episode = agent.episodes.get(found.episode, user=found.user)
    answer = Message(
        "assistant", "" if found.calls else episode.reply or NO_TEXT, tuple(Call(*it) for it in found.calls)
    )
    return episode, [Message("user", episode.task), answer]


def _ref(turn: Turn) -> str:
    """Clients send the whole conversation each time, so an episode is found again by its user's words."""
    return "chat:" + _digest(mask(turn.said))


def _session_of_stranger(agent: Agent, turns: Sequence[Turn], *, goes_on: bool) -> str:
    """With no user and no session, a conversation is known only by all that was said in it.

    Two strangers may begin with the same words, so each state of a conversation can be gone on from only once.
    """
    env, said = agent._env, [text for turn in turns for text in (turn.said, turn.reply or "")][:-1]
    here, before = (_digest(*story) for story in (said, said[:-2]))
    with env.database.write(durable=False) as connection:
        session = (
            stored_turns.take(connection, env.scope(), here if goes_on else before)
            if len(said) > 1 or goes_on
            else None
        )
        session = session or new_id("ses")
        stored_turns.leave(connection, env.scope(unknown_user(session)), here, session)
    return session


def _digest(*texts: str) -> str:
    return hashlib.blake2b("\0".join(texts).encode(errors="replace"), digest_size=12).hexdigest()


def _recent(agent: Agent, turn: Turn, user: str, session: str | None) -> list[Any]:
    with agent._env.database.read() as connection:
        return stored_turns.recent(connection, agent._env.scope(user), _ref(turn), session)


def _unfinished(agent: Agent, turn: Turn, user: str, session: str | None, *, or_crashed: bool) -> Episode | None:
    found = (
        it for it in _recent(agent, turn, user, session) if it.ending is None or (or_crashed and it.ending == "crashed")
    )
    return next((agent.episodes.get(it.id, user=user) for it in found), None)


def _finished(agent: Agent, turn: Turn, user: str, session: str | None) -> Episode | None:
    for episode in _recent(agent, turn, user, session):
        replied = episode.reply is not None and mask(turn.reply or "").endswith(episode.reply.strip())
        if replied and bool(episode.reply) == bool(turn.reply):
            return agent.episodes.get(episode.id, user=user)
    return None


def _quick_reader(agent: Agent, turns: Sequence[Turn]) -> Agent | None:
    """If a short message teaches something, a handle that learns it and briefs it quickly, with no language model."""
    if len(turns[-1].said) > _LONGEST_READ_QUICKLY:
        return None
    message, reply = mask(turns[-1].said), turns[-2].reply if len(turns) > 1 else None
    try:
        reading = read_message(message, reply=reply, now=now())
    except LocalModelError:
        # The later reading fails too, and keeps the message.
        return None
    return without_model(agent) if reading.teaches else None


def _learn(
    agent: Agent, *, turns: Sequence[Turn], user: str, session: str | None, within: str, linked: Episode | None
) -> None:
    *earlier, turn = turns
    if not earlier:
        if turn.said != NO_TEXT:
            agent.observe(turn.said, user=user, session=within)
        return
    previous = agent.episodes.get(linked.id, user=user) if linked else _finished(agent, earlier[-1], user, session)
    if previous is None:
        with agent._env.database.read() as connection:
            scope = agent._env.scope(user)
            unread = [
                it for it in earlier[-_MOST_CAUGHT_UP:] if not stored_turns.recent(connection, scope, _ref(it), session)
            ]
        agent.observe([{"role": "user", "content": it.said} for it in unread], user=user, session=within)
        # That reply was written without us, so no lesson was served and none may be credited.
        previous = agent.begin(earlier[-1].said, user=user, session=within, ref=_ref(earlier[-1]), max_tokens=0)
        previous.finish(earlier[-1].reply or "")
    previous.feedback(turn.said, key=_ref(turn))
