"""What the loop needs of an API, and a reply as it is read from any. What is not understood is left alone."""

import json
from abc import ABC, abstractmethod
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

from hardwon.briefing.halves import SplitBriefing
from hardwon.files.dialects import Call, Message, translated
from hardwon.files.messages import turns_of
from hardwon.records import inputs
from hardwon.records.answers import is_whole
from hardwon.records.episodes import Step
from hardwon.records.errors import InputError

Fields = Mapping[str, Any]
"""A request's body."""


class Api(ABC):
    path: str
    """Under the provider's base URL."""
    history = "messages"
    """The field that holds the conversation."""

    def messages(self, fields: Fields) -> list[Any]:
        found = fields.get(self.history)
        if not isinstance(found, list) or not found or not all(isinstance(it, dict) for it in found):
            raise InputError(
                f'{self.history} must be a list of objects, such as [{{"role": "user", "content": "Hello"}}].'
            )
        return found

    def user(self, fields: Fields) -> str | None:
        named = (name for name in ("user", "safety_identifier") if fields.get(name) is not None)
        return next((inputs.name(fields[name], name) for name in named), None)

    def continues(self, fields: Fields) -> str | None:
        """The id under which the provider keeps the conversation so far, if it does."""
        return None

    def asking_again(self, fields: Fields, draft: str, note: str) -> Fields:
        more = [{"role": "assistant", "content": draft}, {"role": "user", "content": note}]
        return {**fields, self.history: [*self.messages(fields), *more]}

    def finished(self, body: bytes, text: str | None, drafts: Sequence["Reply"]) -> bytes:
        """A whole answer, with its text mended and the usage of all the drafts that it took."""
        if text is None and len(drafts) < 2:
            return body
        answer = json.loads(body)
        if text is not None:
            self.put_text(answer, text)
        if isinstance(answer.get("usage"), dict):
            answer["usage"] = _summed([draft.usage for draft in drafts])
        return encoded(answer)

    @abstractmethod
    def briefed(self, fields: Fields, halves: SplitBriefing) -> Fields: ...

    @abstractmethod
    def wants_prose(self, fields: Fields) -> bool:
        """Structured output and the like are the caller's to judge, and are never asked for again."""

    @abstractmethod
    def read(self, reply: "Reply", event: Any) -> None:
        """Take in a whole answer, or one event of a stream."""

    @abstractmethod
    def put_text(self, answer: dict[str, Any], text: str) -> None: ...


@dataclass(slots=True)
class Reply:
    api: Api
    id: str | None = None
    parts: list[str] = field(default_factory=list)
    items: list[Any] = field(default_factory=list)
    """Its messages or blocks so far, in its API's own shape."""
    steps: tuple[Step, ...] = ()
    """Calls that the provider ran itself."""
    calls: tuple[Call, ...] = ()
    """Those left to the client, where the next request will not repeat them."""
    usage: dict[str, Any] = field(default_factory=dict)
    tokens: int | None = None
    goes_on: bool = False
    """The turn is not over, mostly because tools are to be called."""
    complete: bool = False
    cut_short: bool = False
    refused: bool = False
    failed: bool = False
    can_be_mended: bool = True
    done: bool = False
    """The stream's last event has come."""
    _line: bytearray = field(default_factory=bytearray)

    @classmethod
    def of_body(cls, api: Api, body: bytes) -> "Reply":
        reply = cls(api)
        reply._read(body)
        return reply

    @property
    def text(self) -> str:
        # Two events may each hold half of a surrogate pair.
        return "".join(self.parts).encode("utf-16", "surrogatepass").decode("utf-16", "replace").replace("\0", "")

    @property
    def begun(self) -> bool:
        return bool(self.parts) or self.goes_on

    @property
    def is_prose(self) -> bool:
        return self.complete and bool(self.parts) and not (self.goes_on or self.refused)

    @property
    def can_replace_a_draft(self) -> bool:
        return self.is_prose and not self.cut_short and is_whole(self.text)

    def feed(self, chunk: bytes) -> None:
        """Take the next bytes of a stream of events, which may be cut anywhere."""
        for piece in chunk.splitlines(keepends=True):
            self._line += piece
            if piece.endswith((b"\n", b"\r")):
                name, _, data = bytes(self._line).partition(b":")
                self._line.clear()
                if name == b"data":
                    self._read(data.strip())

    def settle(self, items: Sequence[Any]) -> None:
        """Read the whole reply as it will be read when the client sends it back, so that the two are seen to be one."""
        (turn,) = turns_of(
            [Message("user"), *(it for item in items for it in translated(item) or () if it.role != "user")]
        )
        self.parts = [turn.reply] if turn.reply else []
        self.steps = turn.steps

    def _read(self, data: bytes) -> None:
        if data == b"[DONE]":
            self.done = True
            self.complete |= self.begun and not self.failed
            return
        try:
            event = json.loads(data)
        except (ValueError, RecursionError):
            return
        self.api.read(self, event)


def encoded(fields: Fields) -> bytes:
    """As the makers' clients write it. Half of a surrogate pair stays an escape."""
    return json.dumps(fields, ensure_ascii=False, separators=(",", ":")).encode(errors="backslashreplace")


def last_said(messages: Sequence[Any]) -> int | None:
    """The position of the user's last message. A tool's result may come in that role too, and is not it."""
    spoken = (at for at in reversed(range(len(messages))) for it in translated(messages[at]) or () if it.role == "user")
    return next(spoken, None)


def appended(content: Any, text: str) -> Any:
    """A message's content, with more text at its end."""
    if isinstance(content, list):
        return [*content, {"type": "text", "text": text}]
    return f"{content}\n\n{text}" if content else text


def _summed(values: Sequence[Any]) -> Any:
    if all(type(it) in (int, float) for it in values):
        return sum(values)
    if tables := [it for it in values if isinstance(it, dict)]:
        keys = dict.fromkeys(key for table in tables for key in table)
        return {key: _summed([it[key] for it in tables if it.get(key) is not None] or [None]) for key in keys}
    return values[-1]
