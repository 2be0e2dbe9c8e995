"""A loopback server that speaks the formats of OpenAI, Anthropic and Gemini to their real clients.

with ProviderServer(["Hello", Status(429), call("add", a=1), Stall()]) as server:
    server.stand_in_for_hosted_providers(monkeypatch)    # then use a name from HOSTED
    LanguageModel("any-name", base_url=server.url)       # or use it as an OpenAI-compatible server
"""

import json
import threading
from dataclasses import dataclass
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

from hardwon.testing import Call

KEY = "loopback-secret-0123456789"
HOSTED = ("openai:gpt-4.1-mini", "openai-chat:gpt-4.1-mini", "anthropic:claude-haiku-4-5", "google:gemini-3.5-flash")
INPUT_TOKENS, OUTPUT_TOKENS = 11, 7


@dataclass(frozen=True)
class Status:
    code: int
    message: str = "Something went wrong"


@dataclass(frozen=True)
class Stall:
    """Say nothing until the server closes. With `drip`, send a space now and then, which resets a read timeout."""

    drip: bool = False


@dataclass(frozen=True)
class CutOff:
    text: str


@dataclass(frozen=True)
class Refusal:
    text: str = "I can't help with that."


@dataclass(frozen=True)
class Raw:
    body: str
    content_type: str = "application/json"


@dataclass(frozen=True)
class Received:
    path: str
    headers: dict
    body: dict


class ProviderServer(ThreadingHTTPServer):
    """Answers each request with the next entry of its script, and goes on repeating the last."""

    def __init__(self, script=("Hello",)):
        super().__init__(("127.0.0.1", 0), _Handler)
        self.script = list(script)
        self.requests = []
        self.closing = threading.Event()
        self.root = f"http://127.0.0.1:{self.server_port}"
        self.url = f"{self.root}/v1"

    def __enter__(self):
        threading.Thread(target=self.serve_forever, args=(0.005,), daemon=True).start()
        return self

    def __exit__(self, *_):
        self.closing.set()
        self.shutdown()
        self.server_close()

    def stand_in_for_hosted_providers(self, monkeypatch):
        monkeypatch.setenv("OPENAI_BASE_URL", self.url)
        monkeypatch.setenv("ANTHROPIC_BASE_URL", self.root)
        monkeypatch.setenv("GOOGLE_GEMINI_BASE_URL", self.root)
        for variable in ("OPENAI_API_KEY", "ANTHROPIC_API_KEY", "GOOGLE_API_KEY"):
            monkeypatch.setenv(variable, KEY)


class _Handler(BaseHTTPRequestHandler):
    def do_POST(self):
        body = json.loads(self.rfile.read(int(self.headers["content-length"])))
        script, requests = self.server.script, self.server.requests
        requests.append(Received(self.path, {name.lower(): value for name, value in self.headers.items()}, body))
        entry = script[min(len(requests), len(script)) - 1]
        if isinstance(entry, Stall):
            self._stall(entry.drip)
        elif isinstance(entry, Status):
            error = {"code": entry.code, "type": "api_error", "message": entry.message}
            self._send(entry.code, json.dumps({"type": "error", "error": error}))
        elif isinstance(entry, Raw):
            self._send(200, entry.body, entry.content_type)
        else:
            speak = next(speak for route, speak in _FORMATS.items() if route in self.path)
            reply = speak(entry, body.get("model"), f"id_{len(requests)}")
            if speak is _anthropic and body.get("stream"):
                self._send(200, _anthropic_events(reply), "text/event-stream")
            else:
                self._send(200, json.dumps(reply))

    def log_message(self, *_):
        pass

    def _send(self, code, text, content_type="application/json"):
        self.send_response(code)
        self.send_header("content-type", content_type)
        self.send_header("content-length", str(len(text.encode())))
        self.send_header("retry-after-ms", "1")
        self.end_headers()
        self.wfile.write(text.encode())

    def _stall(self, drip):
        if drip:
            self.send_response(200)
            self.end_headers()
        while not self.server.closing.wait(0.05):
            try:
                self.wfile.write(b" " if drip else b"")
            except OSError:
                return


def _text(entry):
    return getattr(entry, "text", entry)


