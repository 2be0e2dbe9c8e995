"""Translate a message of any maker or framework into one neutral type.

They differ in names far more than in shape, so one reader takes OpenAI's chat messages and Responses items, Anthropic,
Gemini, Bedrock, LangChain, Pydantic AI, the AI SDK and OpenTelemetry's GenAI parts.
"""

import json
import re
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from typing import Any, Literal

from hardwon.records.episodes import STOPPED

Role = Literal["user", "assistant", "tool", "system"]

_ROLES: dict[str, Role] = {
    **dict.fromkeys(("user", "human"), "user"),
    **dict.fromkeys(("assistant", "ai", "model", "chatbot", "tool-call", "response"), "assistant"),
    **dict.fromkeys(("tool", "function", "tool-response"), "tool"),
    **dict.fromkeys(("system", "developer"), "system"),
}
_DECORATED = re.compile(r"^(?:messagerole\.|gen_ai\.)|\.?message(?:chunk)?$")
_TEXTS = ("text", "input_text", "output_text", "refusal", "user-prompt")
_CALLS = ("tool_use", "server_tool_use", "mcp_tool_use", "tool_call", "tool-call", "function_call")
_RESULTS = ("tool_result", "tool_call_response", "tool-result", "tool-return", "retry-prompt", "function_response")
_WRAPPED = {
    "function_call": "function_call",
    "functionCall": "function_call",
    "toolUse": "tool_use",
    "function_response": "function_response",
    "functionResponse": "function_response",
    "toolResult": "tool_result",
}
_IDS = ("call_id", "tool_call_id", "tool_use_id", "toolCallId", "toolUseId", "id")
_NAMES = ("name", "tool_name", "toolName")
_RETRY = "Fix the errors and try again."
"""How Pydantic AI tells a model that its call failed."""
_FAILURE = re.compile(
    rf"\s*{re.escape(STOPPED)}les_|"
    r"""\s*(?:error\s*:|error\ (?:executing|calling|running|invoking|while)\b|an\ error\ occurred\b|[\w.]+Error[:(]
    |Traceback\ \(most|\{\s*"error"\s*:\s*(?:"[^"]|\{|true)|\{\s*"(?:success|ok)"\s*:\s*false
    |\{\s*"status"\s*:\s*"(?:error|failed)")""",
    re.IGNORECASE | re.VERBOSE,
)


@dataclass(frozen=True, slots=True)
class Call:
    id: str | None
    tool: str
    """Empty if the message names none."""
    arguments: dict[str, Any]


@dataclass(frozen=True, slots=True)
class Message:
    role: Role
    text: str = ""
    calls: tuple[Call, ...] = ()
    answers: str | None = None
    """The id of the call whose result this is."""
    failed: bool = False


def translated(item: object) -> list[Message] | None:
    """One message may hold several, such as tool results beside a user's words. None if it is no message."""
    if not isinstance(item, Mapping):
        return None
    kind = str(item.get("type"))
    if isinstance(inner := item.get("kwargs"), Mapping) and isinstance(path := item.get("id"), list) and path:
        return translated({"type": path[-1], **inner})
    if isinstance(inner := item.get("data"), Mapping) and kind in _ROLES:
        return translated({**inner, "type": kind})
    if item.get("kind") == "request" and isinstance(parts := item.get("parts"), list):
        return list(_of_role("user", {"parts": parts}))
    if role := _role(item):
        return list(_of_role(role, item))
    return _of_responses_item(kind, item) if "type" in item and "role" not in item else None


def result_of(value: object, answers: object = None, *, failed: bool = False) -> Message:
    """What a tool returned, which may itself say that it failed."""
    if isinstance(value, Mapping):
        failed = failed or _flagged(value)
        # An MCP result, or a LangChain message.
        if "content" in value and not {"isError", "is_error", "tool_call_id"}.isdisjoint(value):
            value = value["content"]
    has_parts = isinstance(value, list) or (isinstance(value, Mapping) and "type" in value)
    text = "" if value is None else value.strip() if isinstance(value, str) else _text(value) if has_parts else ""
    if not text and value is not None and not isinstance(value, str):
        text = json.dumps(value, ensure_ascii=False, default=str)
    failed = failed or bool(_FAILURE.match(text)) or text.endswith(_RETRY)
    return Message("tool", text.strip("\0"), answers=_id(answers), failed=failed)


def arguments_of(given: object) -> dict[str, Any]:
    """Models do write arguments that are not JSON. Those are kept as they came."""
    try:
        parsed = json.loads(given) if isinstance(given, str) and given else given
    except (ValueError, RecursionError):
        parsed = given
    return parsed if isinstance(parsed, dict) else {"input": parsed} if parsed else {}


