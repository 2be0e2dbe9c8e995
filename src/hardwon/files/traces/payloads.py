"""Find the messages in what a span was given, or gave: a request, a response, a graph's state or plain text."""

import re
from collections.abc import Mapping
from typing import Any

from hardwon.files.dialects import Message, Role, result_of, translated
from hardwon.files.traces.values import decoded

_HOLDERS = {
    "user": (
        "messages", "contents", "new_message", "user_input", "user_message", "user_msg", "user_prompt", "input",
        "question", "query", "query_str", "prompt", "task", "message", "text", "content", "request", "inputs", "kwargs",
        "args",
    ),
    "assistant": (
        "final_output", "final_answer", "answer", "output", "choices", "generations", "candidates", "messages",
        "message", "response", "reply", "result", "raw", "completion", "content", "text", "return_values", "outputs",
    ),
}  # fmt: skip
"""The keys under which they may stand, likeliest first."""
_ALTERNATIVES = ("choices", "generations", "candidates")
_NO_WORDS = re.compile(r"[A-Z]\w+\(\w+=|<[\w.]+ object |(?:null|None|undefined|__REDACTED__)\Z")
"""An object that was printed, or the mark of a value that is missing."""
_DEEPEST = 8


def messages_in(payload: Any, role: Role, depth: int = 0) -> list[Message]:
    """Plain text is taken as a message in this role."""
    value = decoded(payload)
    if isinstance(value, str):
        return [Message(role, value.strip())] if value.strip() and not _NO_WORDS.match(value) else []
    if depth > _DEEPEST:
        return []
    if isinstance(value, list):
        if (
            len(value) == 2
            and isinstance(value[0], str)
            and (pair := translated({"role": value[0], "content": value[1]}))
        ):
            return pair
        return _of_list(value, role, depth)
    if not isinstance(value, Mapping):
        return []
    if (found := translated(value)) is not None:
        return found
    for key in (key for key in _HOLDERS[role] if key in value):
        inner = value[key][:1] if key in _ALTERNATIVES and isinstance(value[key], list) else value[key]
        if found := messages_in(inner, role, depth + 1):
            return found
    if "parts" in value or "tool_calls" in value:
        return translated({**value, "role": role}) or []
    return messages_in(list(value.values()), role, depth + 1) if len(value) == 1 and role == "user" else []


def result_in(payload: Any) -> Message:
    """What a tool's span gave."""
    value = decoded(payload)
    if isinstance(value, Mapping) and list(value) in (["output"], ["result"]):
        value = decoded(*value.values())
    found = translated(value) or []
    return found[0] if len(found) == 1 and found[0].role == "tool" else result_of(value)


def _of_list(items: list[Any], role: Role, depth: int) -> list[Message]:
    if any(isinstance(it, Mapping) and it.get("type") in ("text", "input_text", "tool_use") for it in items):
        return translated({"role": role, "content": items}) or []
    # Several plain texts are arguments or documents, and only the first can be the message.
    texts = [at for at, item in enumerate(items) if isinstance(decoded(item), str)]
    unwanted = set(texts[1:] if role == "user" or len(texts) == 1 else texts)
    return [it for at, item in enumerate(items) if at not in unwanted for it in messages_in(item, role, depth + 1)]
