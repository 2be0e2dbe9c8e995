"""Anthropic's Messages API."""

from typing import Any

from hardwon.briefing.halves import SplitBriefing
from hardwon.integrations.wire.base import Api, Fields, Reply, appended, last_said
from hardwon.records import inputs

_MOST_BREAKPOINTS = 4
_COUNTED = ("input_tokens", "cache_creation_input_tokens", "cache_read_input_tokens", "output_tokens")


class Messages(Api):
    path = "messages"

    def user(self, fields: Fields) -> str | None:
        match fields:
            case {"metadata": {"user_id": user}}:
                return inputs.optional_name(user, "metadata.user_id")
        return None

    def briefed(self, fields: Fields, halves: SplitBriefing) -> Fields:
        """Each half is a block of its own, after the caller's, so their marks for the cache still hold."""
        briefed, messages = dict(fields), list(self.messages(fields))
        if halves.stable:
            briefed["system"] = appended(fields.get("system"), halves.stable)
        if halves.per_task and (at := last_said(messages)) is not None:
            content = messages[at].get("content")
            blocks = list(content) if isinstance(content, list) else [{"type": "text", "text": content}]
            # Automatic caching marks the last block, which is ours, and which the next turn will not have.
            if (mark := fields.get("cache_control")) and blocks and _breakpoints(fields) < _MOST_BREAKPOINTS:
                blocks[-1] = {"cache_control": mark, **blocks[-1]}
            messages[at] = {**messages[at], "content": appended(blocks, halves.per_task)}
            briefed["messages"] = messages
        return briefed

    def wants_prose(self, fields: Fields) -> bool:
        """A reply that the caller has begun is only part of a draft."""
        config = fields.get("output_config")
        is_structured = fields.get("output_format") or (isinstance(config, dict) and config.get("format"))
        return not is_structured and self.messages(fields)[-1].get("role") != "assistant"

    def read(self, reply: Reply, event: Any) -> None:
        match event:
            case {"type": "message_start", "message": dict(message)}:
                _count(reply, message.get("usage"))
            case {"type": "content_block_start", "content_block": dict(block)}:
                reply.items.append(block)
            case {"type": "content_block_delta", "delta": dict(delta)} if reply.items:
                _extend(reply, reply.items[-1], delta)
            case {"type": "message_delta", "delta": dict(delta)}:
                _end(reply, delta.get("stop_reason"), event.get("usage"))
            case {"type": "message_stop"}:
                reply.done = True
            case {"content": list(blocks)}:
                reply.items = [block for block in blocks if isinstance(block, dict)]
                _end(reply, event.get("stop_reason"), event.get("usage"))

    def put_text(self, answer: dict[str, Any], text: str) -> None:
        next(it for it in answer["content"] if isinstance(it, dict) and it.get("type") == "text")["text"] = text


def _breakpoints(value: Any) -> int:
    if isinstance(value, dict):
        return bool(value.get("cache_control")) + sum(map(_breakpoints, value.values()))
    return sum(map(_breakpoints, value)) if isinstance(value, list) else 0


def _extend(reply: Reply, block: dict[str, Any], delta: dict[str, Any]) -> None:
    match delta:
        case {"text": str(text)}:
            reply.parts.append(text)
            block["text"] = f"{block.get('text') or ''}{text}"
        case {"partial_json": str(piece)}:
            block["arguments"] = f"{block.get('arguments') or ''}{piece}"


def _end(reply: Reply, reason: object, usage: object) -> None:
    _count(reply, usage)
    reply.settle([{"role": "assistant", "content": reply.items}])
    reply.goes_on = reason == "pause_turn" or any(block.get("type") == "tool_use" for block in reply.items)
    # The next request repeats every call, the provider's own too.
    reply.steps = () if reply.goes_on else reply.steps
    reply.complete, reply.refused = True, reason == "refusal"
    reply.cut_short = reason in ("max_tokens", "model_context_window_exceeded")
    reply.can_be_mended = sum(block.get("type") == "text" for block in reply.items) == 1


def _count(reply: Reply, usage: object) -> None:
    """A stream gives running totals, and may leave out those that have not changed."""
    if isinstance(usage, dict):
        reply.usage |= {key: value for key, value in usage.items() if value is not None}
        reply.tokens = sum(count for key in _COUNTED if isinstance(count := reply.usage.get(key), int))
