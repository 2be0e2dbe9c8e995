"""A WebSocket to the server, for blocking callers.

httpx2's own blocking one reads in a thread that can outlive the socket, and TLS then writes into whichever file has
its descriptor next. So this is its async one, on a loop of its own.
"""

from collections.abc import AsyncIterator, Iterator
from contextlib import ExitStack, asynccontextmanager, contextmanager, suppress
from dataclasses import dataclass
from typing import Any

import httpx2
from anyio.from_thread import BlockingPortal, start_blocking_portal
from httpx2.websockets import AsyncWebSocketSession, WebSocketUpgradeError

from hardwon.api.remote.connection import Connection
from hardwon.api.remote.peer import Hangup
from hardwon.records.errors import StoreError

_LARGEST_MESSAGE = 2**28
_REFUSED = (401, 403, 422, 429, 503)


@dataclass(frozen=True, slots=True)
class WebSocket:
    _portal: BlockingPortal
    _session: AsyncWebSocketSession

    def send(self, text: str) -> None:
        self._portal.call(self._session.send_text, text)

    def receive(self, timeout: float) -> str | None:
        try:
            return self._portal.call(self._session.receive_text, timeout)
        except TimeoutError:
            return None
        except Exception as error:
            raise Hangup from error


@contextmanager
def opened(connection: Connection, path: str) -> Iterator[WebSocket]:
    with start_blocking_portal() as portal:
        closing = ExitStack()
        with connection.reaching(path) as (url, parameters):
            try:
                session = closing.enter_context(
                    portal.wrap_async_context_manager(_session(connection.http, url, parameters))
                )
            except WebSocketUpgradeError as error:
                if (status := error.response.status_code) in _REFUSED:
                    connection.read(error.response, bytes)
                advice = "Any proxy before it must let one pass."
                raise StoreError(f"{connection.server} answered {status} to a WebSocket. {advice}") from error
        try:
            yield WebSocket(portal, session)
        finally:
            # It is not shown the caller's error, which it would wrap, and its own would hide that or a result.
            with suppress(Exception):
                closing.close()


@asynccontextmanager
async def _session(like: httpx2.Client, url: str, parameters: dict[str, Any]) -> AsyncIterator[AsyncWebSocketSession]:
    hooks = {"response": [_read_refusal]}
    async with (
        httpx2.AsyncClient(
            base_url=like.base_url, headers=like.headers, timeout=like.timeout, event_hooks=hooks
        ) as http,
        http.websocket(url, params=parameters, max_message_size_bytes=_LARGEST_MESSAGE) as session,
    ):
        yield session


async def _read_refusal(response: httpx2.Response) -> None:
    """It is closed unread otherwise."""
    if response.is_error:
        await response.aread()
