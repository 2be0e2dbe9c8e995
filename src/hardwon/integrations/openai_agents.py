"""The learning loop around a run of the OpenAI Agents SDK."""

import asyncio
import inspect
from collections.abc import AsyncIterator, Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import KW_ONLY, dataclass, replace
from typing import Any

from pydantic_core import to_json

from hardwon.api.agent import Agent
from hardwon.api.asynchronous import AsyncAgent, blocking_agent
from hardwon.calls import Guard
from hardwon.files.traces.values import as_mapping
from hardwon.integrations.chat import ChatTurn, OnReply, ending_of
from hardwon.integrations.wire import RESPONSES, Reply
from hardwon.records.errors import MissingExtraError

try:
    import agents
    from agents.run import CallModelData, ModelInputData
except ImportError as error:
    raise MissingExtraError("The adapter for the OpenAI Agents SDK", "openai-agents") from error

__all__ = ["LearningRunner"]


@dataclass(frozen=True)
class LearningRunner:
    """In place of `agents.Runner`: it briefs, checks and records each run, and learns from the user's next message.

    Args:
        user: Whose lessons these are, or a function that finds that in the run's `context`. With none, what is said
            stays in its conversation.
        on_reply: Called with the episode, and with what its reply breaks.
    """

    agent: Agent | AsyncAgent
    _: KW_ONLY
    user: str | Callable[[Any], str | None] | None = None
    context: str | None = None
    on_reply: OnReply | None = None

    async def run(self, starting_agent: agents.Agent[Any], input: Any, **options: Any) -> agents.RunResult:
        run = _Run(self, options)
        try:
            with run.guarding():
                result = await agents.Runner.run(starting_agent, input, **run.options)
        except BaseException as error:
            await asyncio.to_thread(run.fail, error)
            raise
        await asyncio.to_thread(run.finish, result)
        return result

    def run_sync(self, starting_agent: agents.Agent[Any], input: Any, **options: Any) -> agents.RunResult:
        run = _Run(self, options)
        try:
            with run.guarding():
                result = agents.Runner.run_sync(starting_agent, input, **run.options)
        except BaseException as error:
            run.fail(error)
            raise
        run.finish(result)
        return result

    def run_streamed(self, starting_agent: agents.Agent[Any], input: Any, **options: Any) -> agents.RunResultStreaming:
        """The run is recorded when its events have been read."""
        run = _Run(self, options)
        with run.guarding():
            result = agents.Runner.run_streamed(starting_agent, input, **run.options)
        events = result.stream_events

        async def recorded() -> AsyncIterator[agents.StreamEvent]:
            try:
                async for event in events():
                    yield event
            except BaseException as error:
                await asyncio.to_thread(run.fail, error)
                raise
            await asyncio.to_thread(run.finish, result)

        result.stream_events = recorded  # type: ignore[method-assign]
        return result


class _Run:
    def __init__(self, runner: LearningRunner, options: Mapping[str, Any]) -> None:
        given = options.get("run_config") or agents.RunConfig()
        config = agents.RunConfig(**given) if isinstance(given, dict) else given
        self._runner, self._their_filter = runner, config.call_model_input_filter
        self._session = getattr(options.get("session"), "session_id", None) or config.group_id
        self._after = options.get("previous_response_id") or options.get("conversation_id")
        self._turn: ChatTurn | None = None
        self.guard: Guard | None = None
        self._seen: Sequence[Any] = ()
        self.options = {**options, "run_config": replace(config, call_model_input_filter=self._brief)}

    @contextmanager
    def guarding(self) -> Iterator[None]:
        """The tasks that the SDK starts meanwhile know this as their run."""
        token = _current.set(self)
        try:
            yield
        finally:
            _current.reset(token)

    async def _brief(self, call: CallModelData[Any]) -> ModelInputData:
        """Called before each request to a model. Only here is the history known, once a session has added its own."""
        data = call.model_data
        if not self._seen:
            self._turn = await asyncio.to_thread(self._open, data.input, call.context)
            self.guard = Guard(self._turn.episode._env, self._turn.episode._record) if self._turn else None
        _add_guardrail(call.agent)
        self._seen = list(data.input)
        if self._their_filter:
            filtered = self._their_filter(call)
            data = await filtered if inspect.isawaitable(filtered) else filtered
        if self._turn is None:
            return data
        fields = {"input": data.input, "instructions": data.instructions, "prompt": call.agent.prompt}
        briefed = RESPONSES.briefed(fields, self._turn.halves)
        return ModelInputData(briefed["input"], briefed["instructions"])

    def _open(self, items: Sequence[Any], context: Any) -> ChatTurn | None:
        runner = self._runner
        user = runner.user(context) if callable(runner.user) else runner.user
        agent = blocking_agent(runner.agent)
        return ChatTurn.open(agent, items, user=user, session=self._session, context=runner.context, after=self._after)

    def finish(self, result: agents.RunResult | agents.RunResultStreaming) -> None:
        if (turn := self._turn) is None:
            return
        # A call that waits for approval is recorded with its result, when the run resumes.
        turn.catch_up(self._seen if result.interruptions else result.to_input_list())
        turn.tokens = result.context_wrapper.usage.total_tokens
        reply = Reply(RESPONSES, id=result.last_response_id, goes_on=bool(result.interruptions))
        reply.complete = reply.goes_on or result.final_output is not None
        if (output := result.final_output) is not None:
            reply.parts = [output if isinstance(output, str) else to_json(output, fallback=str).decode()]
        turn.end(reply, otherwise="cancelled", on_reply=self._runner.on_reply)

    def fail(self, error: BaseException) -> None:
        if (turn := self._turn) is None:
            return
        turn.catch_up(self._seen)
        if details := getattr(error, "run_data", None):
            turn.catch_up([{"role": "user", "content": ""}, *(it.to_input_item() for it in details.new_items)])
            turn.tokens = details.context_wrapper.usage.total_tokens
        ending = "step_limit" if isinstance(error, agents.MaxTurnsExceeded) else ending_of(error)
        turn.episode.finish(None, ending=ending, tokens=turn.tokens)


_current: ContextVar[_Run | None] = ContextVar("hardwon_run", default=None)


@agents.tool_input_guardrail(name="hardwon")
async def _check_call(data: agents.ToolInputGuardrailData) -> agents.ToolGuardrailFunctionOutput:
    run, call = _current.get(), data.context
    if (
        run
        and run.guard
        and (why := await asyncio.to_thread(run.guard.refusal, call.tool_name, as_mapping(call.tool_arguments)))
    ):
        return agents.ToolGuardrailFunctionOutput.reject_content(why)
    return agents.ToolGuardrailFunctionOutput.allow()


def _add_guardrail(agent: agents.Agent[Any]) -> None:
    """The SDK has none for a whole run. It stays on the tools, and lets everything pass under any other runner."""
    for tool in agent.tools:
        if isinstance(tool, agents.FunctionTool) and _check_call not in (theirs := tool.tool_input_guardrails or []):
            tool.tool_input_guardrails = [*theirs, _check_call]
