"""What one memory, episode, embedding and write cost.

Texts are two sentences long. Sizes are the growth of the whole database, with every index. PostgreSQL runs with its
default settings, so each commit waits for the disk. Memories come with their vectors ready made.
"""

import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import closing
from itertools import islice
from pathlib import Path
from tempfile import TemporaryDirectory

from benchmarks.corpus import Corpus, Item, Recited
from benchmarks.data import arguments
from benchmarks.figures import Figure, print_table
from hardwon import Agent, Hardwon
from hardwon.embedding.embedder import Encoder
from hardwon.embedding.onnx import OnnxEmbedder
from hardwon.memories import large
from hardwon.memories.large.upkeep import LARGE
from tests import postgres

_PER_USER = 100
_REPLY = "Thank you for telling us. I have looked at your account, and this is what you can do next. " * 4


def figures(data: Path, *, memories: int = LARGE, episodes: int = 1_000, writes: int = 1_000) -> Iterator[Figure]:
    items = Corpus(data).items(2 * memories + episodes + writes)
    spread, together, tasks, singles = (list(islice(items, count)) for count in (memories, memories, episodes, writes))
    yield Figure("CPU to embed a text, in batches", f"{_embedding_ms(singles):.1f} ms")
    with TemporaryDirectory() as folder, postgres.cluster() as server, closing(postgres.Databases(server.url)) as made:
        file = Path(folder, "costs.db")
        with made.scratch() as url:
            for name, location in (("SQLite", file), ("PostgreSQL", url)):
                with Hardwon(location, embedder=(recited := Recited())) as hardwon:
                    recited.tell([*spread, *together, *singles])
                    yield from _stored(name, hardwon, spread, singles)
                    yield _episodes(name, location, tasks)
                    if location == url:
                        yield _indexed(hardwon, url, together)
        with made.scratch(bare=True) as url:
            yield _copied("SQLite to PostgreSQL", file, url)
            yield _copied("PostgreSQL to SQLite", url, Path(folder, "back.db"))


def _embedding_ms(items: Sequence[Item]) -> float:
    encoder = Encoder(OnnxEmbedder())
    encoder.encode(["ready"])
    started = time.process_time()
    encoder.encode_passages([item.text for item in items])
    return 1_000 * (time.process_time() - started) / len(items)


def _stored(name: str, hardwon: Hardwon, spread: Sequence[Item], singles: Sequence[Item]) -> Iterator[Figure]:
    agent = hardwon.agent()
    owned = [{"text": item.text, "user": f"user-{number // _PER_USER}"} for number, item in enumerate(spread)]
    grown = _growth(hardwon, lambda: agent.memories.add_many(owned))
    yield Figure(f"a memory, {name}", f"{grown / len(spread):,.0f} bytes")
    started = time.perf_counter()
    for number, item in enumerate(singles):
        agent.memories.add(item.text, user=f"user-{number}")
    yield _rate(f"single writes to one agent, {name}", len(singles), started)


def _episodes(name: str, location: Path | str, tasks: Sequence[Item]) -> Figure:
    with Hardwon(location) as hardwon:
        grown = _growth(hardwon, lambda: _serve(hardwon.agent(), tasks))
    return Figure(f"an episode with a reply and an outcome, {name}", f"{grown / len(tasks):,.0f} bytes")


def _serve(agent: Agent, tasks: Sequence[Item]) -> None:
    for number, item in enumerate(tasks):
        episode = agent.begin(item.text, user=f"user-{number // 10}")
        episode.finish(_REPLY)
        episode.outcome(success=True)


def _indexed(filling: Hardwon, url: str, items: Sequence[Item]) -> Figure:
    filling.agent("large").memories.add_many({"text": item.text} for item in items)
    with Hardwon(url) as hardwon:
        grown = _growth(hardwon, lambda: large.catch_up(hardwon.agent("large")._env))
    return Figure("more for a memory in a large scope, PostgreSQL", f"{grown / len(items):,.0f} bytes")


def _copied(way: str, source: Path | str, target: Path | str) -> Figure:
    with Hardwon(source, embedder=None) as hardwon:
        started = time.perf_counter()
        return _rate(f"records moved and verified, {way}", sum(hardwon.move(target).values()), started)


def _growth(hardwon: Hardwon, fill: Callable[[], object]) -> int:
    before = _size(hardwon)
    fill()
    return _size(hardwon) - before


def _size(hardwon: Hardwon) -> int:
    query = "SELECT page_count * page_size FROM pragma_page_count, pragma_page_size"
    if hardwon._database.is_postgresql:
        query = "SELECT pg_database_size(current_database())"
    with hardwon._database.read() as connection:
        return int(connection.exec_driver_sql(query).scalar_one())


def _rate(what: str, count: int, started: float) -> Figure:
    return Figure(what, f"{count / (time.perf_counter() - started):,.0f} a second")


def main() -> None:
    parser = arguments(__doc__)
    parser.add_argument("--episodes", type=int, default=1_000)
    parser.add_argument("--writes", type=int, default=1_000)
    given = parser.parse_args()
    print_table(figures(given.data, episodes=given.episodes, writes=given.writes))


if __name__ == "__main__":
    main()
