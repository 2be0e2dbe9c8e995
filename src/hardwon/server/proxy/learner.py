"""The loop's side of a proxied chat. Whatever fails here is logged, and the chat goes on."""

import threading
from collections.abc import Callable, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from dataclasses import replace
from functools import partial
from typing import TypeVar

import httpx2
from anyio import move_on_after, to_thread

from hardwon.api.agent import Agent
from hardwon.api.episodes import Episode
from hardwon.api.internal.agents import drawn_from, model_of, without_model
from hardwon.integrations.chat import ChatTurn
from hardwon.integrations.exchange import ChatExchange
from hardwon.integrations.wire import Reply, encoded
from hardwon.records.errors import NotFoundError
from hardwon.records.lessons import Violation
from hardwon.server.http.failures import log, log_failure
from hardwon.server.proxy.requests import Chat

T = TypeVar("T")
TIMEOUT_SECONDS = 10
_THREADS = 8
_BACKLOG = 64


def _logged(work: Callable[[], T]) -> T | None:
    try:
        return work()
    except NotFoundError:
        # The user has been erased since the chat began.
        return None
    except Exception as error:  # noqa: BLE001  (no fault in learning may cost the user their reply)
        log_failure("Learning from a chat failed, and the chat went on", error)
        return None


class Background:
    """Threads of its own, so that a slow model cannot use up those that serve requests."""

    def __init__(self) -> None:
        self._pool = ThreadPoolExecutor(_THREADS, "hardwon-feedback")
        self._room = threading.Semaphore(_BACKLOG)

    def start(self, work: Callable[[], None]) -> Future[None] | None:
        """None when too much is waiting already."""
        if not self._room.acquire(blocking=False):
            return None
        future = self._pool.submit(_logged, work)
        future.add_done_callback(lambda _: self._room.release())
        return future

    async def finish(self) -> None:
        await to_thread.run_sync(self._pool.shutdown)


class Learner:
    def __init__(self, chat: Chat, background: Background) -> None:
        self._chat, self._background = chat, background
        self._exchange: ChatExchange | None = None
        self._reading: Future[None] | None = None
        self._ended = False
        self.streamed = Reply(chat.api)
        self.headers: dict[str, str] = {}
        """What the client is told."""

    @property
    def body(self) -> bytes:
        """What to send to the upstream."""
        fields = self._exchange.fields if self._exchange else self._chat.fields
        return self._chat.body if fields == self._chat.fields else encoded(fields)

    async def open(self) -> None:
        chat, settings = self._chat, replace(self._chat.settings, on_reply=self._tell_of_violations)
        if exchange := await _in_thread(partial(settings.open, chat.api, chat.fields, chat.headers, quickly=True)):
            self._exchange, self.streamed = exchange, exchange.streamed
            self.headers["x-hardwon-episode"] = exchange.turn.episode.id

    def read_feedback(self) -> None:
        """Start to learn from the user's message, unless that is done or under way."""
        turn = self._exchange.turn if self._exchange else None
        if turn and turn.unread and (reading := self._background.start(partial(turn.unread, self._reader(turn)))):
            turn.unread, self._reading = None, reading

    async def wants_another(self, answer: httpx2.Response) -> bool:
        """Take a whole answer. If it breaks a lesson and there are tries left, `body` now asks for a better one."""
        if (exchange := self._exchange) is None:
            return False
        exchange.add(answer)
        return exchange.redrafts and bool(await self._once_caught_up(exchange.turn, exchange.wants_another))

    async def finish(self) -> tuple[httpx2.Response, bytes] | None:
        """Record the best of the whole answers, and return it with its body."""
        await self._end(ChatExchange.finish)
        return self._exchange.result() if self._exchange else None

    async def end(self, otherwise: str) -> None:
        """As `ChatExchange.end`."""
        await self._end(lambda exchange: exchange.end(otherwise))

    async def _end(self, record: Callable[[ChatExchange], None]) -> None:
        if self._exchange and not self._ended:
            self._ended = True
            self.read_feedback()
            await self._once_caught_up(self._exchange.turn, partial(record, self._exchange))

    def _tell_of_violations(self, episode: Episode, broken: Sequence[Violation]) -> None:
        if broken:
            self.headers["x-hardwon-violations"] = ", ".join(dict.fromkeys(it.lesson.id for it in broken))

    async def _once_caught_up(self, turn: ChatTurn, check: Callable[[], T]) -> T | None:
        """So that this reply is checked against what the message taught. A model is never waited for."""

        def work() -> T:
            reader = self._reader(turn)
            if turn.unread:
                _logged(partial(turn.unread, without_model(reader)))
                turn.unread = None
            elif self._reading and model_of(reader) is None:
                self._reading.result()
            return check()

        return await _in_thread(work)

    def _reader(self, turn: ChatTurn) -> Agent:
        """Reading may outlast the request, and so an erasure that came after it."""
        return drawn_from(self._chat.settings.agent, turn.episode.id)


async def _in_thread(work: Callable[[], T]) -> T | None:
    # Shielded, so that an episode is recorded even after its client has hung up.
    with move_on_after(TIMEOUT_SECONDS, shield=True):
        return await to_thread.run_sync(_logged, work, abandon_on_cancel=True)
    log.error("Learning from a chat took over %g s, and the chat went on without it.", TIMEOUT_SECONDS)
    return None
