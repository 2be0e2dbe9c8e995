"""Read a span's meaning from its attributes.

The conventions are OpenTelemetry's GenAI, old and new, OpenInference and OpenLLMetry, and those of Pydantic AI,
Google's ADK, the AI SDK, MLflow and Langfuse. Each table lists the likeliest key first.
"""

import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from typing import Any

from hardwon.files.dialects import Call, Message, Role, arguments_of, first_of
from hardwon.files.traces.payloads import messages_in, result_in
from hardwon.files.traces.spans import Kind, Span
from hardwon.files.traces.values import (
    as_mapping,
    as_name,
    as_number,
    as_text,
    decoded,
    fitted_call,
    fitted_messages,
    fitted_result,
    objects_in,
)

_KIND_KEYS = (
    "span.type", "openinference.span.kind", "gen_ai.operation.name", "traceloop.span.kind", "langsmith.span.kind",
    "langfuse.observation.type", "mlflow.spanType", "llm.request.type", "ai.operationId",
)  # fmt: skip
_KINDS: dict[str, Kind] = {
    **dict.fromkeys(("llm", "chat", "chat_model", "generation", "completion", "text_completion"), "model"),
    **dict.fromkeys(("generate_content", "dogenerate", "dostream"), "model"),
    **dict.fromkeys(("tool", "execute_tool", "toolcall"), "tool"),
    **dict.fromkeys(("agent", "invoke_agent", "workflow", "invoke_workflow", "generatetext", "streamtext"), "agent"),
    **dict.fromkeys(("generateobject", "streamobject"), "agent"),
    **dict.fromkeys(("retriever", "retrieval", "embedding", "embeddings", "reranker", "guardrail"), "aside"),
    **dict.fromkeys(("evaluator", "prompt", "parser", "create_agent"), "aside"),
}
_INPUTS = (
    "gen_ai.input.messages", "llm.input_messages", "gen_ai.prompt", "ai.prompt.messages", "ai.prompt",
    "gcp.vertex.agent.llm_request", "input.value", "traceloop.entity.input", "langfuse.observation.input",
    "langfuse.trace.input", "mlflow.spanInputs", "llm.prompts",
)  # fmt: skip
_OUTPUTS = (
    "gen_ai.output.messages", "llm.output_messages", "gen_ai.completion", "gcp.vertex.agent.llm_response",
    "final_result", "ai.response.text", "ai.response.object", "output.value", "traceloop.entity.output",
    "langfuse.observation.output", "langfuse.trace.output", "mlflow.spanOutputs",
)  # fmt: skip
_WHOLE_CHATS = ("pydantic_ai.all_messages", "all_messages_events", "events")
_TOOLS = ("gen_ai.tool.name", "tool.name", "ai.toolCall.name", "traceloop.entity.name")
_CALL_IDS = ("gen_ai.tool.call.id", "tool.id", "tool_call.id", "ai.toolCall.id")
_ARGUMENTS = (
    "gen_ai.tool.call.arguments", "tool_arguments", "gcp.vertex.agent.tool_call_args", "ai.toolCall.args",
    "ai.toolCall.input", *_INPUTS[6:],
)  # fmt: skip
_RESULTS = (
    "gen_ai.tool.call.result", "tool_response", "gcp.vertex.agent.tool_response", "ai.toolCall.result",
    "ai.toolCall.output", *_OUTPUTS[7:],
)  # fmt: skip
_USERS = ("user.id", "enduser.id", "gen_ai.user.id", "langfuse.user.id")
_SESSIONS = ("session.id", "gen_ai.conversation.id", "langfuse.session.id")
_USER_ENDINGS = ("user_id", "userId")
_SESSION_ENDINGS = ("session_id", "sessionId", "thread_id", "conversation_id")
_TOTALS = ("llm.token_count.total", "gen_ai.usage.total_tokens", "llm.usage.total_tokens")
_READ = ("gen_ai.usage.input_tokens", "gen_ai.usage.prompt_tokens", "llm.token_count.prompt", "ai.usage.promptTokens")
_WRITTEN = (
    "gen_ai.usage.output_tokens", "gen_ai.usage.completion_tokens", "llm.token_count.completion",
    "ai.usage.completionTokens",
)  # fmt: skip
_COSTS = ("llm.cost.total", "gen_ai.usage.cost", "operation.cost", "gen_ai.cost.total_cost")
# A graph raises these to pause for a person, or to hand over.
_NO_ERRORS = ("GraphInterrupt", "ParentCommand", "ApprovalRequired", "CallDeferred")
_NUMBERED = re.compile(r"(\D+)\.\d+\.")
_MOST_TOKENS = 10**12

