"""The loop inside a maker's client, at the level of HTTP, where every one of its methods and copies passes."""

import asyncio
import json
import time
from collections.abc import AsyncIterator, Callable, Iterator, Sequence
from contextlib import AbstractContextManager, nullcontext
from dataclasses import dataclass
from datetime import timedelta
from typing import Any

import httpx2

from hardwon.api.agent import Agent
from hardwon.integrations.chat import RETRY_HEADER, ChatTurn, OnReply
from hardwon.integrations.wire import Api, Fields, Reply, encoded
from hardwon.records.errors import InputError

_OF_THE_BYTES = ("content-length", "content-encoding", "transfer-encoding")


@dataclass(frozen=True, kw_only=True, slots=True)
class Loop:
    agent: Agent
    apis: Sequence[Api]
    user: str | None
    session: str | None
    context: str | None
    tries: int
    on_reply: OnReply | None
    guard: Callable[[], AbstractContextManager[object]] = nullcontext
    """Around our own work, for a client that would take its errors for the network's."""

    def inside(self, inner: Any) -> Any:
        """OpenAI's client also takes one of the older httpx, so nothing here rests on the classes of `inner`."""
        return _AsyncClient(inner, self) if hasattr(inner, "aclose") else _Client(inner, self)

    def api_of(self, request: httpx2.Request) -> Api | None:
        matching = (api for api in self.apis if request.url.path.endswith(f"/{api.path}"))
        return next(matching, None) if request.method == "POST" else None

    def open(self, api: Api, request: httpx2.Request) -> "_Exchange | None":
        with self.guard():
            if request.headers.get("authorization", "").startswith("AWS4-"):
                raise InputError("A request that is signed for AWS cannot be briefed. Use a Bedrock API key.")
            fields = json.loads(request.content)
            turn = ChatTurn.open(
                self.agent,
                api.messages(fields),
                user=self.user or api.user(fields),
                session=self.session,
                context=self.context,
                after=api.continues(fields),
                is_retry=request.headers.get(RETRY_HEADER, "0") != "0",
            )
            return None if turn is None else _Exchange(self, api, request, turn, api.briefed(fields, turn.halves))


class _Exchange:
    """One request of the caller's, and the drafts that it takes. The one that breaks least is returned."""

    def __init__(self, loop: Loop, api: Api, request: httpx2.Request, turn: ChatTurn, fields: Fields) -> None:
        self._loop, self._api, self._request, self._turn, self._fields = loop, api, request, turn, fields
        self._is_prose = api.wants_prose(fields)
        self._drafts: list[Reply] = []
        self._fewest, self._started = 0, time.perf_counter()
        self._ended = False
        self.best: tuple[httpx2.Response, Reply] | None = None
        self.streamed = Reply(api)

    @property
    def request(self) -> httpx2.Request:
        asked = self._request
        content = encoded(self._fields)
        return type(asked)("POST", asked.url, headers=_kept(asked), content=content, extensions=asked.extensions)

    def settles(self, response: httpx2.Response) -> bool:
        """Whether to stop asking, now that this answer has been read."""
        reply = Reply.of_body(self._api, response.content) if response.is_success else Reply(self._api)
        self._drafts.append(reply)
        if self.best and not reply.can_replace_a_draft:
            return True
        with self._loop.guard():
            broken, note = self._turn.judge(reply.text) if self._is_prose and reply.is_prose else (0, "")
        if self.best is None or broken <= self._fewest:
            self.best, self._fewest = (response, reply), broken
        if broken:
            self._fields = self._api.asking_again(self._fields, reply.text, note)
        return not broken or len(self._drafts) == self._loop.tries

    def finish(self) -> httpx2.Response:
        assert self.best is not None
        response, reply = self.best
        mended = self.end(reply, "crashed", mend=self._is_prose)
        body = self._api.finished(response.content, mended, self._drafts)
        answer = _like(response, self._request, httpx2.ByteStream(body))
        answer.elapsed = timedelta(seconds=time.perf_counter() - self._started)
        return answer

    def end(self, reply: Reply, otherwise: str, *, mend: bool = False) -> str | None:
        if self._ended:
            return None
        self._ended = True
        with self._loop.guard():
            for draft in self._drafts or [reply]:
                self._turn.spend(draft.tokens)
            mended, broken = self._turn.end(reply, otherwise=otherwise, mend=mend)
            if self._loop.on_reply and broken is not None:
                self._loop.on_reply(self._turn.episode, broken)
        return mended


def _kept(message: httpx2.Request | httpx2.Response) -> list[tuple[bytes, bytes]]:
    return [(name, value) for name, value in message.headers.raw if name.decode().lower() not in _OF_THE_BYTES]


def _like(response: httpx2.Response, request: httpx2.Request, stream: Any) -> httpx2.Response:
    """With another body, which is no longer compressed."""
    return httpx2.Response(
        response.status_code, headers=_kept(response), stream=stream, request=request, extensions=response.extensions
    )


def _plain(options: dict[str, Any]) -> dict[str, Any]:
    """As either version of httpx takes them."""
    limit = options.get("timeout")
    return (
        options | {"timeout": (limit.connect, limit.read, limit.write, limit.pool)}
        if isinstance(limit, httpx2.Timeout)
        else options
    )