def _chat_completion(entry, model, id):
    if isinstance(entry, Call):
        function = {"name": entry.name, "arguments": json.dumps(entry.args)}
        message = {"content": None, "tool_calls": [{"id": id, "type": "function", "function": function}]}
    else:
        message = {"content": None, "refusal": entry.text} if isinstance(entry, Refusal) else {"content": _text(entry)}
    reason = {Call: "tool_calls", CutOff: "length"}.get(type(entry), "stop")
    return {
        "id": id,
        "object": "chat.completion",
        "created": 1_780_000_000,
        "model": model,
        "choices": [{"index": 0, "finish_reason": reason, "message": {"role": "assistant", **message}}],
        "usage": {"prompt_tokens": INPUT_TOKENS, "completion_tokens": OUTPUT_TOKENS, "total_tokens": 18},
    }


def _openai_response(entry, model, id):
    if isinstance(entry, Call):
        item = {"type": "function_call", "call_id": id, "name": entry.name, "arguments": json.dumps(entry.args)}
    elif isinstance(entry, Refusal):
        item = {"type": "message", "role": "assistant", "content": [{"type": "refusal", "refusal": entry.text}]}
    else:
        part = {"type": "output_text", "text": _text(entry), "annotations": []}
        item = {"type": "message", "role": "assistant", "content": [part]}
    cut_off = isinstance(entry, CutOff)
    return {
        "id": id,
        "object": "response",
        "created_at": 1_780_000_000,
        "model": model,
        "status": "incomplete" if cut_off else "completed",
        "incomplete_details": {"reason": "max_output_tokens"} if cut_off else None,
        "output": [{"id": f"item_{id}", "status": "completed", **item}],
        "usage": {"input_tokens": INPUT_TOKENS, "output_tokens": OUTPUT_TOKENS, "total_tokens": 18},
    }


def _anthropic(entry, model, id):
    if isinstance(entry, Call):
        block = {"type": "tool_use", "id": id, "name": entry.name, "input": entry.args}
    else:
        block = {"type": "text", "text": _text(entry)}
    return {
        "id": id,
        "type": "message",
        "role": "assistant",
        "model": model,
        "content": [block],
        "stop_reason": {Call: "tool_use", CutOff: "max_tokens", Refusal: "refusal"}.get(type(entry), "end_turn"),
        "usage": {"input_tokens": INPUT_TOKENS, "output_tokens": OUTPUT_TOKENS},
    }


def _anthropic_events(message):
    """Its client streams whenever the token limit is high, even for a plain request."""
    (block,) = message["content"]
    if block["type"] == "text":
        empty, delta = {"text": ""}, {"type": "text_delta", "text": block["text"]}
    else:
        empty, delta = {"input": {}}, {"type": "input_json_delta", "partial_json": json.dumps(block["input"])}
    events = [
        {"type": "message_start", "message": message | {"content": [], "stop_reason": None}},
        {"type": "content_block_start", "index": 0, "content_block": block | empty},
        {"type": "content_block_delta", "index": 0, "delta": delta},
        {"type": "content_block_stop", "index": 0},
        {"type": "message_delta", "delta": {"stop_reason": message["stop_reason"]}, "usage": message["usage"]},
        {"type": "message_stop"},
    ]
    return "".join(f"event: {event['type']}\ndata: {json.dumps(event)}\n\n" for event in events)


def _gemini(entry, _model, id):
    part = (
        {"functionCall": {"name": entry.name, "args": entry.args}}
        if isinstance(entry, Call)
        else {"text": _text(entry)}
    )
    reason = {CutOff: "MAX_TOKENS", Refusal: "SAFETY"}.get(type(entry), "STOP")
    return {
        "responseId": id,
        "modelVersion": "gemini-3.5-flash",
        "candidates": [{"content": {"role": "model", "parts": [part]}, "finishReason": reason}],
        "usageMetadata": {"promptTokenCount": INPUT_TOKENS, "candidatesTokenCount": OUTPUT_TOKENS},
    }


_FORMATS = {
    "/chat/completions": _chat_completion,
    "/responses": _openai_response,
    "/messages": _anthropic,
    ":generateContent": _gemini,
}
