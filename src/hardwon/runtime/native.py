"""Ask a model that has tool calls of its own."""

import json
from typing import Any

from pydantic_ai.messages import (
    ModelMessage,
    ModelMessagesTypeAdapter,
    ModelRequest,
    ModelResponse,
    TextPart,
    ToolCallPart,
    ToolReturnPart,
    UserPromptPart,
)
from pydantic_ai.models import ModelRequestParameters
from pydantic_ai.settings import ModelSettings
from pydantic_ai.tools import ToolDefinition

from hardwon.llm import LanguageModel
from hardwon.runtime.progress import Call, Move, Situation
from hardwon.runtime.requests import request


def decide(model: LanguageModel, situation: Situation) -> Move:
    messages = conversation(situation)
    assert isinstance(messages[-1], ModelRequest)
    messages[-1].instructions = f"{situation.instructions}\n\n{situation.notes}".strip() or None
    tools = [
        ToolDefinition(name=tool.name, description=tool.description, parameters_json_schema=tool.schema)
        for tool in situation.tools.values()
    ]
    extra: ModelSettings = {"tool_choice": "none"} if situation.redraft else {}
    response = request(model, situation, messages, ModelRequestParameters(function_tools=tools), extra)
    if not response.tool_calls:
        return Move(response.text or "")
    return Move(calls=[call_of(part) for part in response.tool_calls], transcript=transcript_of([response]))


def conversation(situation: Situation) -> list[ModelMessage]:
    """The session's latest exchanges, the message, its moves so far and its rejected drafts."""
    context = situation.context
    messages: list[ModelMessage] = []
    for it in context.history:
        messages += [said(it.message), answered(it.reply)]
    messages.append(said(context.message))
    for move in situation.progress.moves:
        messages += _replayed(move)
    for draft, broken in situation.redraft:
        messages += [answered(draft), said(broken)]
    return messages


def said(text: str) -> ModelRequest:
    return ModelRequest(parts=[UserPromptPart(text)])


def answered(text: str) -> ModelResponse:
    return ModelResponse(parts=[TextPart(text)])


def _replayed(move: Move) -> list[ModelMessage]:
    """A move's messages, and the results of its calls."""
    results = [
        ToolReturnPart(call.tool, call.step.result if call.step and call.step.error is None else call.told, call.id)
        for call in move.calls
    ]
    return [*ModelMessagesTypeAdapter.validate_json(json.dumps(move.transcript)), ModelRequest(parts=results)]


def transcript_of(messages: list[ModelMessage]) -> Any:
    return ModelMessagesTypeAdapter.dump_python(messages, mode="json")


def call_of(part: ToolCallPart) -> Call:
    try:
        arguments = json.loads(part.args) if part.args and isinstance(part.args, str) else part.args or {}
    except (ValueError, RecursionError):
        arguments = part.args
    return Call(part.tool_call_id, part.tool_name, arguments)
