"""The throughput of `add_many` beside the bare embedder's, on both databases.

The texts are Banking77's training texts. They are short, so the embedder is quick and our share is at its largest.
"""

import random
from collections.abc import Iterator, Sequence
from pathlib import Path
from statistics import median
from tempfile import TemporaryDirectory

from benchmarks.bare import BareEmbedder
from benchmarks.data import arguments, read_labelled
from benchmarks.figures import Figure, print_table
from benchmarks.speed import USER, Contenders, race
from hardwon import Hardwon
from hardwon.store.tables.rows import chunked
from tests import postgres

_BATCH = 1_000


def measure(name: str, database: str, rows: Sequence[tuple[str, str]]) -> Figure:
    bare = BareEmbedder()
    batches = {str(number): batch for number, batch in enumerate(chunked(rows, _BATCH))}
    with Hardwon(database) as hw:
        memories = hw.agent().memories
        memories.add("Load the model before the clock starts.", user=USER)
        together: Contenders = {
            "bare": lambda key: bare.many([text for text, _ in batches[key]]),
            "ours": lambda key: memories.add_many(
                {"text": text, "user": USER, "metadata": {"topic": label}} for text, label in batches[key]
            ),
        }
        theirs, ours = (1_000 * _BATCH / median(each) for each in race(together, list(batches), warm_up=0).values())
    return Figure(
        f"add_many, {_BATCH:,} at a time, {name}",
        f"{ours / theirs:.0%} of the embedder's throughput ({ours:,.0f} a second against {theirs:,.0f})",
    )


def figures(data: Path, *, batches: int = 9) -> Iterator[Figure]:
    distinct = list(dict(read_labelled(data / "banking77" / "train.csv")).items())
    rows = random.Random(0).sample(distinct, batches * _BATCH)
    with TemporaryDirectory() as folder:
        yield measure("SQLite", f"{folder}/adding.db", rows)
    with postgres.cluster() as server:
        yield measure("PostgreSQL", server.url, rows)


def main() -> None:
    parser = arguments(__doc__)
    parser.add_argument("--batches", type=int, default=9, choices=range(1, 10))
    options = parser.parse_args()
    print_table(figures(options.data, batches=options.batches))


if __name__ == "__main__":
    main()
