"""Time a replay of Banking77 against the time to embed its rows, and measure its peak memory.

The replay is the whole command in a process of its own, start-up included, on a new database.
"""

import json
import random
import resource
import subprocess
import sys
import time
from pathlib import Path
from tempfile import TemporaryDirectory

from benchmarks.bare import BareEmbedder
from benchmarks.data import arguments, read_labelled

_HARDWON = [sys.executable, "-c", "from hardwon.cli import main; main()"]


def time_to_embed(embedder: BareEmbedder, texts: list[str]) -> float:
    start = time.perf_counter()
    embedder.many(texts)
    return time.perf_counter() - start


def time_to_replay(file: Path, rows: int) -> tuple[float, float]:
    """The seconds taken, and the accuracy."""
    with TemporaryDirectory() as folder:
        options = ["--db", f"{folder}/replay.db", "--shuffle", "1", "--limit", str(rows), "--json"]
        start = time.perf_counter()
        ran = subprocess.run([*_HARDWON, "replay", str(file), *options], stdout=subprocess.PIPE, check=True)
        return time.perf_counter() - start, json.loads(ran.stdout)["accuracy"]


def main() -> None:
    parser = arguments(__doc__)
    parser.add_argument("--rows", type=int, help="replay only this many")
    parser.add_argument("--runs", type=int, default=2, help="how many of each, taking turns; the quickest counts")
    given = parser.parse_args()
    file = given.data / "banking77/train.csv"
    texts = [text for text, _ in read_labelled(file)]
    random.Random(1).shuffle(texts)
    texts = texts[: given.rows]
    embedder = BareEmbedder()
    runs = [(time_to_embed(embedder, texts), *time_to_replay(file, len(texts))) for _ in range(given.runs)]
    embedding, replaying = min(run[0] for run in runs), min(run[1] for run in runs)
    peak = resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss * (1 if sys.platform == "darwin" else 1_024)
    print(f"{len(texts):,} rows, {runs[0][2]:.1%} right before being learned")
    print(f"embed {embedding:.1f} s, replay {replaying:.1f} s: {replaying / embedding:.2f} times as long")
    print(f"peak memory {peak / 1e6:.0f} MB")


if __name__ == "__main__":
    main()
