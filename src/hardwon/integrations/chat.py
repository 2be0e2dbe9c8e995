"""The loop around one request of OpenAI-style chat messages, for whatever sends it to the model."""

import hashlib
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

from hardwon.api.agent import Agent
from hardwon.api.episodes import Episode
from hardwon.drafts import retry_note
from hardwon.embedding.reuse import CachingEncoder
from hardwon.feedback.reader import read_message
from hardwon.files.messages import NO_TEXT, Turn, read_turns
from hardwon.records.episodes import BROKE
from hardwon.records.errors import LocalModelError
from hardwon.records.identity import new_id, now, unknown_user
from hardwon.records.lessons import Violation
from hardwon.records.secrets import mask
from hardwon.store.tables import turns as stored_turns

Message = Mapping[str, Any]
OnReply = Callable[[Episode, Sequence[Violation]], None]
_LONGEST_READ_QUICKLY = 300
"""Characters."""
_MOST_CAUGHT_UP = 50


@dataclass(slots=True)
class ChatTurn:
    """One user message and its reply, which may take several requests if tools are called in between."""

    episode: Episode
    messages: list[Message]
    """What to send to the model."""
    tokens: int | None = None
    unread: Callable[[Agent], None] | None = None
    """Learns from the user's message, if `open` had to be quick and left that to its caller."""

    @classmethod
    def open(
        cls,
        agent: Agent,
        messages: Sequence[Message],
        *,
        user: str | None,
        session: str | None = None,
        context: str | None = None,
        quickly: bool = False,
    ) -> "ChatTurn | None":
        """Learn from the user's latest message and brief it. None when the messages hold no words of a user.

        With no user it is someone unknown, whose words stay in their session.
        With `quickly`, only a short message that teaches is learned first, and no model is waited for: see `unread`.
        """
        turns = read_turns([dict(message) for message in messages], "messages")
        if not turns:
            return None
        turn = turns[-1]
        if user is None:
            session = session or _session_of_stranger(agent, turns)
            user = unknown_user(session)
        episode = _find(agent, turn, user, session, unfinished=True) if turn.steps else None
        unread = None
        if episode is None:
            # A known user's chat goes by its first words, so that sending a message again is no second occasion.
            within = session or _ref(turns[0])
            learn = partial(_learn, turns=turns, user=user, session=session, within=within)
            if reader := _quick_reader(agent, turns) if quickly else agent:
                learn(agent := reader)
            else:
                unread = learn
            episode = agent.begin(turn.said, user=user, session=within, context=context, ref=_ref(turn))
        for step in turn.steps[len(episode.steps) :]:
            episode.step(step.tool, arguments=step.arguments, result=step.result, error=step.error)
        return cls(episode, _briefed(messages, episode.briefing.text), unread=unread)

    def spend(self, tokens: int | None) -> None:
        if tokens is not None:
            self.tokens = (self.tokens or 0) + tokens

    def ask_again(self, draft: str) -> int:
        """How many checks a draft breaks. If any, `messages` now asks for a better one."""
        if broken := self.episode.check(draft):
            self.messages += [{"role": "assistant", "content": draft}, {"role": "user", "content": retry_note(broken)}]
        return len(broken)

    def close(self, reply: str, *, mend: bool) -> tuple[str, Sequence[Violation]]:
        """Record the reply, mended if it has not been shown yet, and return it with what it still breaks."""
        if mend:
            reply = self.episode.draft(lambda _: reply, tries=1).reply
        self.episode.finish(reply, tokens=self.tokens)
        if broken := self.episode.check(reply):
            noted = {BROKE: sorted({violation.lesson.id for violation in broken})}
            self.episode._amend(lambda record: replace(record, metadata={**record.metadata, **noted}))
        return reply, broken

    def fail(self, ending: str = "crashed", reply: str | None = None) -> None:
        self.episode.finish(reply, ending=ending, tokens=self.tokens)


def _ref(turn: Turn) -> str:
    """Clients send the whole conversation each time, so an episode is found again by its user's words."""
    return "chat:" + _digest(mask(turn.said))


def _session_of_stranger(agent: Agent, turns: Sequence[Turn]) -> str:
    """With no user and no session, a conversation is known only by all that was said in it.

    Two strangers may begin with the same words, so each state of a conversation can be gone on from only once.
    """
    env, said = agent._env, [text for turn in turns for text in (turn.said, turn.reply or "")][:-1]
    here, before = (_digest(*story) for story in (said, said[:-2]))
    with env.database.write(durable=False) as connection:
        session = (
            stored_turns.take(connection, env.scope(), here if turns[-1].steps else before)
            if len(said) > 1 or turns[-1].steps
            else None
        )
        session = session or new_id("ses")
        stored_turns.leave(connection, env.scope(unknown_user(session)), here, session)
    return session


def _digest(*texts: str) -> str:
    return hashlib.blake2b("\0".join(texts).encode(), digest_size=12).hexdigest()


def _find(agent: Agent, turn: Turn, user: str | None, session: str | None, *, unfinished: bool) -> Episode | None:
    with agent._env.database.read() as connection:
        recent = stored_turns.recent(connection, agent._env.scope(user), _ref(turn), session)
    for episode in recent:
        replied = episode.reply is not None and mask(turn.reply or "").endswith(episode.reply.strip())
        if (episode.ending is None) if unfinished else (replied and bool(episode.reply) == bool(turn.reply)):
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
    if not reading.teaches:
        return None
    encoder = agent._env.encoder
    if encoder is not None:
        encoder = CachingEncoder(
            encoder, [message, *(it.text for it in reading.rules), *(it.text for it in reading.facts)]
        )
    return Agent(replace(agent._env, model=None, encoder=encoder))


def _learn(agent: Agent, *, turns: Sequence[Turn], user: str, session: str | None, within: str) -> None:
    *earlier, turn = turns
    if not earlier:
        if turn.said != NO_TEXT:
            agent.observe(turn.said, user=user, session=within)
        return
    if not (previous := _find(agent, earlier[-1], user, session, unfinished=False)):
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


def _briefed(messages: Sequence[Message], briefing: str) -> list[Message]:
    """Many chat templates allow one system message only, so the briefing joins the caller's own."""
    first, *rest = messages
    if not briefing:
        return [first, *rest]
    if first.get("role") not in ("system", "developer"):
        return [{"role": "system", "content": briefing}, first, *rest]
    content = first.get("content") or ""
    joined = f"{content}\n\n{briefing}" if isinstance(content, str) else [*content, {"type": "text", "text": briefing}]
    return [{**first, "content": joined}, *rest]
