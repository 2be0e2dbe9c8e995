"""Run a user's own Pydantic AI agent inside the runtime: its tools and output, our bounds, approvals and learning."""

import asyncio
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

from pydantic_ai import Agent as PydanticAgent
from pydantic_ai import DeferredToolRequests, DeferredToolResults, UsageLimitExceeded, UsageLimits
from pydantic_ai.capabilities import AbstractCapability, ReinjectSystemPrompt
from pydantic_ai.exceptions import AgentRunError, ToolFailed
from pydantic_ai.messages import (
    ModelMessage,
    ModelRequestPart,
    ModelResponse,
    RetryPromptPart,
    ToolCallPart,
    ToolReturnPart,
)
from pydantic_core import to_json

from hardwon.api.agent import Agent
from hardwon.llm import LanguageModel, run_blocking
from hardwon.records.conversations import Bounds
from hardwon.records.episodes import Step
from hardwon.records.errors import InputError, ModelError
from hardwon.records.recordings import recorded_step
from hardwon.runtime.context import Context
from hardwon.runtime.execution import as_json
from hardwon.runtime.native import call_of, conversation, said, transcript_of
from hardwon.runtime.progress import Move, Situation, Stop
from hardwon.runtime.requests import charge, failure
from hardwon.runtime.runtime import Runtime
from hardwon.runtime.tools import NOT_RUN, Tool, ToolError, is_held_back


def host(agent: Agent, hosted: PydanticAgent[Any, Any], *, model: LanguageModel | None, bounds: Bounds) -> Runtime:
    """`model` takes the place of the hosted agent's own."""
    if model is None and hosted.model is None:
        raise InputError("This Pydantic AI agent has no model of its own. Name one with --model.")
    return _HostingRuntime(agent, _Hosted(hosted, model or LanguageModel(hosted.model or "")), bounds)


@dataclass(frozen=True, slots=True)
class _Hosted:
    """An agent whose one move is a whole run: up to its reply, or to the calls that need approval."""

    agent: PydanticAgent[Any, Any]
    model: LanguageModel

    def decide(self, situation: Situation) -> Move:
        if situation.redraft and situation.context.steps:
            # A second run might repeat what its tools did.
            return Move()
        try:
            return run_blocking(self._run(situation))
        except UsageLimitExceeded as error:
            raise Stop("tool_limit" if "tool_calls_limit" in str(error) else "token_limit") from error
        except (AgentRunError, ModelError, TimeoutError) as error:
            raise failure(self.model, error) from error

    async def _run(self, situation: Situation) -> Move:
        progress, bounds = situation.progress, situation.bounds
        limits = UsageLimits(
            request_limit=None,
            total_tokens_limit=bounds.tokens - progress.tokens,
            tool_calls_limit=bounds.tool_calls - len(progress.steps),
        )
        async with self.agent.iter(
            message_history=conversation(situation),
            model=self.model.resolve(),
            instructions=situation.notes or None,
            model_settings=self.model.settings() | {"request_timeout": bounds.seconds},
            usage_limits=limits,
            capabilities=[ReinjectSystemPrompt(), _Rehearsing(situation.context)],
        ) as run:
            node, requests = run.next_node, 0
            unsent: Sequence[ModelRequestPart] = ()
            try:
                while not PydanticAgent.is_end_node(node):
                    if PydanticAgent.is_model_request_node(node) and (requests := requests + 1) > 1:
                        unsent = node.request.parts
                        await asyncio.to_thread(situation.take_step)
                    async with asyncio.timeout(bounds.seconds + bounds.tool_seconds):
                        node = await run.next(node)
            finally:
                made = _from_first_response(run.new_messages())
                for response in (it for it in made if isinstance(it, ModelResponse)):
                    charge(progress, response)
                progress.steps += _steps([*(part for message in made for part in message.parts), *unsent])
        if situation.redraft and any(isinstance(it, ModelResponse) and it.finish_reason == "length" for it in made):
            return Move()
        output = node.data.output
        if isinstance(output, DeferredToolRequests):
            if output.calls:
                raise InputError(f"The tool {output.calls[0].tool_name} runs outside the agent, so it cannot run here.")
            return Move(calls=[call_of(part) for part in output.approvals], transcript=transcript_of(made))
        return Move(output if isinstance(output, str) else to_json(output, fallback=str).decode())