def _is_stream(response: httpx2.Response) -> bool:
    return response.is_success and response.headers.get("content-type", "").startswith("text/event-stream")


class _Client(httpx2.Client):
    """All that it is asked goes to the caller's own client, with its proxies, certificates and hooks."""

    def __init__(self, inner: httpx2.Client, loop: Loop) -> None:
        super().__init__(transport=httpx2.BaseTransport(), trust_env=False)
        self._inner, self._loop = inner, loop

    def build_request(self, method: str, url: Any, **options: Any) -> httpx2.Request:
        return self._inner.build_request(method, str(url), **_plain(options))

    @property
    def is_closed(self) -> bool:
        return self._inner.is_closed

    def close(self) -> None:
        self._inner.close()

    def send(self, request: httpx2.Request, *, stream: bool = False, **options: Any) -> httpx2.Response:
        api = self._loop.api_of(request)
        if api is None or (exchange := self._loop.open(api, request)) is None:
            return self._inner.send(request, stream=stream, **options)
        answer = self._exchanged(exchange, request, options)
        if not stream:
            answer.read()
        return answer

    def _exchanged(self, exchange: _Exchange, request: httpx2.Request, options: dict[str, Any]) -> httpx2.Response:
        while True:
            try:
                response = self._inner.send(exchange.request, stream=True, **options)
                if _is_stream(response):
                    return _like(response, request, _Stream(response, exchange))
                response.read()
            except BaseException as error:
                if exchange.best and isinstance(error, Exception):
                    return exchange.finish()
                exchange.end(exchange.streamed, _ending(error))
                raise
            if exchange.settles(response):
                return exchange.finish()


class _AsyncClient(httpx2.AsyncClient):
    def __init__(self, inner: httpx2.AsyncClient, loop: Loop) -> None:
        super().__init__(transport=httpx2.AsyncBaseTransport(), trust_env=False)
        self._inner, self._loop = inner, loop

    def build_request(self, method: str, url: Any, **options: Any) -> httpx2.Request:
        return self._inner.build_request(method, str(url), **_plain(options))

    @property
    def is_closed(self) -> bool:
        return self._inner.is_closed

    async def aclose(self) -> None:
        await self._inner.aclose()

    async def send(self, request: httpx2.Request, *, stream: bool = False, **options: Any) -> httpx2.Response:
        api = self._loop.api_of(request)
        if api is None or (exchange := await asyncio.to_thread(self._loop.open, api, request)) is None:
            return await self._inner.send(request, stream=stream, **options)
        answer = await self._exchanged(exchange, request, options)
        if not stream:
            await answer.aread()
        return answer

    async def _exchanged(
        self, exchange: _Exchange, request: httpx2.Request, options: dict[str, Any]
    ) -> httpx2.Response:
        while True:
            try:
                response = await self._inner.send(exchange.request, stream=True, **options)
                if _is_stream(response):
                    return _like(response, request, _AsyncStream(response, exchange))
                await response.aread()
            except BaseException as error:
                if exchange.best and isinstance(error, Exception):
                    return await asyncio.to_thread(exchange.finish)
                await asyncio.to_thread(exchange.end, exchange.streamed, _ending(error))
                raise
            if await asyncio.to_thread(exchange.settles, response):
                return await asyncio.to_thread(exchange.finish)


def _ending(error: BaseException) -> str:
    return "crashed" if isinstance(error, Exception) else "cancelled"


@dataclass
class _Stream(httpx2.SyncByteStream):
    """Passes the bytes on untouched, a line at a time, so that only what the caller has read is recorded.

    That is done before the last line, after which a client reads no more.
    """

    response: httpx2.Response
    exchange: _Exchange

    def __iter__(self) -> Iterator[bytes]:
        reply = self.exchange.streamed
        try:
            for line in (line for chunk in self.response.iter_bytes() for line in chunk.splitlines(keepends=True)):
                reply.feed(line)
                if reply.done:
                    self.exchange.end(reply, "crashed")
                yield line
        except Exception:
            self.exchange.end(reply, "crashed")
            raise
        self.exchange.end(reply, "crashed")

    def close(self) -> None:
        self.response.close()
        self.exchange.end(self.exchange.streamed, "cancelled")


@dataclass
class _AsyncStream(httpx2.AsyncByteStream):
    response: httpx2.Response
    exchange: _Exchange

    async def __aiter__(self) -> AsyncIterator[bytes]:
        reply = self.exchange.streamed
        try:
            async for chunk in self.response.aiter_bytes():
                for line in chunk.splitlines(keepends=True):
                    reply.feed(line)
                    if reply.done:
                        await self._end("crashed")
                    yield line
        except Exception:
            await self._end("crashed")
            raise
        await self._end("crashed")

    async def aclose(self) -> None:
        await self.response.aclose()
        await self._end("cancelled")

    async def _end(self, otherwise: str) -> None:
        await asyncio.to_thread(self.exchange.end, self.exchange.streamed, otherwise)
