"""One way to hold a conversation through each maker's own client."""

import json
from dataclasses import dataclass, field

from tests.providers import Raw, _chat_completion, _openai_response


def _events(*events):
    return Raw("".join(f"data: {json.dumps(event)}\n\n" for event in events), "text/event-stream")


@dataclass
class Talk:
    client: object
    user: str | None = "una"
    stream: bool = False
    history: list = field(default_factory=list)

    def say(self, text):
        self.history.append({"role": "user", "content": text})
        return self.ask()

    def entry(self, entry):
        """For the provider's script."""
        return entry


class Completions(Talk):
    def entry(self, entry):
        whole = _chat_completion(entry, "m", "c1") | {"object": "chat.completion.chunk"}
        delta = whole["choices"][0].pop("message")
        delta |= {"tool_calls": [{"index": 0, **it} for it in delta["tool_calls"]]} if "tool_calls" in delta else {}
        whole["choices"][0]["delta"] = delta
        return _events(whole) if self.stream else entry

    def ask(self):
        asked = {
            "model": "m",
            "messages": [{"role": "system", "content": "Be kind."}, *self.history],
            "user": self.user,
        }
        if self.stream:
            with self.client.chat.completions.stream(**asked) as stream:
                self.last = stream.get_final_completion()
        else:
            self.last = self.client.chat.completions.create(**asked)
        self.history.append((message := self.last.choices[0].message).to_dict())
        return message.content

    def answer(self, result):
        self.history.append(
            {"role": "tool", "tool_call_id": self.history[-1]["tool_calls"][0]["id"], "content": result}
        )
        return self.ask()


class Responses(Talk):
    made = 0

    def entry(self, entry):
        self.made += 1
        whole = _openai_response(entry, "m", f"streamed_{self.made}")
        created = {"type": "response.created", "response": whole | {"output": [], "status": "in_progress"}}
        return _events(created, {"type": "response.completed", "response": whole}) if self.stream else entry

    def ask(self, **more):
        asked = {
            "model": "m",
            "instructions": "Be kind.",
            "input": self.history,
            "safety_identifier": self.user,
            **more,
        }
        if self.stream:
            with self.client.responses.stream(**asked) as stream:
                self.last = stream.get_final_response()
        else:
            self.last = self.client.responses.create(**asked)
        self.history = [*self.history, *(item.to_dict() for item in self.last.output)]
        return self.last.output_text

    def answer(self, result):
        self.history.append({"type": "function_call_output", "call_id": self.last.output[0].call_id, "output": result})
        return self.ask()


class Chained(Responses):
    """The provider keeps the history."""

    last = None

    def ask(self):
        text = super().ask(**{"previous_response_id": self.last.id} if self.last else {})
        self.history = []
        return text


class Messages(Talk):
    def ask(self, **more):
        asked = {"model": "m", "max_tokens": 99, "system": "Be kind.", "messages": self.history, **more}
        asked["metadata"] = {"user_id": self.user}
        if self.stream:
            with self.client.messages.stream(**asked) as stream:
                self.last = stream.get_final_message()
        else:
            self.last = self.client.messages.create(**asked)
        self.history.append({"role": "assistant", "content": self.last.content})
        return "".join(block.text for block in self.last.content if block.type == "text")

    def answer(self, result):
        block = {"type": "tool_result", "tool_use_id": self.last.content[0].id, "content": result}
        note = {"type": "text", "text": "<system-reminder>\nNever apologise.\n</system-reminder>"}
        self.history.append({"role": "user", "content": [block, note]})
        return self.ask()
