"""OpenAI's chat completions. Only the first choice is read."""

from typing import Any

from hardwon.briefing.halves import SplitBriefing
from hardwon.integrations.wire.base import Api, Fields, Reply, appended, last_said
from hardwon.records.answers import CUT_SHORT


class Completions(Api):
    path = "chat/completions"

    def briefed(self, fields: Fields, halves: SplitBriefing) -> Fields:
        """Many chat templates allow one system message, and then only turn about. So each half joins a message."""
        messages = list(self.messages(fields))
        if halves.per_task and (at := last_said(messages)) is not None:
            messages[at] = {**messages[at], "content": appended(messages[at].get("content"), halves.per_task)}
        if halves.stable and messages[0].get("role") in ("system", "developer"):
            messages[0] = {**messages[0], "content": appended(messages[0].get("content"), halves.stable)}
        elif halves.stable:
            messages.insert(0, {"role": "system", "content": halves.stable})
        return {**fields, "messages": messages}

    def wants_prose(self, fields: Fields) -> bool:
        return fields.get("response_format") in (None, {"type": "text"}) and fields.get("n") in (None, 1)

    def read(self, reply: Reply, event: Any) -> None:
        match event:
            case {"usage": {"total_tokens": int(tokens)} as usage}:
                reply.tokens, reply.usage = tokens, dict(usage)
        match event:
            case {"choices": list(choices)}:
                for choice in (it for it in choices if isinstance(it, dict) and not it.get("index")):
                    _read_choice(reply, choice)
            case {"error": _}:
                reply.failed = True

    def put_text(self, answer: dict[str, Any], text: str) -> None:
        answer["choices"][0]["message"]["content"] = text


def _read_choice(reply: Reply, choice: dict[str, Any]) -> None:
    reply.complete |= bool(choice.get("finish_reason")) or ("message" in choice and "delta" not in choice)
    reply.cut_short |= choice.get("finish_reason") in CUT_SHORT
    if isinstance(message := choice.get("delta") or choice.get("message"), dict):
        reply.goes_on |= bool(message.get("tool_calls") or message.get("function_call"))
        reply.refused |= bool(message.get("refusal"))
        if isinstance(content := message.get("content") or message.get("refusal"), str) and content:
            reply.parts.append(content)
