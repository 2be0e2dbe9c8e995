"""Carry one chat to the upstream and its answer back, for as long as the client listens."""

from collections.abc import AsyncIterator
from dataclasses import dataclass

import anyio
import httpx2
from starlette.requests import ClientDisconnect
from starlette.responses import Response
from starlette.types import Receive, Scope, Send

from hardwon.integrations.wire import Reply
from hardwon.server.http.failures import log_failure
from hardwon.server.http.refusals import Refusal
from hardwon.server.proxy.learner import Learner
from hardwon.server.proxy.requests import Chat
from hardwon.server.proxy.upstream import Upstream, passed_on, read_whole, returned_headers

_LINGER_SECONDS = 0.2


@dataclass(frozen=True, slots=True)
class _Draft:
    answer: httpx2.Response
    body: bytes
    reply: Reply


class Relay(Response):
    def __init__(self, chat: Chat, upstream: Upstream, learner: Learner) -> None:
        super().__init__()
        self._chat, self._upstream, self._learner = chat, upstream, learner
        self._answer: httpx2.Response | None = None
        self._reply = Reply(chat.api)
        self._drafts: list[Reply] = []
        self._answered = False

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        await self._learner.open()
        try:
            async with anyio.create_task_group() as tasks:
                tasks.start_soon(_cancel_on_hang_up, receive, tasks.cancel_scope)
                await self._relay(scope, receive, send)
                tasks.cancel_scope.cancel()
        except ExceptionGroup as group:
            await self._learner.end(self._reply, otherwise="crashed")
            raise group.exceptions[0] from None
        finally:
            if self._answer is not None:
                with anyio.CancelScope(shield=True):
                    await self._answer.aclose()
            await self._learner.end(self._reply, otherwise="cancelled")
        if not self._answered:
            raise ClientDisconnect

    async def _relay(self, scope: Scope, receive: Receive, send: Send) -> None:
        if not self._chat.fields.get("stream"):
            self._learner.read_feedback()
        answer = await self._ask()
        if answer.is_success and answer.headers.get("content-type", "").startswith("text/event-stream"):
            await self._stream(answer, send)
            return
        draft = await self._read(answer)
        redraft = (
            self._chat.tries > 1
            and self._chat.api.wants_prose(self._chat.fields)
            and not self._chat.fields.get("stream")
        )
        if redraft:
            draft = await self._best(draft)
        mended = await self._learner.end(draft.reply, otherwise="crashed", mend=redraft)
        body = self._chat.api.finished(draft.body, mended, self._drafts)
        self._answered = True
        await passed_on(draft.answer, body, self._learner.headers)(scope, receive, send)

    async def _ask(self) -> httpx2.Response:
        self._answer = await self._upstream.send("POST", self._chat.api.path, self._chat.headers, self._learner.body)
        return self._answer

    async def _read(self, answer: httpx2.Response) -> _Draft:
        body = await read_whole(answer)
        reply = Reply.of_body(self._chat.api, body) if answer.is_success else Reply(self._chat.api)
        self._drafts.append(reply)
        self._learner.spend(reply)
        return _Draft(answer, body, reply)

    async def _best(self, draft: _Draft) -> _Draft:
        """The draft that breaks least. If asking again fails, the drafts so far still stand."""
        best, fewest = draft, await self._learner.ask_again(draft.reply)
        for _ in range(self._chat.tries - 1):
            if not fewest:
                break
            try:
                draft = await self._read(await self._ask())
            except Refusal as refusal:
                log_failure("Asking the upstream again failed", refusal)
                break
            if not draft.reply.can_replace_a_draft:
                break
            if (broken := await self._learner.ask_again(draft.reply)) <= fewest:
                best, fewest = draft, broken
        return best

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
        self._learner.spend(self._reply)
        await self._learner.end(self._reply, otherwise="crashed")
        if last is not None:
            await send({"type": "http.response.body", "body": last})

    async def _forward(self, chunks: AsyncIterator[bytes], send: Send) -> bytes:
        """Send all but the end marker, and return that: a client that has seen it may send its next message."""
        async for chunk in chunks:
            self._reply.feed(chunk)
            cut = max(0, chunk.rfind(b"data:")) if self._reply.done else len(chunk)
            await send({"type": "http.response.body", "body": chunk[:cut], "more_body": True})
            if self._reply.begun:
                self._learner.read_feedback()
            if self._reply.done:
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
