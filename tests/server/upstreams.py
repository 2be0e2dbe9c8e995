"""An OpenAI-compatible upstream on loopback, which answers from a script and keeps what it was sent."""

import json
import select
import threading
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

WAIT_FOR_HANG_UP, BREAK_OFF = object(), object()


@dataclass
class Answer:
    parts: list
    """Bytes to send, an Event to wait for, WAIT_FOR_HANG_UP or BREAK_OFF."""
    status: int = 200
    headers: dict = field(default_factory=lambda: {"content-type": "application/json"})


def completion(content, **more):
    choice = {"index": 0, "message": {"role": "assistant", "content": content, **more}, "finish_reason": "stop"}
    body = {"id": "c1", "choices": [choice], "usage": {"total_tokens": 7}, "vendor": {"odd": 1.50}}
    return Answer([json.dumps(body, indent=1, ensure_ascii=False).encode()])


def event(finish_reason=None, **delta):
    choice = {"index": 0, "delta": delta, "finish_reason": finish_reason}
    return f"data: {json.dumps({'id': 'c1', 'choices': [choice]}, ensure_ascii=False)}\n\n".encode()


END = event("stop") + b"data: [DONE]\n\n"


def stream(*parts):
    parts = [event(content=part) if isinstance(part, str) else part for part in parts]
    return Answer(parts, headers={"content-type": "text/event-stream"})


@dataclass
class Sent:
    path: str
    headers: dict
    body: bytes

    @property
    def json(self):
        return json.loads(self.body)

    @property
    def system(self):
        return "".join(message["content"] for message in self.json["messages"] if message["role"] == "system")

    @property
    def briefing(self):
        """Both halves."""
        return self.system + self.json["messages"][-1]["content"].partition("<briefing>")[2]


class _Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True

    def do_POST(self):
        body = self.rfile.read(int(self.headers.get("content-length", 0)))
        self.server.sent.append(Sent(self.path, {name.lower(): it for name, it in self.headers.items()}, body))
        answer = self.server.script.pop(0) if self.server.script else completion("Noted.")
        self.send_response(answer.status)
        for name, value in {**answer.headers, "transfer-encoding": "chunked"}.items():
            self.send_header(name, value)
        self.end_headers()
        for part in answer.parts:
            if isinstance(part, bytes):
                self.wfile.write(b"%x\r\n%s\r\n" % (len(part), part))
            elif isinstance(part, threading.Event):
                part.wait(30)
            else:
                if part is WAIT_FOR_HANG_UP and select.select([self.connection], [], [], 30)[0]:
                    self.server.hung_up.set()
                self.close_connection = True
                return
        self.wfile.write(b"0\r\n\r\n")

    do_GET = do_POST

    def handle(self):
        with suppress(ConnectionError):
            super().handle()

    def log_message(self, *arguments):
        pass


@contextmanager
def scripted_upstream():
    with ThreadingHTTPServer(("127.0.0.1", 0), _Handler) as server:
        server.script, server.sent, server.hung_up = [], [], threading.Event()
        server.url = f"http://127.0.0.1:{server.server_port}/v1"
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        try:
            yield server
        finally:
            server.shutdown()
