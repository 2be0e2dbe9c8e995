"""A scripted model, for testing agents with no key and no network."""

import inspect
import json
import re
import threading
from collections.abc import AsyncIterator, Awaitable, Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, TypeAlias

from pydantic import BaseModel
from pydantic_ai.messages import (
    ModelMessage,
    ModelRequest,
    ModelResponse,
    TextPart,
    ToolCallPart,
    ToolReturnPart,
    UserPromptPart,
)
from pydantic_ai.models.function import AgentInfo, DeltaToolCall, DeltaToolCalls, FunctionModel
from pydantic_core import to_json

from hardwon.records.errors import InputError, ModelError

__all__ = ["Call", "Entry", "Request", "ScriptEndedError", "ScriptedModel", "call"]


class ScriptEndedError(ModelError):
    """The model was asked more often than its script has entries."""


@dataclass(frozen=True, slots=True)
class Call:
    """A tool call in a script."""

    name: str
    args: Mapping[str, Any]


def call(name: str, /, **args: Any) -> Call:
    """A script entry that calls the tool `name` with these arguments."""
    return Call(name, args)


@dataclass(frozen=True, kw_only=True, slots=True)
class Request:
    """What the model was asked."""

    instructions: str
    """The instructions and system prompts, joined."""
    prompts: tuple[str, ...]
    """The user's messages in the conversation, oldest first."""
    tools: tuple[str, ...]
    """The names of the tools on offer."""
    tool_results: tuple[Any, ...]
    """What the tools that it called last returned."""
    schema: Mapping[str, Any] | None
    """The JSON schema of the typed output asked for, if any."""
    messages: tuple[ModelMessage, ...]

    @property
    def prompt(self) -> str:
        """The user's latest message."""
        return self.prompts[-1] if self.prompts else ""


Reply: TypeAlias = str | Call | Sequence[str | Call] | Mapping[str, Any] | BaseModel | BaseException
Entry: TypeAlias = Reply | type[BaseException] | Callable[[Request], Reply | Awaitable[Reply]]


class ScriptedModel(FunctionModel):
    """A Pydantic AI model that answers each request with the next entry of its script.

    An entry is a text, a `call(...)`, a list of calls and texts, a dict or Pydantic object for typed output, an
    exception to raise, or a function from the `Request` to one of those. With `repeat`, the script loops.
    """

    def __init__(self, script: Iterable[Entry], *, repeat: bool = False) -> None:
        if isinstance(script, str | Mapping) or not isinstance(script, Iterable):
            raise InputError('A script is a list with one entry for each request, such as ["Hello"].')
        super().__init__(self._respond, stream_function=self._stream, model_name="scripted")
        self.requests: list[Request] = []
        """Every request so far, oldest first."""
        self._script = list(script)
        self._repeat = repeat
        self._turn = threading.Lock()

    @property
    def prompts(self) -> list[str]:
        """The user's latest message in each request."""
        return [request.prompt for request in self.requests]

    @property
    def instructions(self) -> list[str]:
        """The instructions of each request."""
        return [request.instructions for request in self.requests]

    @property
    def remaining(self) -> int:
        """How many entries have not been used yet."""
        return max(0, len(self._script) - len(self.requests))

    async def _respond(self, messages: list[ModelMessage], info: AgentInfo) -> ModelResponse:
        request = _describe(messages, info)
        entry: object = self._next_entry(request)
        if callable(entry):
            entry = entry() if isinstance(entry, type) else entry(request)
        if inspect.isawaitable(entry):
            entry = await entry
        if isinstance(entry, BaseException):
            raise entry
        pieces = entry if isinstance(entry, list | tuple) else [entry]
        return ModelResponse(parts=[_part(piece, info) for piece in pieces])

    async def _stream(self, messages: list[ModelMessage], info: AgentInfo) -> AsyncIterator[str | DeltaToolCalls]:
        response = await self._respond(messages, info)
        for index, part in enumerate(response.parts or [TextPart("")]):
            if isinstance(part, ToolCallPart):
                yield {index: DeltaToolCall(part.tool_name, part.args_as_json_str(), tool_call_id=part.tool_call_id)}
            elif isinstance(part, TextPart):
                for word in re.split(r"(?<=\s)(?=\S)", part.content):
                    yield word

    def _next_entry(self, request: Request) -> Entry:
        with self._turn:
            turn = len(self.requests)
            self.requests.append(request)
        if turn < len(self._script) or (self._repeat and self._script):
            return self._script[turn % len(self._script)]
        raise ScriptEndedError(
            f"The script has no entry for request {turn + 1}, whose latest prompt is {request.prompt[:200]!r}. "
            "Add an entry, or pass repeat=True."
        )


def _describe(messages: list[ModelMessage], info: AgentInfo) -> Request:
    parts = [part for message in messages if isinstance(message, ModelRequest) for part in message.parts]
    system = [part.content for part in parts if part.part_kind == "system-prompt"]
    typed = info.model_request_parameters.output_object
    schemas = [typed.json_schema] if typed else [tool.parameters_json_schema for tool in info.output_tools]
    return Request(
        instructions="\n\n".join(filter(None, [*system, info.instructions])),
        prompts=tuple(_words(part) for part in parts if isinstance(part, UserPromptPart)),
        tools=tuple(tool.name for tool in info.function_tools),
        tool_results=tuple(part.content for part in messages[-1].parts if isinstance(part, ToolReturnPart)),
        schema=next(iter(schemas), None),
        messages=tuple(messages),
    )


def _words(prompt: UserPromptPart) -> str:
    if isinstance(prompt.content, str):
        return prompt.content
    texts = (getattr(piece, "content", piece) for piece in prompt.content)
    return "\n".join(text for text in texts if isinstance(text, str))


def _part(piece: object, info: AgentInfo) -> TextPart | ToolCallPart:
    if isinstance(piece, str):
        return TextPart(piece)
    if isinstance(piece, Call):
        return ToolCallPart(piece.name, json.loads(to_json(dict(piece.args))))
    if isinstance(piece, Mapping | BaseModel):
        text = to_json(piece if isinstance(piece, BaseModel) else dict(piece)).decode()
        return ToolCallPart(info.output_tools[0].name, text) if info.output_tools else TextPart(text)
    raise InputError(
        f"A script cannot hold {piece!r}. Use a text, call(...), a list of calls, a dict, an exception or a function."
    )
