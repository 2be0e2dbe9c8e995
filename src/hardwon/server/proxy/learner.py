"""The loop's side of a proxied chat. Whatever fails here is logged, and the chat goes on."""

import threading
from collections.abc import Callable
from concurrent.futures import Future, ThreadPoolExecutor
from functools import partial
from typing import TypeVar

from anyio import move_on_after, to_thread

from hardwon.api.agent import Agent
from hardwon.api.internal.agents import drawn_from, model_of, without_model
from hardwon.integrations.chat import RETRY_HEADER, ChatTurn
from hardwon.integrations.wire import Fields, Reply, encoded
from hardwon.records.errors import NotFoundError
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
        self._turn: ChatTurn | None = None
        self._fields = chat.fields
        self._reading: Future[None] | None = None
        self._ended = False
        self.headers: dict[str, str] = {}
        """What the client is told."""

    @property
    def body(self) -> bytes:
        """What to send to the upstream."""
        return self._chat.body if self._fields == self._chat.fields else encoded(self._fields)

    async def open(self) -> None:
        chat, api = self._chat, self._chat.api

        def briefed() -> tuple[ChatTurn, Fields] | None:
            turn = ChatTurn.open(
                chat.agent,
                api.messages(chat.fields),
                user=chat.user,
                session=chat.session,
                context=chat.context,
                after=api.continues(chat.fields),
                is_retry=chat.headers.get(RETRY_HEADER, "0") != "0",
                quickly=True,
            )
            return None if turn is None else (turn, api.briefed(chat.fields, turn.halves))

        if opened := await _in_thread(briefed):
            self._turn, self._fields = opened
            self.headers["x-hardwon-episode"] = self._turn.episode.id

    def read_feedback(self) -> None:
        """Start to learn from the user's message, unless that is done or under way."""
        turn = self._turn
        if turn and turn.unread and (reading := self._background.start(partial(turn.unread, self._reader(turn)))):
            turn.unread, self._reading = None, reading

    async def ask_again(self, reply: Reply) -> int:
        """How many checks a draft breaks. If any, `body` now asks for a better one."""
        if (turn := self._turn) is None or not reply.is_prose:
            return 0

        def judge() -> tuple[int, str]:
            self._catch_up(turn)
            return turn.judge(reply.text)

        broken, note = await _in_thread(judge) or (0, "")
        if broken:
            self._fields = self._chat.api.asking_again(self._fields, reply.text, note)
        return broken

    def spend(self, reply: Reply) -> None:
        if self._turn:
            self._turn.spend(reply.tokens)

    async def end(self, reply: Reply, *, otherwise: str, mend: bool = False) -> str | None:
        """Record the reply, once, or `otherwise` as the ending if it is not whole. Returns its text if mended."""
        if (turn := self._turn) is None or self._ended:
            return None
        self._ended = True
        self.read_feedback()

        def record() -> str | None:
            self._catch_up(turn)
            mended, broken = turn.end(reply, otherwise=otherwise, mend=mend)
            if broken:
                self.headers["x-hardwon-violations"] = ", ".join(dict.fromkeys(it.lesson.id for it in broken))
            return mended

        return await _in_thread(record)

    def _catch_up(self, turn: ChatTurn) -> None:
        """So that this reply is checked against what the message taught. A model is never waited for."""
        reader = self._reader(turn)
        if turn.unread:
            _logged(partial(turn.unread, without_model(reader)))
            turn.unread = None
        elif self._reading and model_of(reader) is None:
            self._reading.result()

    def _reader(self, turn: ChatTurn) -> Agent:
        """Reading may outlast the request, and so an erasure that came after it."""
        return drawn_from(self._chat.agent, turn.episode.id)


async def _in_thread(work: Callable[[], T]) -> T | None:
    # Shielded, so that an episode is recorded even after its client has hung up.
    with move_on_after(TIMEOUT_SECONDS, shield=True):
        return await to_thread.run_sync(_logged, work, abandon_on_cancel=True)
    log.error("Learning from a chat took over %g s, and the chat went on without it.", TIMEOUT_SECONDS)
    return None
