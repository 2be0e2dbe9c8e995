"""An OpenAI client whose chat completions are briefed, checked and learned from."""

import asyncio
from collections.abc import AsyncIterator, Callable, Iterator, Mapping
from dataclasses import dataclass
from typing import Any, Self, TypeVar

from hardwon.api.agent import Agent
from hardwon.api.asynchronous import AsyncAgent, blocking_agent
from hardwon.integrations.chat import ChatTurn, OnReply
from hardwon.records import inputs
from hardwon.records.answers import CUT_SHORT, is_whole
from hardwon.records.errors import MissingExtraError

try:
    from openai import AsyncOpenAI, OpenAI
    from openai.types.chat import ChatCompletion, ChatCompletionChunk
except ImportError as error:
    raise MissingExtraError("Wrapping an OpenAI client", "openai") from error

__all__ = ["wrap"]

Client = TypeVar("Client", OpenAI, AsyncOpenAI)
# `with_raw_response` and `with_streaming_response` call `create` with this header, and get no completion back.
_RAW_RESPONSE = "X-Stainless-Raw-Response"


def wrap(
    client: Client,
    agent: Agent | AsyncAgent,
    *,
    user: str | None = None,
    session: str | None = None,
    context: str | None = None,
    tries: int = 2,
    on_reply: OnReply | None = None,
) -> Client:
    """A copy of the client with the loop around `chat.completions.create` and `.stream`.

    Args:
        user: Whose lessons these are. Without it, a request's own `user` or `safety_identifier`. With none
            at all, what is said stays in its conversation.
        tries: How many drafts a reply may take. A streamed reply is checked, but cannot be taken back.
        on_reply: Called with the episode, and with what its reply still breaks.
    """
    loop = _Loop(blocking_agent(agent), user, session, context, inputs.count(tries, "tries", low=1), on_reply)
    wrapped = client.copy()
    completions: Any = wrapped.chat.completions
    completions.create = (_awaited if isinstance(client, AsyncOpenAI) else _blocking)(completions.create, loop)
    return wrapped


@dataclass(frozen=True, slots=True)
class _Loop:
    agent: Agent
    user: str | None
    session: str | None
    context: str | None
    tries: int
    on_reply: OnReply | None

    def open(self, request: dict[str, Any]) -> ChatTurn | None:
        if _RAW_RESPONSE in (request.get("extra_headers") or ()):
            return None
        # Callers put the client's own message objects back into the conversation.
        request["messages"] = [it if isinstance(it, Mapping) else it.to_dict() for it in request.get("messages", ())]
        user = self.user or request.get("user") or request.get("safety_identifier") or None
        return ChatTurn.open(self.agent, request["messages"], user=user, session=self.session, context=self.context)

    def close(self, turn: ChatTurn, reply: str, *, mend: bool) -> str:
        reply, violations = turn.close(reply, mend=mend)
        if self.on_reply:
            self.on_reply(turn.episode, violations)
        return reply


@dataclass(slots=True)
class _Drafts:
    """The completions for one request, of which the one that breaks least is returned."""

    loop: _Loop
    turn: ChatTurn
    request: Mapping[str, Any]
    best: ChatCompletion | None = None
    fewest: int = 0

    def settles(self, completion: ChatCompletion) -> bool:
        """Whether to stop asking."""
        self.turn.spend(completion.usage.total_tokens if completion.usage else None)
        text = self._prose(completion)
        if self.best and (not text or not is_whole(text) or completion.choices[0].finish_reason in CUT_SHORT):
            return True
        broken = 0 if text is None or self.loop.tries == 1 else self.turn.ask_again(text)
        if self.best is None or broken <= self.fewest:
            self.best, self.fewest = completion, broken
        return not broken

    def finish(self) -> ChatCompletion:
        assert self.best is not None
        if self.best.choices and not (message := self.best.choices[0].message).tool_calls:
            is_prose = self._prose(self.best) is not None
            reply = self.loop.close(self.turn, message.content or "", mend=is_prose)
            if is_prose:
                message.content = reply
        return self.best

    def _prose(self, completion: ChatCompletion) -> str | None:
        """Structured output and several choices are the caller's to judge."""
        if len(completion.choices) != 1 or self.request.get("response_format"):
            return None
        message = completion.choices[0].message
        return None if message.tool_calls else message.content


def _blocking(create: Callable[..., Any], loop: _Loop) -> Callable[..., Any]:
    def learning_create(**request: Any) -> Any:
        if (turn := loop.open(request)) is None:
            return create(**request)
        drafts = _Drafts(loop, turn, request)
        for _ in range(loop.tries):
            try:
                result = create(**request | {"messages": turn.messages})
            except Exception:
                if drafts.best:
                    break
                turn.fail()
                raise
            if request.get("stream"):
                return _Stream(result, turn, loop)
            if drafts.settles(result):
                break
        return drafts.finish()

    return learning_create


def _awaited(create: Callable[..., Any], loop: _Loop) -> Callable[..., Any]:
    async def learning_create(**request: Any) -> Any:
        if (turn := await asyncio.to_thread(loop.open, request)) is None:
            return await create(**request)
        drafts = _Drafts(loop, turn, request)
        for _ in range(loop.tries):
            try:
                result = await create(**request | {"messages": turn.messages})
            except Exception:
                if drafts.best:
                    break
                await asyncio.to_thread(turn.fail)
                raise
            if request.get("stream"):
                return _AsyncStream(result, turn, loop)
            if await asyncio.to_thread(drafts.settles, result):
                break
        return await asyncio.to_thread(drafts.finish)

    return learning_create


class _Recorded:
    """Passes a stream's chunks on untouched, and records the reply when it ends."""

    def __init__(self, stream: Any, turn: ChatTurn, loop: _Loop) -> None:
        self._stream, self._turn, self._loop = stream, turn, loop
        self._parts: list[str] = []
        self._calls_tools = self._complete = self._ended = False

    def __getattr__(self, name: str) -> Any:
        return getattr(self._stream, name)

    def _see(self, chunk: ChatCompletionChunk) -> ChatCompletionChunk:
        self._turn.spend(chunk.usage.total_tokens if chunk.usage else None)
        for choice in (choice for choice in chunk.choices if choice.index == 0):
            self._parts.append(choice.delta.content or "")
            self._calls_tools |= bool(choice.delta.tool_calls)
            self._complete |= choice.finish_reason is not None
        return chunk

    def _end(self, ending: str | None) -> None:
        if self._ended or self._calls_tools:
            return
        self._ended = True
        if ending is None or self._complete:
            self._loop.close(self._turn, "".join(self._parts), mend=False)
        else:
            self._turn.fail(ending, "".join(self._parts))


class _Stream(_Recorded, Iterator[ChatCompletionChunk]):
    def __next__(self) -> ChatCompletionChunk:
        try:
            return self._see(next(self._stream))
        except Exception as error:
            self._end(None if isinstance(error, StopIteration) else "crashed")
            raise

    def close(self) -> None:
        self._stream.close()
        self._end("cancelled")

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()


class _AsyncStream(_Recorded, AsyncIterator[ChatCompletionChunk]):
    async def __anext__(self) -> ChatCompletionChunk:
        try:
            return self._see(await anext(self._stream))
        except Exception as error:
            await asyncio.to_thread(self._end, None if isinstance(error, StopAsyncIteration) else "crashed")
            raise

    async def close(self) -> None:
        await self._stream.close()
        await asyncio.to_thread(self._end, "cancelled")

    async def __aenter__(self) -> Self:
        return self

    async def __aexit__(self, *exception: object) -> None:
        await self.close()
