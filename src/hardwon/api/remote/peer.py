"""One end of a WebSocket over which a client and a server call each other."""

import json
from collections.abc import Callable
from concurrent.futures import Future
from dataclasses import dataclass
from itertools import count
from typing import Any

from pydantic_core import to_jsonable_python

from hardwon.api.remote.connection import Problem, adapter


class Hangup(BaseException):
    """The other end has gone. It is no `Exception`, which a trial would score as a crash of the agent."""


@dataclass(frozen=True, slots=True)
class Message:
    id: int
    function: str | None = None
    """None in an answer, which has the id of its call."""
    value: Any = None
    """A call's arguments, as a list, or an answer's result."""
    error: Problem | None = None


class Peer:
    """Any thread may ask and answer. Whoever reads the socket passes each message to `receive`."""

    def __init__(self, send: Callable[[str], object]) -> None:
        self._send, self._ids, self._has_hung_up = send, count(), False
        self._waiting: dict[int, Future[Any]] = {}
        self.largest_sent = 0

    def ask(self, function: str, *arguments: object) -> Future[Any]:
        id = next(self._ids)
        answer = self._waiting[id] = Future()
        self.send(Message(id, function, arguments))
        return answer

    def receive(self, text: str) -> Message | None:
        """An answer goes to whoever waits for it. A call is returned."""
        message: Message = adapter(Message).validate_python(json.loads(text))
        if message.function is not None:
            return message
        answer = self._waiting.pop(message.id)
        if message.error is None:
            answer.set_result(message.value)
        else:
            answer.set_exception(message.error.as_error())
        return None

    def send(self, message: Message) -> None:
        text = json.dumps(to_jsonable_python(message))
        self.largest_sent = max(self.largest_sent, len(text))
        if self._has_hung_up:
            raise Hangup
        try:
            self._send(text)
        except Exception as error:
            raise Hangup from error

    def hang_up(self) -> None:
        self._has_hung_up = True
        while self._waiting:
            self._waiting.popitem()[1].set_exception(Hangup())
