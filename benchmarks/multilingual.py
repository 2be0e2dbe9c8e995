"""How often search puts the right German memory first, by embedder: `python -m benchmarks.multilingual`.

The 40 memories and questions of `german.tsv` are model-written. Nothing was tuned on them.
"""

from collections.abc import Iterator
from pathlib import Path

from benchmarks.figures import Figure, print_table
from hardwon import Hardwon


def figures() -> Iterator[Figure]:
    lines = Path(__file__).with_name("german.tsv").read_text(encoding="utf-8").splitlines()[1:]
    rows = [line.split("\t") for line in lines]
    for embedder in ("multilingual", "default", "none"):
        with Hardwon(":memory:", embedder=embedder) as hw:
            memories = hw.agent().memories
            memories.add_many({"text": memory} for memory, _ in rows)
            found = [[hit.text == memory for hit in memories.search(question, limit=3)] for memory, question in rows]
        yield Figure(
            f"{embedder}: first, and in the first three",
            f"{sum(any(it[:1]) for it in found)} and {sum(map(any, found))} of {len(rows)}",
        )


if __name__ == "__main__":
    print_table(figures())
