"""The time that the proxy adds to the first token, beside calling the same upstream directly.

The server is `hardwon serve` in a process of its own, with the default embedder. Its agent holds Banking77 training
texts as memories and as past tasks, and a few lessons. The upstream answers at once, which hides nothing. Each
conversation opens with a test text, and its second message is of one of the kinds below. Every request goes both ways,
in alternating order, and the figures are of the differences.
"""

import json
import random
import socket
import subprocess
import sys
import threading
import time
from collections import defaultdict
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from statistics import median, quantiles
from tempfile import TemporaryDirectory

import httpx2

from benchmarks.bare import BareEmbedder
from benchmarks.data import arguments, read_labelled
from hardwon import Hardwon

WARM_UP = 4
USERS = 5
REPLY = "I can help with that."
LESSONS = ("Quote amounts in euros", "Never promise a refund date", "Ask for the last four digits of a lost card")
CORRECTIONS = (
    "stop using bullet points",
    "Never use emoji.",
    "From now on, keep replies under 50 words",
    "Too formal. Please don't call me sir again.",
    "Always use British spelling",
    "I told you already, no headings. Just write plain paragraphs from now on.",
    "don't apologise so much",
)
PRAISE = ("Perfect, thanks!", "That's exactly what I needed", "great, thank you")


class _Upstream(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True

    def do_POST(self) -> None:
        self.rfile.read(int(self.headers["content-length"]))
        choices = ({"delta": {"content": REPLY}}, {"delta": {}, "finish_reason": "stop"})
        events = [*(json.dumps({"choices": [choice]}) for choice in choices), "[DONE]"]
        body = "".join(f"data: {event}\n\n" for event in events).encode()
        self.send_response(200)
        self.send_header("content-type", "text/event-stream")
        self.send_header("content-length", str(len(body)))
        self.end_headers()
        self.wfile.write(body)

    def log_message(self, format: str, *args: object) -> None:
        pass


def fill(db: Path, rows: Sequence[tuple[str, str]]) -> str:
    """Returns a key."""
    with Hardwon(db) as hardwon:
        agent = hardwon.agent()
        agent.memories.add_many({"text": text} for text, _ in rows)
        for text, answer in rows[: len(rows) // 10]:
            agent.begin(text, max_tokens=0).outcome(expected=answer)
        for lesson in LESSONS:
            agent.teach(lesson)
        return hardwon.keys.create("benchmark", role="agent").secret or ""


@contextmanager
def serving(db: Path, upstream: str) -> Iterator[str]:
    with socket.create_server(("127.0.0.1", 0)) as probe:
        port = probe.getsockname()[1]
    command = [sys.executable, "-m", "hardwon", "serve", "--db", str(db), "--port", str(port), "--upstream", upstream]
    with subprocess.Popen(command) as server:
        try:
            while server.poll() is None:
                with suppress(httpx2.ConnectError):
                    httpx2.get(f"http://127.0.0.1:{port}/health", timeout=60)
                    break
                time.sleep(0.2)
            yield f"http://127.0.0.1:{port}/v1"
        finally:
            server.terminate()


def first_token(client: httpx2.Client, texts: Sequence[str], user: str) -> float:
    """In milliseconds."""
    messages = [{"role": ("user", "assistant")[at % 2], "content": text} for at, text in enumerate(texts)]
    request = {"model": "any", "stream": True, "messages": messages, "user": user}
    started = time.perf_counter()
    with client.stream("POST", "/chat/completions", json=request) as response:
        arrivals = [time.perf_counter() for chunk in response.raise_for_status().iter_bytes() if chunk]
    return 1_000 * (arrivals[0] - started)


def embedding(bare: BareEmbedder, text: str) -> float:
    started = time.perf_counter()
    bare.one(text)
    return 1_000 * (time.perf_counter() - started)


def measure(direct: httpx2.Client, proxied: httpx2.Client, tasks: Sequence[str], rounds: int) -> dict[str, list[float]]:
    chance, added, bare = random.Random(0), defaultdict(list), BareEmbedder()
    for round in range(WARM_UP + rounds):
        follow_ups = {
            "a new question": chance.choice(tasks),
            "praise": chance.choice(PRAISE),
            "a correction": CORRECTIONS[round % len(CORRECTIONS)],
            "600 characters": " ".join(chance.sample(tasks, 30))[:600],
        }
        for kind, message in follow_ups.items():
            task, user = chance.choice(tasks), f"user {round % USERS}"
            for name, texts in (("first message", [task]), (kind, [task, REPLY, message])):
                taken = {client: first_token(client, texts, user) for client in (direct, proxied)[:: (-1) ** round]}
                if round >= WARM_UP:
                    added[name].append(taken[proxied] - taken[direct])
                    added["(embedding 600 characters)"] += [embedding(bare, message)] if len(texts[-1]) == 600 else []
                    added["(the direct call itself)"].append(taken[direct])
    return added


def main() -> None:
    parser = arguments(__doc__)
    parser.add_argument("--memories", type=int, default=10_000, help="a tenth as many past tasks are stored too")
    parser.add_argument("--rounds", type=int, default=70)
    options = parser.parse_args()
    rows = read_labelled(options.data / "banking77" / "train.csv")
    tasks = [text for text, _ in read_labelled(options.data / "banking77" / "test.csv")]
    random.Random(0).shuffle(rows)

    with TemporaryDirectory() as folder, ThreadingHTTPServer(("127.0.0.1", 0), _Upstream) as upstream:
        threading.Thread(target=upstream.serve_forever, daemon=True).start()
        db, url = Path(folder, "proxy.db"), f"http://127.0.0.1:{upstream.server_port}/v1"
        key = fill(db, rows[: options.memories])
        with (
            serving(db, url) as proxy,
            httpx2.Client(base_url=url) as direct,
            httpx2.Client(base_url=proxy, headers={"authorization": f"Bearer {key}"}, timeout=60) as proxied,
        ):
            added = measure(direct, proxied, tasks, options.rounds)
        upstream.shutdown()
        with Hardwon(db) as hardwon:
            learned = [it for it in hardwon.agent().lessons.list(all_users=True) if it.origin == "user"]

    print(f"{'ms added to the first token':28} {'least':>7} {'median':>7} {'p95':>7} {'n':>5}")
    for name, times in sorted(added.items()):
        print(f"{name:28} {min(times):7.1f} {median(times):7.1f} {quantiles(times, n=20)[-1]:7.1f} {len(times):5}")
    print(f"{len(learned)} lessons were learned from {USERS} users.")


if __name__ == "__main__":
    main()
