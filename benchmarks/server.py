"""What HTTP adds to a search, and a real `hardwon serve` under many clients, beside the embedder alone.

The store holds Banking77's training texts for one user, and requests carry its test texts. Under load, four requests in
five are searches and the fifth adds a memory, so each embeds one text. The embedder alone gets the same texts, one at a
time, from as many threads as suit it best. Memory and processor time are read from the server's metrics, on Linux.
"""

import asyncio
import json
import random
import re
import subprocess
import sys
import time
from collections import Counter
from collections.abc import AsyncIterator, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import asynccontextmanager, contextmanager
from dataclasses import dataclass, field
from itertools import count, cycle, islice
from pathlib import Path
from statistics import median, quantiles
from tempfile import TemporaryDirectory

from benchmarks.bare import BareEmbedder
from benchmarks.data import arguments, read_labelled
from benchmarks.speed import LIMIT, USER, fill, repeat_to
from hardwon import Hardwon
from hardwon.embedding.downloads import FULL_PRECISION

AGENT = "memories"
MEMORIES = f"/api/v1/memories{{}}?agent={AGENT}&user={USER}"
WRITE_EVERY = 5
WARM_UP = 20


@dataclass
class Client:
    """Just enough HTTP, since the load shares the machine with the server."""

    reader: asyncio.StreamReader
    writer: asyncio.StreamWriter
    key: str

    async def send(self, path: str, body: object = None) -> tuple[int, bytes]:
        method, content = ("GET", "") if body is None else ("POST", json.dumps(body))
        self.writer.write(
            f"{method} {path} HTTP/1.1\r\nHost: localhost\r\nAuthorization: Bearer {self.key}\r\n"
            f"Content-Type: application/json\r\nContent-Length: {len(content)}\r\n\r\n{content}".encode()
        )
        head = await self.reader.readuntil(b"\r\n\r\n")
        length = int(head.partition(b"content-length: ")[2].partition(b"\r")[0])
        return int(head[9:12]), await self.reader.readexactly(length)


@dataclass(frozen=True)
class Server:
    port: int
    key: str

    @asynccontextmanager
    async def client(self) -> AsyncIterator[Client]:
        reader, writer = await asyncio.open_connection("127.0.0.1", self.port)
        try:
            yield Client(reader, writer, self.key)
        finally:
            writer.close()

    async def metric(self, name: str) -> float:
        async with self.client() as client:
            text = (await client.send("/metrics"))[1].decode()
        return float(text.partition(f"\n{name} ")[2].partition("\n")[0] or "nan")


@dataclass
class Load:
    statuses: Counter[int] = field(default_factory=Counter)
    seconds: list[float] = field(default_factory=list)
    written: list[str] = field(default_factory=list)


@contextmanager
def serving(database: Path, key: str) -> Iterator[Server]:
    """It ends by being killed, so a write that it had only promised would be lost."""
    command = [str(Path(sys.executable).with_name("hardwon")), "serve", "--db", str(database), "--port", "0"]
    with (
        database.with_suffix(".log").open("w") as log,
        subprocess.Popen([*command, "--rate-limit", "1000000"], stderr=log) as process,
    ):
        try:
            while not (found := re.search(r"Listening on .*:(\d+)\n", said := Path(log.name).read_text())):
                if process.poll() is not None:
                    raise SystemExit(said)
                time.sleep(0.1)
            yield Server(int(found[1]), key)
        finally:
            process.kill()


async def compare_search(server: Server, hw: Hardwon, queries: Sequence[str]) -> None:
    local = hw.agent(AGENT).memories
    times: dict[str, list[float]] = {"in-process": [], "HTTP": [], "HTTP, Python client": []}
    with Hardwon(f"http://127.0.0.1:{server.port}", api_key=server.key) as remote:
        memories = remote.agent(AGENT).memories
        for warming in (local, memories):
            warming.search("warm", user=USER)
        async with server.client() as client:
            # The server keeps its last few vectors, so it is not asked the same twice in a row.
            for query, other in zip(queries, reversed(queries), strict=True):
                marks = [time.perf_counter()]
                hits = local.search(query, user=USER, limit=LIMIT)
                marks.append(time.perf_counter())
                sent = json.loads((await client.send(MEMORIES.format("/search"), {"query": query, "limit": LIMIT}))[1])
                marks.append(time.perf_counter())
                memories.search(other, user=USER, limit=LIMIT)
                marks.append(time.perf_counter())
                if [hit.id for hit in hits] != [hit["id"] for hit in sent]:
                    raise SystemExit("The server found other memories than the library.")
                for taken, start, end in zip(times.values(), marks, marks[1:], strict=False):
                    taken.append(1_000 * (end - start))
    floor = median(times["in-process"][WARM_UP:])
    for name, taken in times.items():
        middle = median(taken[WARM_UP:])
        print(f"search, {name:20} median {middle:6.2f} ms ({middle - floor:+.2f}), least {min(taken):6.2f} ms")


