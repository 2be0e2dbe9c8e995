"""Group chat messages into turns: what the user said, the tools called, and the reply."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

from hardwon.files.dialects import Message, translated
from hardwon.files.text import quoted, require_storable
from hardwon.records.episodes import Step
from hardwon.records.errors import InputError

NO_TEXT = "(no text)"
"""Stands for a message that is only a picture or a file, so that its reply keeps a turn of its own."""


@dataclass(frozen=True, slots=True)
class Turn:
    said: str
    """The user's own words, and nothing from the system, a tool or an attachment."""
    reply: str | None
    """None when the assistant wrote nothing back."""
    steps: tuple[Step, ...]


@dataclass(slots=True)
class _OpenTurn:
    said: list[str] = field(default_factory=list)
    replies: list[str] = field(default_factory=list)
    steps: list[Step] = field(default_factory=list)
    waiting: list[tuple[str | None, int]] = field(default_factory=list)
    """The id and position of each call with no result yet. Logs reuse ids."""

    def reply(self, message: Message) -> None:
        self.replies += [message.text] if message.text else []
        for call in message.calls:
            self.waiting.append((call.id, len(self.steps)))
            self.steps.append(Step(call.tool, call.arguments))

    def answer(self, result: Message) -> None:
        matches = [call for call in self.waiting if result.answers is None or call[0] in (result.answers, None)]
        if matches:
            self.waiting.remove(matches[0])
            position = matches[0][1]
            self.steps[position] = answered(self.steps[position], result)

    def close(self) -> Turn:
        return Turn("\n\n".join(self.said), "\n\n".join(self.replies) or None, tuple(self.steps))


def answered(step: Step, result: Message) -> Step:
    return replace(step, error=result.text) if result.failed else replace(step, result=result.text)


def turns_of(messages: Iterable[Message]) -> tuple[Turn, ...]:
    """Messages in a row from one side count as one. A greeting before the user's first message is no turn."""
    turns = [_OpenTurn()]
    for message in messages:
        if message.role == "tool":
            turns[-1].answer(message)
        elif message.role == "assistant":
            turns[-1].reply(message)
        elif message.role == "user":
            if not turns[-1].said:
                turns[-1].replies.clear()
            elif turns[-1].replies or turns[-1].steps:
                turns.append(_OpenTurn())
            turns[-1].said.append(message.text or NO_TEXT)
    return tuple(turn.close() for turn in turns if turn.said)


def read_messages(items: Sequence[Any], where: str) -> Iterator[Message]:
    """Refuse what is no message, or could not be stored."""
    for number, item in enumerate(items, 1):
        at = f"{where}, message {number}"
        if (messages := translated(item)) is None:
            role = item.get("role") if isinstance(item, dict) else None
            found = f"the role {quoted(role)}" if isinstance(role, str) else "no role"
            raise InputError(f'{at} has {found}. Give it a "role" of user, assistant, tool or system, and "content".')
        for message in (it for it in messages if it.role != "system"):
            require_storable(message.text, at)
            if not all(require_storable(call.tool, at) for call in message.calls):
                raise InputError(f'{at} has a tool call with no name. Give it "function": {{"name": ...}}.')
            yield message


def read_turns(items: Sequence[Any], where: str) -> tuple[Turn, ...]:
    turns = turns_of(read_messages(items, where))
    for text in (text for turn in turns for text in (turn.said, turn.reply or "")):
        require_storable(text, f"{where}: a turn")
    return turns


def read_user_messages(items: Sequence[Any], where: str) -> Iterator[tuple[str, str | None]]:
    """Each of the user's messages by itself, with the assistant's last words before it."""
    reply = None
    for message in read_messages(items, where):
        if message.role == "user" and message.text:
            yield message.text, reply
        reply = message.text if message.role == "assistant" and message.text else reply
