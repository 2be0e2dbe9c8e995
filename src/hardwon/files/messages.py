"""Group OpenAI-style chat messages into turns: what the user said, the tools called, and the reply."""

import json
import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

from hardwon.files.text import quoted, require_storable
from hardwon.records.episodes import Step
from hardwon.records.errors import InputError

NO_TEXT = "(no text)"
"""Stands for a message that is only a picture or a file, so that its reply keeps a turn of its own."""
_ROLES = ("user", "assistant", "tool", "function", "system", "developer")
_TEXT_PARTS = ("text", "input_text", "output_text")
_FAILURE = re.compile(r'\s*(error\s*:|\{\s*"error"\s*:\s*(?:"[^"]|\{|true))', re.IGNORECASE)


@dataclass(frozen=True, slots=True)
class Turn:
    said: str
    """The user's own words, and nothing from the system, a tool or an attachment."""
    reply: str | None
    """None when the assistant wrote nothing back."""
    steps: tuple[Step, ...]


@dataclass(slots=True)
class _OpenTurn:
    said: list[str] = field(default_factory=list)
    replies: list[str] = field(default_factory=list)
    steps: list[Step] = field(default_factory=list)
    waiting: list[tuple[object, int]] = field(default_factory=list)
    """The id and position of each call with no result yet. Logs reuse ids."""

    def call(self, call_id: object, tool: object, arguments: object, where: str) -> None:
        if not isinstance(tool, str) or not tool.strip():
            raise InputError(f'{where} has a tool call with no name. Give it "function": {{"name": ...}}.')
        self.waiting.append((call_id, len(self.steps)))
        self.steps.append(Step(require_storable(tool, where), _arguments(arguments)))

    def answer(self, call_id: object, result: str, *, failed: bool = False) -> None:
        matches = [call for call in self.waiting if call_id is None or call[0] in (call_id, None)]
        if matches:
            self.waiting.remove(matches[0])
            position = matches[0][1]
            step = self.steps[position]
            failed = failed or _FAILURE.match(result) is not None
            self.steps[position] = replace(step, error=result) if failed else replace(step, result=result)

    def close(self, where: str) -> Turn:
        said, reply = (require_storable("\n\n".join(texts), where) for texts in (self.said, self.replies))
        return Turn(said, reply or None, tuple(self.steps))


def read_turns(messages: list[Any], where: str) -> tuple[Turn, ...]:
    """Messages in a row from one side count as one. A greeting before the user's first message is no turn."""
    turns = [_OpenTurn()]
    for number, message in enumerate(messages, 1):
        at = f"{where}, message {number}"
        role = _role(message, at)
        if role in ("system", "developer"):
            continue
        turn, content = turns[-1], message.get("content")
        text = _text(content, at)
        if role in ("tool", "function"):
            turn.answer(message.get("tool_call_id"), text or _as_json(content, at))
        elif role == "assistant":
            turn.replies += [text] if text else []
            _add_calls(turn, message, at)
        else:
            # Some providers send a tool's result as a part of a user message.
            results = _parts(content, "tool_result")
            for part in results:
                turn.answer(part.get("tool_use_id"), _text(part.get("content"), at), failed=bool(part.get("is_error")))
            if text or not results:
                _add_said(turns, text or NO_TEXT)
    return tuple(turn.close(f"{where}: a turn") for turn in turns if turn.said)


def read_user_messages(messages: Sequence[Any], where: str) -> Iterator[tuple[str, str | None]]:
    """Each of the user's messages by itself, with the assistant's last words before it."""
    reply = None
    for number, message in enumerate(messages, 1):
        at = f"{where}, message {number}"
        role, text = _role(message, at), _text(message.get("content"), at)
        if role == "user" and text:
            yield text, reply
        reply = text if role == "assistant" and text else reply


def _add_said(turns: list[_OpenTurn], text: str) -> None:
    last = turns[-1]
    if not last.said:
        last.replies.clear()
    elif last.replies or last.steps:
        turns.append(_OpenTurn())
    turns[-1].said.append(text)


def _role(message: object, where: str) -> str:
    role = message.get("role") if isinstance(message, dict) else None
    if not isinstance(role, str) or role.strip().lower() not in _ROLES:
        found = f"the role {quoted(role)}" if isinstance(role, str) else "no role"
        raise InputError(f'{where} has {found}. Give it a "role" of user, assistant, tool or system, and "content".')
    return role.strip().lower()


def _parts(content: object, *kinds: str) -> list[dict[str, Any]]:
    parts = content if isinstance(content, list) else [content]
    parts = [{"text": part} if isinstance(part, str) else part for part in parts]
    return [part for part in parts if isinstance(part, dict) and part.get("type", "text") in kinds]


def _text(content: object, where: str) -> str:
    if isinstance(content, int | float):
        return str(content)
    texts = (part.get("text") for part in _parts(content, *_TEXT_PARTS))
    return require_storable("\n".join(text for text in texts if isinstance(text, str)).strip().strip("\0"), where)


def _as_json(content: object, where: str) -> str:
    return require_storable(json.dumps(content, ensure_ascii=False), where) if isinstance(content, dict | list) else ""


def _add_calls(turn: _OpenTurn, message: dict[str, Any], where: str) -> None:
    calls = message.get("tool_calls") or message.get("function_call") or []
    for call in calls if isinstance(calls, list) else [calls]:
        call = call if isinstance(call, dict) else {}
        function = call["function"] if isinstance(call.get("function"), dict) else call
        turn.call(call.get("id"), function.get("name"), function.get("arguments", function.get("args")), where)
    for part in _parts(message.get("content"), "tool_use"):
        turn.call(part.get("id"), part.get("name"), part.get("input"), where)


def _arguments(arguments: object) -> dict[str, Any]:
    """Models do write arguments that are not JSON. Those are kept as they came."""
    try:
        parsed = json.loads(arguments) if isinstance(arguments, str) and arguments else arguments
    except (ValueError, RecursionError):
        parsed = arguments
    return parsed if isinstance(parsed, dict) else {"input": parsed} if parsed else {}