Events = Sequence[tuple[str, Mapping[str, Any]]]


def span_of(
    *,
    trace: object,
    id: object,
    parent: object,
    name: object,
    start: float,
    end: float,
    attributes: Mapping[str, Any],
    error: object,
    events: Events = (),
) -> Span:
    """From the values as a format gives them. `error` is None unless the span's status says that it failed."""
    found = dict(attributes)
    for kind, more in events:
        # The conventions let a model call's content stand in an event.
        found = {**more, **found} if kind.startswith(("gen_ai.client.", "gen_ai.content.")) else found
    metadata = as_mapping(found.get("metadata"))
    cost = as_number(first_of(found, *_COSTS))
    span = Span(
        trace=as_name(trace) or "",
        id=as_name(id) or "",
        parent=as_name(parent),
        name=as_text(name or "")[:200],
        kind=_kind(found),
        start=start,
        end=max(start, end),
        error=_error(error, attributes, events),
        user=as_name(first_of(found, *_USERS) or _ending_in({**metadata, **found}, _USER_ENDINGS)),
        session=as_name(first_of(found, *_SESSIONS) or _ending_in({**metadata, **found}, _SESSION_ENDINGS)),
        tokens=_tokens(found),
        cost=cost if cost and cost > 0 else None,
        scores=dict(_scores(events)),
    )
    if span.kind == "aside":
        return span
    return _as_tool(span, found, events) if span.kind == "tool" else _with_messages(span, found, events)


def _kind(found: Mapping[str, Any]) -> Kind:
    named = (str(found[key]).strip('"').lower().rpartition(".")[2] for key in _KIND_KEYS if key in found)
    if kind := next((_KINDS[it] for it in named if it in _KINDS), None):
        return kind
    if "gen_ai.tool.name" in found:
        return "tool"
    if "gen_ai.request.model" in found or "llm.model_name" in found:
        return "model"
    return "agent" if "agent_name" in found and any(key in found for key in _WHOLE_CHATS) else "plain"


def _as_tool(span: Span, found: Mapping[str, Any], events: Events) -> Span:
    given = decoded(first_of(found, *_ARGUMENTS) or dict(events).get("gen_ai.tool.message", {}).get("content"))
    match given:
        case {"args": [], "kwargs": dict(inner)} | {"type": "tool_call", "args": dict(inner)}:
            given = inner
        case {"input": inner} | {"input_str": inner} if isinstance(decoded(inner), dict):
            given = decoded(inner)
    gave = first_of(found, *_RESULTS)
    gave = dict(events).get("gen_ai.choice", {}).get("message") if gave is None else gave
    result = None if gave is None else result_in(gave)
    name = str(first_of(found, *_TOOLS) or span.name.removeprefix("execute_tool ").removesuffix(".tool"))
    call = Call(as_name(first_of(found, *_CALL_IDS)) or (result.answers if result else None), name, arguments_of(given))
    return replace(span, call=fitted_call(call), gave=(fitted_result(result, call),) if result else ())


def _with_messages(span: Span, found: Mapping[str, Any], events: Events) -> Span:
    given, other_input = _messages(found, _INPUTS, "user")
    gave, other_output = _messages(found, _OUTPUTS, "assistant")
    if calls := objects_in(found.get("ai.response.toolCalls")):
        gave += messages_in({"role": "assistant", "tool_calls": calls}, "assistant")
    for name, event in events:
        if name == "gen_ai.choice":
            content = decoded(first_of(event, "message", "content"))
            gave += messages_in(content if isinstance(content, dict) else {"parts": content}, "assistant")
        elif name.startswith("gen_ai.") and name.endswith(".message"):
            given += messages_in(_with_parts({**event, "event.name": name}), "user")
    whole = messages_in(first_of(found, *_WHOLE_CHATS), "assistant")
    # Where a span gives back the whole chat, that also tells what it was given.
    if chat := next((it for it in (whole, gave) if any(message.role == "user" for message in it)), None):
        last = max(at for at, message in enumerate(chat) if message.role == "user")
        final = gave if chat is whole else []
        given, gave = given or chat[: last + 1], chat[last + 1 :] + final
    speaks = given or gave or other_input or other_output
    return replace(
        span,
        kind="chain" if span.kind == "plain" and speaks else span.kind,
        given=tuple(fitted_messages(given)),
        gave=tuple(fitted_messages(gave)),
        other_input=other_input,
        other_output=other_output,
    )