def embedder_rate(bare: BareEmbedder, texts: Sequence[str]) -> float:
    rates = []
    for threads in (1, 2, 4):
        with ThreadPoolExecutor(threads) as pool:
            start = time.perf_counter()
            rates.append(len(list(pool.map(bare.one, texts))) / (time.perf_counter() - start))
    return max(rates)


async def work(server: Server, texts: Iterator[tuple[int, str]], until: float, load: Load) -> None:
    async with server.client() as client:
        while (start := time.perf_counter()) < until:
            number, text = next(texts)
            if number % WRITE_EVERY:
                status, _ = await client.send(MEMORIES.format("/search"), {"query": text, "limit": LIMIT})
            else:
                status, answer = await client.send(MEMORIES.format(""), {"text": text, "metadata": {"n": number}})
                if status == 200:
                    load.written.append(json.loads(answer)["id"])
            load.statuses[status] += 1
            load.seconds.append(time.perf_counter() - start)


async def load_test(server: Server, texts: Sequence[str], *, clients: int, seconds: float, alone: float) -> Load:
    load, numbered, megabytes = Load(), zip(count(), cycle(texts)), []
    spent, start = await server.metric("process_cpu_seconds_total"), time.perf_counter()
    working = asyncio.gather(*(work(server, numbered, start + seconds, load) for _ in range(clients)))
    for _ in range(6):
        await asyncio.wait([working], timeout=seconds / 6)
        megabytes.append(await server.metric("process_resident_memory_bytes") / 2**20)
    await working
    rate = load.statuses[200] / (time.perf_counter() - start)
    spent = await server.metric("process_cpu_seconds_total") - spent
    cuts = quantiles(load.seconds, n=100)
    print(f"{clients} clients for {seconds:g} s: statuses {dict(load.statuses)}")
    print(f"{rate:.0f} requests a second, {rate / alone:.0%} of the embedder alone ({alone:.0f})")
    print(f"median {1_000 * cuts[49]:.0f} ms, 99th percentile {1_000 * cuts[98]:.0f} ms")
    print(f"processor time {1_000 * spent / len(load.seconds):.2f} ms a request")
    print("resident MB at each sixth:", " ".join(f"{it:.0f}" for it in megabytes))
    return load


def main() -> None:
    parser = arguments(__doc__)
    parser.add_argument("--size", type=int, default=10_000, help="memories")
    parser.add_argument("--queries", type=int, default=500)
    parser.add_argument("--clients", type=int, default=32)
    parser.add_argument("--seconds", type=float, default=60)
    options = parser.parse_args()
    train, test = (read_labelled(options.data / "banking77" / name) for name in ("train.csv", "test.csv"))
    # The file is in order of topic, and topics differ in length.
    texts = random.Random(0).sample([text for text, _ in test], len(test))
    queries, bare = list(islice(cycle(texts), WARM_UP + options.queries)), BareEmbedder()
    with TemporaryDirectory() as folder:
        fill(database := Path(folder, "server.db"), *repeat_to(options.size, train, bare), episodes=False)
        with Hardwon(database) as hw, serving(database, hw.keys.create("load", role="agent").secret or "") as server:
            asyncio.run(compare_search(server, hw, queries))
            alone = embedder_rate(bare, queries)
            print(
                f"the embedder alone in full precision: {embedder_rate(BareEmbedder(FULL_PRECISION), queries):.0f} a "
                "second"
            )
            load = asyncio.run(load_test(server, texts, clients=options.clients, seconds=options.seconds, alone=alone))
        with Hardwon(database) as hw:
            lost = set(load.written).difference(memory.id for memory in hw.agent(AGENT).memories.list(user=USER))
    print(f"{len(lost)} of {len(load.written):,} acknowledged writes were lost when the server was killed")
    if lost or set(load.statuses) != {200}:
        raise SystemExit(1)


if __name__ == "__main__":
    main()
