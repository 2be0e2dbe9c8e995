"""Carry one chat to the upstream and its answer back, for as long as the client listens."""

from collections.abc import AsyncIterator

import anyio
import httpx2
from starlette.requests import ClientDisconnect
from starlette.responses import Response
from starlette.types import Receive, Scope, Send

from hardwon.integrations.exchange import is_stream
from hardwon.server.http.failures import log_failure
from hardwon.server.http.refusals import Refusal
from hardwon.server.proxy.learner import Learner
from hardwon.server.proxy.requests import Chat
from hardwon.server.proxy.upstream import Upstream, passed_on, read_whole, returned_headers

_LINGER_SECONDS = 0.2


class Relay(Response):
    def __init__(self, chat: Chat, upstream: Upstream, learner: Learner) -> None:
        super().__init__()
        self._chat, self._upstream, self._learner = chat, upstream, learner
        self._answer: httpx2.Response | None = None
        self._answered = False

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        await self._learner.open()
        try:
            async with anyio.create_task_group() as tasks:
                tasks.start_soon(_cancel_on_hang_up, receive, tasks.cancel_scope)
                await self._relay(scope, receive, send)
                tasks.cancel_scope.cancel()
        except ExceptionGroup as group:
            await self._learner.end("crashed")
            raise group.exceptions[0] from None
        finally:
            if self._answer is not None:
                with anyio.CancelScope(shield=True):
                    await self._answer.aclose()
            await self._learner.end("cancelled")
        if not self._answered:
            raise ClientDisconnect

    async def _relay(self, scope: Scope, receive: Receive, send: Send) -> None:
        if not self._chat.fields.get("stream"):
            self._learner.read_feedback()
        answer = await self._ask()
        if is_stream(answer):
            await self._stream(answer, send)
            return
        await read_whole(answer)
        while await self._learner.wants_another(answer):
            try:
                await read_whole(answer := await self._ask())
            except Refusal as refusal:
                # The drafts so far still stand.
                log_failure("Asking the upstream again failed", refusal)
                break
        answer, body = await self._learner.finish() or (answer, answer.content)
        self._answered = True
        await passed_on(answer, body, self._learner.headers)(scope, receive, send)

    async def _ask(self) -> httpx2.Response:
        self._answer = await self._upstream.send("POST", self._chat.api.path, self._chat.headers, self._learner.body)
        return self._answer

    async def _stream(self, answer: httpx2.Response, send: Send) -> None:
        ours = [(name.encode(), value.encode()) for name, value in self._learner.headers.items()]
        self._answered = True
        await send(
            {"type": "http.response.start", "status": answer.status_code, "headers": returned_headers(answer) + ours}
        )
        try:
            last = await self._forward(answer.aiter_bytes(), send)
        except httpx2.HTTPError as error:
            # The response is left unfinished, so that the client sees the break too.
            log_failure("The upstream's stream broke off", error)
            last = None
        await self._learner.end("crashed")
        if last is not None:
            await send({"type": "http.response.body", "body": last})

    async def _forward(self, chunks: AsyncIterator[bytes], send: Send) -> bytes:
        """Send all but the end marker, and return that: a client that has seen it may send its next message."""
        reply = self._learner.streamed
        async for chunk in chunks:
            reply.feed(chunk)
            cut = max(0, chunk.rfind(b"data:")) if reply.done else len(chunk)
            await send({"type": "http.response.body", "body": chunk[:cut], "more_body": True})
            if reply.begun:
                self._learner.read_feedback()
            if reply.done:
                last = bytearray(chunk[cut:])
                # Only a connection that is read to its end can be used again.
                with anyio.move_on_after(_LINGER_SECONDS):
                    async for more in chunks:
                        last += more
                return bytes(last)
        return b""


async def _cancel_on_hang_up(receive: Receive, work: anyio.CancelScope) -> None:
    while (await receive())["type"] != "http.disconnect":
        pass
    work.cancel()