def first_of(found: Mapping[str, Any], *keys: str) -> Any:
    """The value of the first of these keys that has one."""
    return next((found[key] for key in keys if found.get(key) not in (None, "")), None)


def _role(item: Mapping[str, Any]) -> Role | None:
    named = first_of(item, "role", "sender", "type", "kind", "event.name")
    return _ROLES.get(_DECORATED.sub("", named.strip().lower())) if isinstance(named, str) else None


def _of_role(role: Role, item: Mapping[str, Any]) -> Iterator[Message]:
    content = next((item[key] for key in ("content", "parts", "contents", "blocks", "text") if item.get(key)), None)
    content = item.get("content") if content is None else content
    parts = _parts(content)
    results = [_result(part) for kind, part in parts if kind in _RESULTS or kind.endswith("_tool_result")]
    if role == "assistant":
        calls = [_call(part) for part in _listed_calls(item)] or [_call(part) for kind, part in parts if kind in _CALLS]
        yield Message(role, _text(content) or _text(item.get("refusal")), tuple(calls))
    yield from results
    if role == "tool" and not results and not _is_definition(content):
        yield result_of(content, first_of(item, *_IDS), failed=_flagged(item))
    elif role in ("user", "system") and ((text := _text(content)) or not results):
        yield Message(role, text)


def _of_responses_item(kind: str, item: Mapping[str, Any]) -> list[Message] | None:
    if kind.endswith("_call_output"):
        return [result_of(item.get("output"), item.get("call_id"), failed=_flagged(item))]
    if not kind.endswith("_call"):
        return [] if kind in ("reasoning", "item_reference", "compaction") or kind.startswith("mcp_") else None
    call = _call({"name": kind.removesuffix("_call"), "arguments": None, **item})
    asked = Message("assistant", calls=(call,))
    # The provider runs some tools itself, and gives the result in the same item.
    result = first_of(item, "error", "output", "results")
    return [asked] if result is None else [asked, result_of(result, call.id, failed=bool(item.get("error")))]


def _parts(content: object) -> list[tuple[str, Mapping[str, Any]]]:
    """Each part with its kind."""
    found: list[tuple[str, Mapping[str, Any]]] = []
    for part in content if isinstance(content, list | tuple) else [content]:
        part = part.get("message_content", part) if isinstance(part, Mapping) else part
        if isinstance(part, str | int | float):
            found.append(("text", {"text": str(part)}))
        elif isinstance(part, Mapping) and not part.get("thought"):
            if key := next((key for key in _WRAPPED if isinstance(part.get(key), Mapping)), None):
                found.append((_WRAPPED[key], part[key]))
            else:
                named = first_of(part, "type", "part_kind", "block_type")
                found.append((str(named or ("text" if "text" in part else "")), part))
    return found


def _text(content: object) -> str:
    texts = (first_of(part, "text", "content", "refusal") for kind, part in _parts(content) if kind in _TEXTS)
    return "\n".join(it if isinstance(it, str) else _text(it) for it in texts if it).strip().strip("\0")


def _listed_calls(item: Mapping[str, Any]) -> list[Mapping[str, Any]]:
    more = item.get("additional_kwargs")
    calls = item.get("tool_calls") or item.get("toolCalls") or item.get("function_call")
    calls = calls or (isinstance(more, Mapping) and more.get("tool_calls")) or []
    listed = (call if isinstance(call, Mapping) else {} for call in (calls if isinstance(calls, list) else [calls]))
    return [call["tool_call"] if isinstance(call.get("tool_call"), Mapping) else call for call in listed]


def _call(part: Mapping[str, Any]) -> Call:
    inner = next((part[key] for key in ("function", "custom") if isinstance(part.get(key), Mapping)), part)
    name = first_of(inner, *_NAMES)
    arguments = arguments_of(first_of(inner, "arguments", "args", "input", "action"))
    return Call(_id(first_of(part, *_IDS)), name.strip() if isinstance(name, str) else "", arguments)


def _result(part: Mapping[str, Any]) -> Message:
    value = first_of(part, "content", "result", "response", "output")
    failed = _flagged(part) or part.get("part_kind") == "retry-prompt"
    match value:
        case {"type": str(kind), "value": inner}:
            value, failed = inner, failed or kind.startswith("error")
    return result_of(value, first_of(part, *_IDS), failed=failed)


def _flagged(item: Mapping[str, Any]) -> bool:
    return bool(item.get("is_error") or item.get("isError")) or item.get("status") == "error"


def _is_definition(content: object) -> bool:
    """Langfuse lists the tools on offer among the messages."""
    inner = content.get("function", content) if isinstance(content, Mapping) else None
    return isinstance(inner, Mapping) and "name" in inner and ("parameters" in inner or "input_schema" in inner)


def _id(value: object) -> str | None:
    return None if value is None else str(value)
