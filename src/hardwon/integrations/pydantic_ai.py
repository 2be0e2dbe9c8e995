"""The learning loop as a Pydantic AI capability."""

import asyncio
from collections.abc import Callable, Iterator, Sequence
from dataclasses import KW_ONLY, dataclass, field, replace
from typing import Any

from pydantic_ai import AgentRunResult, DeferredToolRequests, ModelRetry, RunContext, ToolFailed
from pydantic_ai.capabilities import AbstractCapability, WrapRunHandler
from pydantic_ai.messages import (
    ModelMessage,
    ModelRequest,
    ModelResponse,
    RetryPromptPart,
    SystemPromptPart,
    TextContent,
    TextPart,
    ToolCallPart,
    ToolReturnPart,
    UserPromptPart,
)
from pydantic_ai.models import ModelRequestContext
from pydantic_core import to_json, to_jsonable_python

from hardwon.api.agent import Agent
from hardwon.api.asynchronous import AsyncAgent, blocking_agent
from hardwon.api.episodes import Episode
from hardwon.briefing.halves import SplitBriefing, halves_of
from hardwon.calls import Guard
from hardwon.drafts import retry_note
from hardwon.files.messages import NO_TEXT
from hardwon.integrations.chat import OnReply, ending_of, record_step
from hardwon.records.answers import CUT_SHORT, is_whole
from hardwon.records.episodes import Step
from hardwon.records.identity import new_id, unknown_user

__all__ = ["Learning"]


@dataclass(slots=True)
class _Run:
    episode: Episode
    halves: SplitBriefing
    guard: Guard
    streaming: bool = False
    redrafts: int = 0
    messages: Sequence[ModelMessage] = ()
    best: str | None = None
    """The draft that breaks least, once another has been asked for."""
    fewest: int = 0


@dataclass
class Learning(AbstractCapability[Any]):
    """Briefs each run, checks its calls and reply, records its episode, and learns from the user's next message.

    Args:
        user: Whose lessons these are, or a function that finds that in the run's context. With none, what is said
            stays in its conversation.
        tries: How many drafts a reply may take, within the agent's own output retries.
        on_reply: Called with the episode, and with what its reply still breaks.
    """

    agent: Agent | AsyncAgent
    _: KW_ONLY
    user: str | Callable[[RunContext[Any]], str | None] | None = None
    context: str | None = None
    tries: int = 2
    on_reply: OnReply | None = None
    _run: _Run | None = field(default=None, repr=False)

    async def for_run(self, ctx: RunContext[Any]) -> "Learning":
        if (episode := await asyncio.to_thread(self._open, ctx)) is None:
            return self
        halves = await asyncio.to_thread(lambda: halves_of(episode.briefing, episode.task))
        return replace(self, _run=_Run(episode, halves, Guard(episode._env, episode._record)))

    def get_instructions(self) -> str | None:
        return (self._run.halves.stable or None) if self._run else None

    async def before_model_request(
        self, ctx: RunContext[Any], request_context: ModelRequestContext
    ) -> ModelRequestContext:
        if self._run:
            # A failed run has no result to read the messages from.
            self._run.messages, self._run.streaming = request_context.messages, request_context.streaming
            if per_task := self._run.halves.per_task:
                return replace(request_context, messages=_briefed(request_context.messages, per_task))
        return request_context

    async def after_model_request(
        self, ctx: RunContext[Any], *, request_context: ModelRequestContext, response: ModelResponse
    ) -> ModelResponse:
        usable = response.finish_reason not in CUT_SHORT and (response.tool_calls or is_whole(response.text or ""))
        if usable or (earlier := self._fall_back()) is None:
            return response
        return replace(response, parts=[earlier], finish_reason="stop")

    async def on_model_request_error(
        self, ctx: RunContext[Any], *, request_context: ModelRequestContext, error: Exception
    ) -> ModelResponse:
        if (earlier := self._fall_back()) is None:
            raise error
        return ModelResponse(parts=[earlier])

    async def before_tool_execute(self, ctx: RunContext[Any], *, call: ToolCallPart, tool_def: Any, args: Any) -> Any:
        if self._run and (why := await asyncio.to_thread(self._run.guard.refusal, call.tool_name, call.args_as_dict())):
            raise ToolFailed(why)
        return args

    def _fall_back(self) -> TextPart | None:
        """Stop asking for drafts, and give the best so far."""
        if self._run is None or self._run.best is None:
            return None
        self._run.redrafts = self.tries
        return TextPart(self._run.best)

    async def after_output_process(self, ctx: RunContext[Any], *, output_context: Any, output: Any) -> Any:
        run = self._run
        if run is None or run.streaming or not isinstance(output, str):
            return output
        if not (broken := await asyncio.to_thread(run.episode.check, output)):
            return output
        if run.best is None or len(broken) <= run.fewest:
            run.best, run.fewest = output, len(broken)
        if run.redrafts + 1 < self.tries and ctx.retry < ctx.max_retries:
            run.redrafts += 1
            raise ModelRetry(retry_note(broken))
        best = run.best
        return (await asyncio.to_thread(run.episode.draft, lambda _: best, tries=1)).reply

    async def wrap_run(self, ctx: RunContext[Any], *, handler: WrapRunHandler) -> AgentRunResult[Any]:
        if self._run is None:
            return await handler()
        try:
            result = await handler()
        except BaseException as error:
            await asyncio.to_thread(self._record, self._run, ctx, self._run.messages, None, ending_of(error))
            raise
        await asyncio.to_thread(self._record, self._run, ctx, result.all_messages(), result.output, "replied")
        return result

    def _open(self, ctx: RunContext[Any]) -> Episode | None:
        agent = blocking_agent(self.agent)
        user = self.user(ctx) if callable(self.user) else self.user
        session = ctx.conversation_id or new_id("ses")
        user = unknown_user(session) if user is None else user
        said = _prompt_of(ctx)
        earlier = agent.episodes.list(user=user, session=session, newest_first=True)
        previous = next((episode for episode in earlier if episode.user == user), None)
        if not said:
            # A run with no prompt is the second half of one that paused for approval.
            return previous if previous and previous.ending is None else None
        if previous and previous.reply is not None:
            previous.feedback(said)
        else:
            agent.observe(said, user=user, session=session)
        return agent.begin(said, user=user, session=session, context=self.context)

    def _record(
        self, run: _Run, ctx: RunContext[Any], messages: Sequence[ModelMessage], output: Any, ending: str
    ) -> None:
        episode = run.episode
        for step in _steps(messages, ctx.run_id):
            record_step(episode, step)
        if isinstance(output, DeferredToolRequests):
            return
        plain = output is None or isinstance(output, str)
        reply = output if plain else to_json(output, fallback=str, bytes_mode="base64").decode()
        cost = None if ctx.usage.cost is None else float(ctx.usage.cost)
        episode.finish(reply, ending=ending, tokens=ctx.usage.total_tokens, cost=cost)
        if self.on_reply and reply is not None:
            self.on_reply(episode, episode.check(reply) if isinstance(output, str) else ())


