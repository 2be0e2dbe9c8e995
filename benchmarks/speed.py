"""The time of search and begin, beside bare embedding, mem0 and Chroma; and of `hardwon --help`, beside `import mem0`.

Every contender holds Banking77's training texts for one user and embeds with the same model: the peers in full
precision, as Chroma comes, and on bare onnxruntime. They take turns over the test texts, so a busy machine slows them
alike. Our memories are in sessions of 20, which is the slower case. At larger sizes the texts repeat with a number
added, and share their vectors. Needs the `bench` dependency group.
"""

import random
import subprocess
import sys
import time
from collections.abc import Callable, Mapping, Sequence
from functools import partial
from pathlib import Path
from statistics import median, quantiles
from tempfile import TemporaryDirectory

import numpy as np
from numpy.typing import NDArray

from benchmarks import peers
from benchmarks.bare import BareEmbedder
from benchmarks.data import arguments, read_labelled
from hardwon import Hardwon
from hardwon.embedding.downloads import FULL_PRECISION
from hardwon.embedding.onnx import OnnxEmbedder

USER = "una"
LIMIT = 10
WARM_UP = 5
EMBED, SEARCH = "embed the query", "search"

Contenders = dict[str, Callable[[str], object]]


class Precomputed:
    """Stands in for the default embedder while the stores are filled. Queries are not among its texts."""

    def __init__(self, vectors: Mapping[str, NDArray[np.float32]], bare: BareEmbedder) -> None:
        self.name = OnnxEmbedder().name
        self._vectors = vectors
        self._bare = bare

    def with_queries_by(self, bare: BareEmbedder) -> "Precomputed":
        return Precomputed(self._vectors, bare)

    def one(self, text: str) -> NDArray[np.float32]:
        return self._vectors[text] if text in self._vectors else self._bare.one(text)

    def embed(self, texts: Sequence[str]) -> NDArray[np.float32]:
        return np.stack([self.one(text) for text in texts])


def repeat_to(size: int, rows: Sequence[tuple[str, str]], bare: BareEmbedder) -> tuple[dict[str, str], Precomputed]:
    """Exactly `size` distinct texts with their answers, and their vectors."""
    distinct = list({text.strip(): answer for text, answer in rows}.items())[:size]
    embedded = bare.many([text for text, _ in distinct])
    answers, vectors = {}, {}
    for position in range(size):
        lap, row = divmod(position, len(distinct))
        text = distinct[row][0] + (f" ({lap})" if lap else "")
        answers[text], vectors[text] = distinct[row][1], embedded[row]
    return answers, Precomputed(vectors, bare)


def fill(database: Path, answers: Mapping[str, str], embedder: Precomputed, *, episodes: bool) -> None:
    with Hardwon(database, embedder=embedder) as hw:
        memories = [
            {"text": text, "user": USER, "session": str(row // 20), "metadata": {"topic": answer}}
            for row, (text, answer) in enumerate(answers.items())
        ]
        for start in range(0, len(memories), 5_000):
            hw.agent("memories").memories.add_many(memories[start : start + 5_000])
        if episodes:
            for text, answer in answers.items():
                hw.agent("episodes").begin(text, user=USER).outcome(success=False, expected=answer)


def full(search: peers.Search) -> Callable[[str], None]:
    """A contender that returned too little would look fast."""

    def checked(query: str) -> None:
        if len(search(query)) != LIMIT:
            raise SystemExit(f"A search did not return {LIMIT} results. Is --size too small?")

    return checked


def race(contenders: Contenders, queries: Sequence[str], *, warm_up: int = WARM_UP) -> dict[str, list[float]]:
    """Milliseconds for each query. The order changes, since each contender spoils the cache for the next."""
    times: dict[str, list[float]] = {name: [] for name in contenders}
    shuffler = random.Random(0)
    turns = {name: shuffler.sample(queries, len(queries)) for name in contenders}
    for position in range(len(queries)):
        for name in shuffler.sample(list(contenders), len(contenders)):
            start = time.perf_counter()
            contenders[name](turns[name][position])
            times[name].append(1_000 * (time.perf_counter() - start))
    return {name: each[warm_up:] for name, each in times.items()}


def show(times: Mapping[str, Sequence[float]], *baselines: str) -> None:
    print(f"\n{'':<28}{'median ms':>10}{'95th':>10}" + "".join(f"{f'/ {name}':>20}" for name in baselines))
    for name, each in times.items():
        ratios = "".join(f"{median(each) / median(times[baseline]):>20.2f}" for baseline in baselines)
        print(f"{name:<28}{median(each):>10.1f}{quantiles(each, n=20, method='inclusive')[-1]:>10.1f}{ratios}")


def start_up() -> None:
    def run(command: Sequence[str], _: str) -> None:
        subprocess.run(command, check=True, capture_output=True)

    contenders: Contenders = {
        "hardwon --help": partial(run, [str(Path(sys.executable).with_name("hardwon")), "--help"]),
        "import mem0": partial(run, [sys.executable, "-c", "import mem0"]),
    }
    show(race(contenders, [""] * (WARM_UP + 5)), "import mem0")


def main() -> None:
    parser = arguments(__doc__)
    parser.add_argument("--size", type=int, default=10_000, help="memories, and episodes, in each store")
    parser.add_argument("--queries", type=int, default=100)
    parser.add_argument("--skip", nargs="+", default=[], choices=["episodes", "mem0", "chroma", "start-up"])
    options = parser.parse_args()
    train, test = (read_labelled(options.data / "banking77" / name) for name in ("train.csv", "test.csv"))
    random.Random(0).shuffle(train)
    bare = BareEmbedder()
    answers, embedder = repeat_to(options.size, train, bare)
    unseen = sorted({text.strip() for text, _ in test} - answers.keys())
    queries = random.Random(0).sample(unseen, options.queries + WARM_UP)

    with TemporaryDirectory() as temporary:
        folder = Path(temporary)
        peers.keep_local(folder)
        fill(folder / "speed.db", answers, embedder, episodes="episodes" not in options.skip)
        with Hardwon(folder / "speed.db") as hw:
            search = partial(hw.agent("memories").memories.search, user=USER, limit=LIMIT)
            contenders: Contenders = {
                EMBED: bare.one,
                SEARCH: full(search),
                "search, one topic of 77": partial(search, where={"topic": train[0][1]}),
                "begin, with memories": partial(hw.agent("memories").begin, user=USER),
            }
            if "episodes" not in options.skip:
                contenders["begin, with episodes"] = partial(hw.agent("episodes").begin, user=USER)
            theirs = embedder.with_queries_by(BareEmbedder(FULL_PRECISION))
            for name, build in (("mem0", peers.mem0_search), ("chroma", peers.chroma_search)):
                if name not in options.skip:
                    contenders[name] = full(build(folder, list(answers), theirs.one, user=USER, limit=LIMIT))
            print(f"{options.size:,} rows, {options.queries} queries")
            show(race(contenders, queries), EMBED, SEARCH)
        if "start-up" not in options.skip:
            start_up()


if __name__ == "__main__":
    main()
