"""Ask a model that has no tool calls: it names a tool, or replies, in JSON that the server holds to a schema."""

import json
from collections.abc import Iterable, Mapping
from typing import Any

from pydantic_ai.messages import ModelMessage, ModelRequest, ModelResponse
from pydantic_ai.models import ModelRequestParameters
from pydantic_ai.output import OutputObjectDefinition
from pydantic_core import from_json

from hardwon.briefing.wording import inline
from hardwon.llm import LanguageModel
from hardwon.runtime.execution import storable
from hardwon.runtime.native import answered, said
from hardwon.runtime.progress import Call, Move, Situation, Stop
from hardwon.runtime.requests import request
from hardwon.runtime.tools import Tool

REPLY = "reply"
_RESULT_CHARACTERS = 2_000
_AFTER_RESULT = "Tell me what this result says, or use another tool."
_PLAIN_REPLY = ("This is just so that you know.", "Thank you, I have noted that.")
"""An example that needs no tool, and states no fact that could be taken for the user's."""
_REPLY_SCHEMA: dict[str, Any] = {
    "type": "object",
    "properties": {"text": {"type": "string"}},
    "required": ["text"],
    "additionalProperties": False,
}


def decide(model: LanguageModel, situation: Situation) -> Move:
    context, tools = situation.context, situation.tools.values()
    # What never changes comes first, so that a slow server has it in its cache.
    pairs = [(asked, _action(it.name, given)) for it in tools for asked, given in it.examples.items()]
    pairs.append((_PLAIN_REPLY[0], _action(REPLY, {"text": _PLAIN_REPLY[1]})))
    pairs += [(it.message, _action(REPLY, {"text": it.reply})) for it in context.history]
    messages: list[ModelMessage] = [it for asked, action in pairs for it in (said(asked), answered(action))]
    messages.append(said(f"{situation.notes}\n\n{context.message}".strip()))
    for call in (call for move in situation.progress.moves for call in move.calls):
        result = f"Result of {call.tool}: {inline(storable(call.told, _RESULT_CHARACTERS))}\n{_AFTER_RESULT}"
        messages += [answered(_action(call.tool, call.arguments)), said(result)]
    for draft, broken in situation.redraft:
        messages += [answered(_action(REPLY, {"text": draft})), said(broken)]
    assert isinstance(messages[-1], ModelRequest)
    messages[-1].instructions = _instructions(situation.instructions, tools)
    response = request(model, situation, messages, _parameters(model, _on_offer(situation)), {"temperature": 0})
    return _move(response)


def _parameters(model: LanguageModel, tools: Iterable[Tool]) -> ModelRequestParameters:
    if not model.resolve().profile.get("supports_json_schema_output"):
        return ModelRequestParameters()
    schemas = {REPLY: _REPLY_SCHEMA} | {tool.name: tool.schema for tool in tools}
    schema = {
        "type": "object",
        "properties": {"action": {"anyOf": [_choice(name, schema) for name, schema in schemas.items()]}},
        "required": ["action"],
        "additionalProperties": False,
    }
    if definitions := {name: it for each in schemas.values() for name, it in each.get("$defs", {}).items()}:
        schema["$defs"] = definitions
    # The list of tools in the instructions is far shorter than the schema, which is therefore not shown.
    return ModelRequestParameters(
        output_mode="native",
        output_object=OutputObjectDefinition(schema, name="action"),
        prompted_output_template=False,
    )


def _on_offer(situation: Situation) -> list[Tool]:
    """A small model copies its own last call for ever, so a tool sits out a step once it has worked or failed twice."""
    progress = situation.progress
    if situation.redraft or progress.model_calls >= situation.bounds.steps > 1:
        return []
    if not progress.steps:
        return list(situation.tools.values())
    last = progress.steps[-1]
    # Offered `remember` now, it would spend a step on noting down scraps of the result.
    resting = {"remember"}
    if last.error is None or last.approved is not None or [it.tool for it in progress.steps[-2:]] == [last.tool] * 2:
        resting.add(last.tool)
    return [tool for tool in situation.tools.values() if tool.name not in resting]


def _instructions(instructions: str, tools: Iterable[Tool]) -> str:
    lines = [
        f"- {tool.name}({', '.join(tool.schema.get('properties', ()))}): {tool.description.partition(chr(10))[0]}"
        for tool in tools
    ]
    form = f"Answer with one action, in JSON: {_action('NAME', {'ARGUMENT': 'VALUE'})}. The tools are:"
    return "\n".join([instructions, form, *lines, f"- {REPLY}(text): Answer the user."]).strip()


def _choice(name: str, arguments: Mapping[str, Any]) -> dict[str, Any]:
    return {
        "type": "object",
        "properties": {
            "tool": {"type": "string", "enum": [name]},
            "arguments": {key: value for key, value in arguments.items() if key != "$defs"},
        },
        "required": ["tool", "arguments"],
        "additionalProperties": False,
    }


def _action(tool: str, arguments: Any) -> str:
    return json.dumps({"action": {"tool": tool, "arguments": arguments}}, ensure_ascii=False)


def _move(response: ModelResponse) -> Move:
    text, cut_off = response.text or "", response.finish_reason == "length"
    if "{" not in text:
        return Move(text)
    try:
        written = text[text.index("{") : None if cut_off else text.rfind("}") + 1]
        action = from_json(written, allow_partial="trailing-strings" if cut_off else False)
    except ValueError:
        action = None
    match action.get("action", action) if isinstance(action, dict) else None:
        case {"tool": "reply", "arguments": {"text": str(reply)}}:
            return Move(reply)
        case _ if cut_off:
            raise Stop("token_limit")
        case {"tool": str(tool), **rest}:
            return Move(calls=[Call("", tool, rest.get("arguments", {}))])
    # An empty move is asked for again.
    return Move()
