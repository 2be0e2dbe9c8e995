"""Search and begin with 100,000 memories in one scope on SQLite: their time, the memory held, and the first answer.

The store is filled through `add_many`, in sessions of 20 and with metadata, which is the slower case. Some memories are
then edited and deleted, and the process that did all this is killed. Times are medians, of contenders that take turns.
"""

import multiprocessing
import os
import signal
import subprocess
import sys
from collections.abc import Iterator
from functools import partial
from pathlib import Path
from statistics import median
from tempfile import TemporaryDirectory

from benchmarks.bare import BareEmbedder
from benchmarks.corpus import Corpus, Recited
from benchmarks.data import arguments
from benchmarks.figures import Figure, print_table
from benchmarks.speed import USER, Contenders, full, race
from hardwon import Hardwon
from hardwon.store.tables.rows import chunked

_RESTARTS = 3
# Linux's own count of the peak: `ru_maxrss` would include the parent's.
_FRESH_PROCESS = """
import sys
from hardwon import Hardwon
database, call, user, *queries = sys.argv[1:]
agent = Hardwon(database).agent()
for query in queries:
    for name in call.split():
        (agent.begin if name == "begin" else agent.memories.search)(query, user=user)
print(open("/proc/self/status").read().partition("VmHWM:")[2].split()[0])
"""


def fill(database: Path, data: Path, size: int) -> None:
    """Ends by killing its own process."""
    embedder = Recited()
    memories = Hardwon(database, embedder=embedder).agent().memories
    for batch in chunked(enumerate(Corpus(data).items(size)), 1_000):
        embedder.tell([item for _, item in batch])
        first, second, *_ = memories.add_many(
            {"text": item.text, "user": USER, "session": str(row // 20), "metadata": {"topic": item.label}}
            for row, item in batch
        )
        memories.update(first.id, user=USER, text=second.text, importance=0.7)
        memories.delete(second.id, user=USER)
        memories.add(first.text, user=USER)
    os.kill(os.getpid(), signal.SIGKILL)


def fresh_process(database: Path, calls: str, *queries: str) -> float:
    """The most megabytes that it held."""
    command = [sys.executable, "-c", _FRESH_PROCESS, str(database), calls, USER, *queries]
    return int(subprocess.run(command, check=True, capture_output=True).stdout) / 1_000


def measure(database: Path, corpus: Corpus, size: int) -> Iterator[Figure]:
    queries, where = corpus.queries(200), f"{size:,} memories in one scope, SQLite"
    Hardwon(empty := database.with_name("empty.db")).close()
    for call in ("search", "begin"):
        stores: Contenders = {path.name: partial(fresh_process, path, call) for path in (database, empty)}
        large, small = map(median, race(stores, queries[:_RESTARTS], warm_up=0).values())
        measured = f"{large / small:.2f}× an empty store's ({large / 1_000:.2f} s against {small / 1_000:.2f} s)"
        yield Figure(f"first {call} of a new process, {where}", measured)
    peak = fresh_process(database, "search begin", *queries[:50])
    yield Figure(f"peak memory, {where}", f"{peak:.0f} MB")
    with Hardwon(database) as hw:
        contenders: Contenders = {
            "embed": BareEmbedder().one,
            "search": full(partial(hw.agent().memories.search, user=USER)),
            "begin": partial(hw.agent().begin, user=USER),
        }
        times = {name: median(each) for name, each in race(contenders, queries).items()}
    embed = times.pop("embed")
    for call, time in times.items():
        measured = f"{time / embed:.2f}× the embedding ({time:.1f} ms against {embed:.1f} ms)"
        yield Figure(f"{call}, {where}", measured)


def figures(data: Path, *, size: int = 100_000) -> Iterator[Figure]:
    corpus = Corpus(data)
    with TemporaryDirectory() as folder:
        database = Path(folder, "large.db")
        filling = multiprocessing.get_context("spawn").Process(target=fill, args=(database, data, size))
        filling.start()
        filling.join()
        if filling.exitcode != -signal.SIGKILL:
            raise SystemExit("The store could not be filled.")
        yield from measure(database, corpus, size)


def main() -> None:
    parser = arguments(__doc__)
    parser.add_argument("--size", type=int, default=100_000)
    options = parser.parse_args()
    print_table(figures(options.data, size=options.size))


if __name__ == "__main__":
    main()
