"""OpenAI's Responses API."""

from typing import Any

from hardwon.briefing.halves import SplitBriefing
from hardwon.files.dialects import translated
from hardwon.integrations.wire.base import Api, Fields, Reply, appended, last_said

_LEFT_TO_THE_CLIENT = (
    "function_call", "custom_tool_call", "computer_call", "local_shell_call", "shell_call", "apply_patch_call",
    "mcp_approval_request",
)  # fmt: skip
_LAST_EVENTS = ("response.completed", "response.incomplete", "response.failed")


class Responses(Api):
    path = "responses"
    history = "input"

    def messages(self, fields: Fields) -> list[Any]:
        """A stored prompt or conversation may stand in for the input."""
        if isinstance(said := fields.get("input"), str):
            return [{"role": "user", "content": said}]
        return [] if said in (None, []) else super().messages(fields)

    def continues(self, fields: Fields) -> str | None:
        match fields:
            case {"previous_response_id": str(id)} | {"conversation": str(id) | {"id": str(id)}}:
                return id
        return None

    def briefed(self, fields: Fields, halves: SplitBriefing) -> Fields:
        """The provider keeps no instructions from one response to the next, so they always hold today's rules."""
        stable, per_task = halves
        if fields.get("prompt") and not fields.get("instructions"):
            # Instructions would take the place of the stored prompt's own.
            stable, per_task = "", "\n".join(filter(None, halves))
        briefed, items = dict(fields), self.messages(fields)
        if stable:
            briefed["instructions"] = appended(fields.get("instructions"), stable)
        if per_task and (at := last_said(items)) is not None:
            briefed["input"] = [*items[: at + 1], {"role": "developer", "content": per_task}, *items[at + 1 :]]
        return briefed

    def wants_prose(self, fields: Fields) -> bool:
        """Every draft would stay in a stored conversation."""
        text = fields.get("text")
        format = text.get("format") if isinstance(text, dict) else None
        return format in (None, {"type": "text"}) and not (fields.get("conversation") or fields.get("background"))

    def read(self, reply: Reply, event: Any) -> None:
        match event:
            case {"type": "response.output_text.delta" | "response.refusal.delta", "delta": str(text)}:
                reply.parts.append(text)
            case {"type": "response.output_item.done", "item": dict(item)}:
                reply.items.append(item)
            case {"type": kind, "response": dict(response)} if kind in _LAST_EVENTS:
                reply.done = True
                _read_response(reply, {"status": kind.removeprefix("response."), **response})
            case {"output": list()}:
                _read_response(reply, event)

    def put_text(self, answer: dict[str, Any], text: str) -> None:
        _parts(answer["output"])[0]["text"] = text


def _read_response(reply: Reply, response: dict[str, Any]) -> None:
    output = response.get("output")
    items = [it for it in (output if isinstance(output, list) and output else reply.items) if isinstance(it, dict)]
    # A shell may also be the provider's own, and then its output follows at once.
    answered = [it.get("call_id") for it in items if str(it.get("type")).endswith("_output")]
    left = [it for it in items if it.get("type") in _LEFT_TO_THE_CLIENT and it.get("call_id", 0) not in answered]
    if items:
        reply.settle([it for it in items if it not in left])
    status, parts = response.get("status", "completed"), _parts(items)
    reply.id = response["id"] if isinstance(response.get("id"), str) else None
    reply.calls = tuple(call for item in left for message in translated(item) or () for call in message.calls)
    reply.goes_on = bool(left) or status in ("queued", "in_progress")
    reply.failed = status in ("failed", "cancelled")
    reply.complete, reply.cut_short = not reply.failed, status == "incomplete"
    reply.refused = any(part.get("type") == "refusal" for part in parts)
    # A citation points at a place in the text.
    reply.can_be_mended = len(parts) == 1 and not parts[0].get("annotations")
    match response:
        case {"usage": {"total_tokens": int(tokens)} as usage}:
            reply.tokens, reply.usage = tokens, dict(usage)


def _parts(items: list[Any]) -> list[dict[str, Any]]:
    contents = (it.get("content") for it in items if isinstance(it, dict) and it.get("type") == "message")
    return [part for content in contents if isinstance(content, list) for part in content if isinstance(part, dict)]
