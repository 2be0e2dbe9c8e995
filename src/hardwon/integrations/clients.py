"""The loop inside a maker's client, at the level of HTTP, where every one of its methods and copies passes."""

import asyncio
import json
import time
from collections.abc import AsyncIterator, Iterator, Sequence
from dataclasses import dataclass
from datetime import timedelta
from typing import Any

import httpx2

from hardwon.integrations.chat import ending_of
from hardwon.integrations.exchange import ChatExchange, ChatSettings, is_stream
from hardwon.integrations.wire import Api, encoded
from hardwon.records.errors import InputError

_OF_THE_BYTES = ("content-length", "content-encoding", "transfer-encoding")


def around(inner: Any, apis: Sequence[Api], settings: ChatSettings) -> Any:
    """An HTTP client with the loop around these APIs.

    OpenAI's client also takes one of the older httpx, so nothing here rests on the classes of `inner`.
    """
    return _AsyncClient(inner, apis, settings) if hasattr(inner, "aclose") else _Client(inner, apis, settings)


class _NoTransport(httpx2.BaseTransport, httpx2.AsyncBaseTransport):
    """In place of a real one, which would load certificates and never be used."""


class _Wrapper:
    """All that it is asked goes to the caller's own client, with its proxies, certificates and hooks."""

    def __init__(self, inner: Any, apis: Sequence[Api], settings: ChatSettings) -> None:
        super().__init__(transport=_NoTransport(), trust_env=False)  # type: ignore[call-arg]
        self._inner, self._apis, self._settings = inner, apis, settings

    def build_request(self, method: str, url: Any, **options: Any) -> Any:
        if isinstance(limit := options.get("timeout"), httpx2.Timeout):
            # As either version of httpx takes it.
            options["timeout"] = (limit.connect, limit.read, limit.write, limit.pool)
        return self._inner.build_request(method, str(url), **options)

    @property
    def is_closed(self) -> bool:
        return bool(self._inner.is_closed)

    def _api_of(self, request: httpx2.Request) -> Api | None:
        matching = (api for api in self._apis if request.url.path.endswith(f"/{api.path}"))
        return next(matching, None) if request.method == "POST" else None

    def _open(self, api: Api, request: httpx2.Request) -> ChatExchange | None:
        with self._settings.guard():
            if request.headers.get("authorization", "").startswith("AWS4-"):
                raise InputError("A request that is signed for AWS cannot be briefed. Use a Bedrock API key.")
            return self._settings.open(api, json.loads(request.content), request.headers)


class _Client(_Wrapper, httpx2.Client):
    _inner: httpx2.Client

    def close(self) -> None:
        self._inner.close()

    def send(self, request: httpx2.Request, *, stream: bool = False, **options: Any) -> httpx2.Response:
        api = self._api_of(request)
        if api is None or (exchange := self._open(api, request)) is None:
            return self._inner.send(request, stream=stream, **options)
        answer = self._exchanged(exchange, request, options)
        if not stream:
            answer.read()
        return answer

    def _exchanged(self, exchange: ChatExchange, request: httpx2.Request, options: dict[str, Any]) -> httpx2.Response:
        started = time.perf_counter()
        while not exchange.answers or exchange.wants_another():
            try:
                response = self._inner.send(_briefed(request, exchange), stream=True, **options)
                if is_stream(response):
                    return _like(response, request, _Stream(response, exchange))
                response.read()
            except BaseException as error:
                if exchange.answers and isinstance(error, Exception):
                    break
                exchange.end(ending_of(error))
                raise
            exchange.add(response)
        return _finished(request, exchange, started)


class _AsyncClient(_Wrapper, httpx2.AsyncClient):
    _inner: httpx2.AsyncClient

    async def aclose(self) -> None:
        await self._inner.aclose()

    async def send(self, request: httpx2.Request, *, stream: bool = False, **options: Any) -> httpx2.Response:
        api = self._api_of(request)
        if api is None or (exchange := await asyncio.to_thread(self._open, api, request)) is None:
            return await self._inner.send(request, stream=stream, **options)
        answer = await self._exchanged(exchange, request, options)
        if not stream:
            await answer.aread()
        return answer

    async def _exchanged(
        self, exchange: ChatExchange, request: httpx2.Request, options: dict[str, Any]
    ) -> httpx2.Response:
        started = time.perf_counter()
        while not exchange.answers or await asyncio.to_thread(exchange.wants_another):
            try:
                response = await self._inner.send(_briefed(request, exchange), stream=True, **options)
                if is_stream(response):
                    return _like(response, request, _AsyncStream(response, exchange))
                await response.aread()
            except BaseException as error:
                if exchange.answers and isinstance(error, Exception):
                    break
                await asyncio.to_thread(exchange.end, ending_of(error))
                raise
            exchange.add(response)
        return await asyncio.to_thread(_finished, request, exchange, started)


def _briefed(asked: httpx2.Request, exchange: ChatExchange) -> httpx2.Request:
    content = encoded(exchange.fields)
    return type(asked)("POST", asked.url, headers=_kept(asked), content=content, extensions=asked.extensions)


def _finished(asked: httpx2.Request, exchange: ChatExchange, started: float) -> httpx2.Response:
    exchange.finish()
    response, body = exchange.result()
    answer = _like(response, asked, httpx2.ByteStream(body))
    answer.elapsed = timedelta(seconds=time.perf_counter() - started)
    return answer


def _kept(message: httpx2.Request | httpx2.Response) -> list[tuple[bytes, bytes]]:
    return [(name, value) for name, value in message.headers.raw if name.decode().lower() not in _OF_THE_BYTES]


def _like(response: httpx2.Response, request: httpx2.Request, stream: Any) -> httpx2.Response:
    """With another body, which is no longer compressed."""
    return httpx2.Response(
        response.status_code, headers=_kept(response), stream=stream, request=request, extensions=response.extensions
    )


@dataclass
class _Stream(httpx2.SyncByteStream):
    """Passes the bytes on untouched, a line at a time, so that only what the caller has read is recorded.

    That is done before the last line, after which a client reads no more.
    """

    response: httpx2.Response
    exchange: ChatExchange

    def __iter__(self) -> Iterator[bytes]:
        reply = self.exchange.streamed
        try:
            for line in (line for chunk in self.response.iter_bytes() for line in chunk.splitlines(keepends=True)):
                reply.feed(line)
                if reply.done:
                    self.exchange.end("crashed")
                yield line
        except Exception:
            self.exchange.end("crashed")
            raise
        self.exchange.end("crashed")

    def close(self) -> None:
        self.response.close()
        self.exchange.end("cancelled")


@dataclass
class _AsyncStream(httpx2.AsyncByteStream):
    response: httpx2.Response
    exchange: ChatExchange

    async def __aiter__(self) -> AsyncIterator[bytes]:
        reply = self.exchange.streamed
        try:
            async for chunk in self.response.aiter_bytes():
                for line in chunk.splitlines(keepends=True):
                    reply.feed(line)
                    if reply.done:
                        await asyncio.to_thread(self.exchange.end, "crashed")
                    yield line
        except Exception:
            await asyncio.to_thread(self.exchange.end, "crashed")
            raise
        await asyncio.to_thread(self.exchange.end, "crashed")

    async def aclose(self) -> None:
        await self.response.aclose()
        await asyncio.to_thread(self.exchange.end, "cancelled")