def _prompt_of(ctx: RunContext[Any]) -> str:
    """The adapters for web clients pass no prompt, and put the new message at the end of the history."""
    last = ctx.messages[-1].parts if ctx.prompt is None and ctx.messages else ()
    prompts = [part.content for part in last if isinstance(part, UserPromptPart)] if last else [ctx.prompt or ()]
    items = [item for prompt in prompts for item in ([prompt] if isinstance(prompt, str) else prompt)]
    texts = (item.content if isinstance(item, TextContent) else item for item in items)
    return "\n".join(text for text in texts if isinstance(text, str)).strip() or (NO_TEXT if items else "")


def _briefed(messages: Sequence[ModelMessage], briefing: str) -> list[ModelMessage]:
    """It follows the user's message, and is no part of the history that the run returns."""
    briefed = list(messages)
    for at, message in reversed(list(enumerate(messages))):
        if isinstance(message, ModelRequest) and any(isinstance(part, UserPromptPart) for part in message.parts):
            briefed[at] = replace(message, parts=[*message.parts, SystemPromptPart(briefing)])
            break
    return briefed


def _steps(messages: Sequence[ModelMessage], run_id: str | None) -> Iterator[Step]:
    """The tool calls that were answered in this run."""
    asked: dict[str, ToolCallPart] = {}
    for message in messages:
        for part in message.parts:
            if isinstance(part, ToolCallPart):
                asked[part.tool_call_id] = part
            elif isinstance(part, ToolReturnPart | RetryPromptPart) and message.run_id == run_id:
                if (call := asked.get(part.tool_call_id)) is None:
                    continue
                if isinstance(part, RetryPromptPart):
                    yield Step(call.tool_name, call.args_as_dict(), error=part.model_response())
                elif part.outcome == "failed":
                    yield Step(call.tool_name, call.args_as_dict(), error=str(part.content))
                else:
                    result = to_jsonable_python(part.content, fallback=str, bytes_mode="base64")
                    yield Step(call.tool_name, call.args_as_dict(), result)