def _messages(found: Mapping[str, Any], keys: Sequence[str], role: Role) -> tuple[list[Message], str | None]:
    """Those under the first key that has any or, failing that, whatever stands there, as JSON."""
    other, numbered = None, {it[1] for it in map(_NUMBERED.match, found) if it}
    for key in (key for key in keys if key in found or key in numbered):
        value = found[key] if key in found else [_with_parts(it) for it in _numbered(found, key)]
        if messages := messages_in(value, role):
            return messages, None
        other = other or (None if isinstance(whole := decoded(value), str) else whole)
    return [], as_text(other) if other else None


def _numbered(found: Mapping[str, Any], prefix: str) -> list[Any]:
    """The list that stands flattened under a prefix, as in `llm.input_messages.0.message.role`."""
    tree: dict[str, Any] = {}
    for key in (key for key in found if key.startswith(f"{prefix}.")):
        *path, last = key[len(prefix) + 1 :].split(".", 12)
        node = tree
        for part in path:
            node = node[part] if isinstance(node.get(part), dict) else node.setdefault(part, {})
            node = node if isinstance(node, dict) else {}
        node[last] = found[key]
    listed = _listed(tree)
    return listed if isinstance(listed, list) else []


def _listed(node: Any) -> Any:
    if not isinstance(node, dict):
        return node
    if node and all(key.isdecimal() and len(key) < 9 for key in node):
        return [_listed(node[key]) for key in sorted(node, key=int)]
    return {key: _listed(value) for key, value in node.items()}


def _with_parts(message: Any) -> Any:
    """An attribute holds only text, so a list of parts or of calls comes as JSON."""
    if not isinstance(message, dict):
        return message
    parts = objects_in(message.get("content"))
    is_parts = parts and all({"type", "text", "toolUse", "toolResult"} & set(part) for part in parts)
    calls = objects_in(message.get("tool_calls"))
    return {**message, **({"content": parts} if is_parts else {}), **({"tool_calls": calls} if calls else {})}


def _error(error: object, attributes: Mapping[str, Any], events: Events) -> str | None:
    if error is None and "error.type" not in attributes:
        return None
    raised: Mapping[str, Any] = next((event for name, event in reversed(events) if name == "exception"), {})
    why = error or first_of(raised, "exception.message", "exception.type")
    text = as_text(why or attributes.get("error.type") or "")
    return None if any(name in f"{text[:200]} {raised.get('exception.type')}" for name in _NO_ERRORS) else text


def _ending_in(found: Mapping[str, Any], endings: tuple[str, ...]) -> object:
    """Frameworks put their own prefix before a name such as `user_id`. A tool's argument of that name is not it."""
    keys = (key for key in found if key.endswith(endings) and key.rpartition(".")[2] in endings)
    return next((found[key] for key in keys if not key.startswith(("tool", "input", "output", "http", "db."))), None)


def _tokens(found: Mapping[str, Any]) -> int | None:
    parts = (as_number(first_of(found, *keys)) or 0 for keys in (_READ, _WRITTEN))
    total = as_number(first_of(found, *_TOTALS)) or sum(parts)
    return int(total) if 0 < total < _MOST_TOKENS else None


def _scores(events: Events) -> Iterator[tuple[str, float | str]]:
    for name, event in events:
        if name == "gen_ai.evaluation.result":
            number = as_number(event.get("gen_ai.evaluation.score.value"))
            value = as_name(event.get("gen_ai.evaluation.score.label")) if number is None else number
            if value is not None:
                yield as_name(event.get("gen_ai.evaluation.name")) or "score", value
