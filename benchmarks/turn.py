"""What each start and each turn costs: `python -m benchmarks.turn --data FOLDER`.

A turn is `begin` on a real message, `finish`, and `feedback` with the message that follows. Each user has ten turns,
and what they teach stays in the store. Each message is embedded bare just before its turn, and the totals compared.
"""

import subprocess
import sys
import time
from collections.abc import Iterator
from itertools import pairwise
from pathlib import Path
from tempfile import TemporaryDirectory

from benchmarks.bare import BareEmbedder
from benchmarks.data import arguments, read_jsonl
from benchmarks.figures import Figure, print_table
from benchmarks.processes import EMBED_ONE, medians
from hardwon import Hardwon
from hardwon.embedding.downloads import FULL_PRECISION

_HARDWON = [sys.executable, "-m", "hardwon"]
_WARM_UP = 50


def start(folder: Path) -> Iterator[Figure]:
    db, tickets = ["--db", str(folder / "start.db")], Path(__file__).parents[1] / "examples" / "tickets.csv"
    subprocess.run([*_HARDWON, "replay", str(tickets), *db], check=True, capture_output=True)
    bare, asked = medians([(EMBED_ONE, b""), ([*_HARDWON, "ask", "I was charged twice", *db], b"")], 9)
    yield Figure(
        "`hardwon ask`, as a whole process", f"{asked:,.0f} ms: {asked / bare:.2f}× a process that embeds one text"
    )


def turns(folder: Path, data: Path) -> Iterator[Figure]:
    rows, embedder = read_jsonl(data / "turns" / "chat.jsonl"), BareEmbedder(FULL_PRECISION)
    embedding, turning = [], []
    with Hardwon(folder / "turns.db") as hw:
        for number, (row, following) in enumerate(pairwise(rows)):
            began = time.perf_counter()
            embedder.one(row["message"])
            embedded = time.perf_counter()
            episode = hw.agent().begin(row["message"], user=f"user {number // 10}", session="one")
            episode.finish(following["reply"])
            episode.feedback(following["message"])
            embedding.append(embedded - began)
            turning.append(time.perf_counter() - embedded)
    taken, bare = sum(turning[_WARM_UP:]), sum(embedding[_WARM_UP:])
    yield Figure(
        "a whole turn",
        f"{1_000 * taken / len(turning[_WARM_UP:]):.1f} ms: {taken / bare:.2f}× embedding its message at full "
        "precision",
    )


def main() -> None:
    data = arguments(__doc__).parse_args().data
    with TemporaryDirectory() as folder:
        print_table([*start(Path(folder)), *turns(Path(folder), data)])


if __name__ == "__main__":
    main()