@dataclass
class _Rehearsing(AbstractCapability[Any]):
    """Keeps the hosted agent's tools from running in an evaluation, unless their metadata has `rehearse`."""

    context: Context
    replayed: list[Step] = field(default_factory=list)

    async def wrap_tool_execute(self, ctx: Any, *, call: ToolCallPart, tool_def: Any, args: Any, handler: Any) -> Any:
        briefing = self.context.briefing
        if self.context.rehearsal and (
            step := recorded_step(briefing, call.tool_name, call.args_as_dict(), self.replayed)
        ):
            self.replayed.append(step)
            if step.error is not None:
                raise ToolFailed(step.error)
            return step.result
        if not (tool_def.metadata or {}).get("rehearse") and is_held_back(call.tool_name, self.context):
            return NOT_RUN
        return await handler(args)


class _HeldTool(Tool):
    """A hosted tool that needs approval. It is run by a run that holds only that call, and ends there."""

    def __init__(self, hosted: _Hosted, name: str) -> None:
        super().__init__(lambda: None, name=name, approval=True)
        self._hosted = hosted

    def checked(self, arguments: Mapping[str, Any]) -> dict[str, Any]:
        return dict(arguments)

    async def run(self, context: Context, arguments: Mapping[str, Any]) -> Any:
        call = ModelResponse(parts=[ToolCallPart(self.name, dict(arguments), context.key)])
        async with self._hosted.agent.iter(
            message_history=[said(context.message), call],
            deferred_tool_results=DeferredToolResults(approvals={context.key: True}),
            model=self._hosted.model.resolve(),
        ) as run:
            node = run.next_node
            while not (PydanticAgent.is_model_request_node(node) or PydanticAgent.is_end_node(node)):
                node = await run.next(node)
        answered = node.request.parts if PydanticAgent.is_model_request_node(node) else []
        step = next(_steps([*call.parts, *answered]), Step(self.name, error="The tool gave no result."))
        if step.error is not None:
            raise ToolError(step.error)
        return step.result


class _HeldTools(dict[str, Tool]):
    """The user's agent says which calls need approval only as it makes them."""

    def __init__(self, hosted: _Hosted) -> None:
        self._hosted = hosted

    def __missing__(self, name: str) -> Tool:
        return _HeldTool(self._hosted, name)


class _HostingRuntime(Runtime):
    def __init__(self, agent: Agent, hosted: _Hosted, bounds: Bounds) -> None:
        super().__init__(agent, hosted.model, bounds=bounds)
        self._hosted = hosted
        self._setup = replace(self._setup, decide=hosted.decide)

    def _prepare(self) -> Mapping[str, Tool]:
        self._hosted.model.resolve()
        return _HeldTools(self._hosted)


def _from_first_response(messages: list[ModelMessage]) -> list[ModelMessage]:
    first = next((index for index, it in enumerate(messages) if isinstance(it, ModelResponse)), len(messages))
    return messages[first:]


def _steps(parts: Sequence[object]) -> Iterator[Step]:
    """Each call that has a result."""
    results = {it.tool_call_id: it for it in parts if isinstance(it, ToolReturnPart | RetryPromptPart)}
    for call in (call_of(it) for it in parts if isinstance(it, ToolCallPart) and it.tool_call_id in results):
        result, arguments = results[call.id], as_json(call.arguments)
        arguments = arguments if isinstance(arguments, dict) else {}
        if isinstance(result, ToolReturnPart) and result.outcome == "success":
            yield Step(call.tool, arguments, as_json(result.content))
        else:
            yield Step(call.tool, arguments, error=as_json(str(result.content)))
