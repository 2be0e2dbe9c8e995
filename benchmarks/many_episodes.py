"""The time of `begin` with 100,000 judged episodes in one scope, and with 10,000 users who have a few each.

The episodes are written through the loop in batches, with the synthetic vectors of `benchmarks.corpus`. The last few
are begun and judged one by one, by a process that ends as if killed. Restarts are timed as whole processes. Linux only.
"""

import os
import random
import subprocess
import sys
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, closing
from dataclasses import replace
from pathlib import Path
from statistics import median
from tempfile import TemporaryDirectory

from benchmarks.bare import BareEmbedder
from benchmarks.corpus import Corpus, Item, Recited
from benchmarks.data import arguments
from benchmarks.figures import Figure, print_table
from benchmarks.many_users import settle
from hardwon import Agent, Hardwon, loop
from hardwon.briefing.assembly import Request
from hardwon.embedding.packing import pack
from hardwon.records.identity import new_id
from hardwon.store.tables import lessons
from hardwon.store.tables.rows import chunked
from tests import postgres

AGENT = "support"
_QUERIES = 100
_RESTARTS = 3
_EACH = 3
_PROCESS = """
import os, sys
from hardwon import Hardwon
agent = Hardwon(sys.argv[1]).agent(sys.argv[2])
for task, answer in zip(sys.argv[4::2], sys.argv[5::2]):
    agent.begin(task).outcome(expected=answer)
agent.begin(sys.argv[3])
# getrusage would count the memory of the parent too.
print(open("/proc/self/status").read().partition("VmHWM:")[2].split()[0], flush=True)
os._exit(0)
"""

Store = Path | str


def fill(store: Store, items: Sequence[Item], user_of: Callable[[int], str | None] = lambda row: None) -> None:
    with Hardwon(store, embedder=Recited()) as hw:
        env = hw.agent(AGENT)._env
        blank = loop.prepare(env, Request("A task"), vector=items[0].vector)
        for batch in chunked(enumerate(items), 2_000):
            openings = []
            for row, item in batch:
                # As long as a real episode's, since that decides how many pages a restart reads.
                similar = {new_id("epi"): random.random() for _ in range(4)}
                served = replace(blank.episode.served, examples=similar, precedents=dict(list(similar.items())[:3]))
                episode = replace(blank.episode, id=new_id("epi"), task=item.text, user=user_of(row), served=served)
                episode = loop.with_outcome(loop.with_reply(episode, item.label), expected=item.label)
                openings.append(replace(blank, episode=episode, vector=item.vector))
            loop.record_all(env, openings)


def run_process(store: Store, task: str, learning: Sequence[Item] = ()) -> tuple[float, int]:
    """The seconds that a fresh process takes, and its peak bytes. It ends without closing anything."""
    taught = [text for item in learning for text in (item.text, item.label)]
    start = time.perf_counter()
    ran = subprocess.run(
        [sys.executable, "-c", _PROCESS, os.fspath(store), AGENT, task, *taught], stdout=subprocess.PIPE, check=True
    )
    return time.perf_counter() - start, int(ran.stdout) * 1_024


def timed(call: Callable[..., object], *arguments: object, **options: object) -> float:
    start = time.perf_counter()
    call(*arguments, **options)
    return time.perf_counter() - start


def large_scope(corpus: Corpus, name: str, new_store: Callable[[], Store], size: int) -> Iterator[Figure]:
    what, store, empty = f"{name}, {size:,} episodes in one scope", new_store(), new_store()
    items, tasks = list(corpus.items(size)), iter(corpus.queries(4 * _QUERIES + 2 * _RESTARTS + 2))
    fill(store, items[:-40])
    peak = run_process(store, next(tasks), items[-40:])[1]
    run_process(empty, next(tasks))
    runs = [[run_process(it, next(tasks))[0] for it in (store, empty)] for _ in range(_RESTARTS)]
    full, bare = map(min, zip(*runs, strict=True))
    measured = f"{full / bare:.2f}× an empty store ({full:.2f} s)"
    yield Figure(f"first begin after a restart, {what}", measured)
    yield Figure(f"peak memory, {what}", f"{peak / 1e6:.0f} MB")

    embedder, times = BareEmbedder(), []
    with Hardwon(store) as hw:
        agent = hw.agent(AGENT)
        for _ in range(_QUERIES):
            first, second = agent.begin(next(tasks)), agent.begin(next(tasks))
            plain = timed(agent.begin, task := next(tasks)), timed(embedder.one, task)
            # The embedder is slower just after a wait for the disk, so there it is timed after one too.
            first.outcome(expected=random.choice(items).label)
            after = timed(agent.begin, task := next(tasks))
            second.outcome(expected=random.choice(items).label)
            times.append((*plain, after, timed(embedder.one, task)))
    medians = list(map(median, zip(*times, strict=True)))
    for call, (seconds, embedding) in (("begin", medians[:2]), ("begin after an outcome", medians[2:])):
        measured = f"{seconds / embedding:.2f}× the embedding ({1e3 * seconds:.1f} ms against {1e3 * embedding:.1f} ms)"
        yield Figure(f"{call}, {what}", measured)


def fill_users(store: Store, corpus: Corpus, users: int) -> None:
    """Each user gets a few episodes and memories, and a lesson."""
    items = list(corpus.items(2 * _EACH * users))
    fill(store, items[::2], lambda row: f"user {row % users}")
    with Hardwon(store, embedder=(recited := Recited())) as hw:
        agent = hw.agent(AGENT)
        for batch in chunked(enumerate(items[1::2]), 2_000):
            recited.tell([item for _, item in batch])
            agent.memories.add_many([{"text": item.text, "user": f"user {row % users}"} for row, item in batch])
    with Hardwon(store) as hw:
        hw.agent(AGENT).teach("Always answer in one short paragraph", user="user 0")
        (first,) = hw.agent(AGENT).lessons.list(user="user 0")
        env = hw.agent(AGENT)._env
        embedding = pack(env.encoder, env.embed(first.text))
        for numbers in chunked(range(1, users)):
            with env.database.write() as connection:
                for number in numbers:
                    lesson = replace(first, id=new_id("les"), user=f"user {number}")
                    lessons.insert(connection, env.scope(), lesson, embedding)
        settle(env.database)


def many_users(corpus: Corpus, name: str, new_store: Callable[[], Store], users: int) -> Iterator[Figure]:
    with ExitStack() as stack:
        agents: dict[int, Agent] = {}
        for count in (100, users):
            fill_users(store := new_store(), corpus, count)
            agents[count] = stack.enter_context(Hardwon(store)).agent(AGENT)
        chance = random.Random(0)
        times = [
            [timed(agent.begin, task, user=f"user {chance.randrange(count)}") for count, agent in agents.items()]
            for task in corpus.queries(4 * _QUERIES)
        ]
    # By then most of the 100 users are cached, and hardly any of the many.
    few, many = map(median, zip(*times[2 * _QUERIES :], strict=True))
    measured = f"{many / few:.2f}× that with 100 users ({1e3 * many:.1f} ms)"
    yield Figure(f"begin for one of {users:,} users, {name}", measured)


def figures(data: Path, *, size: int = 100_000, users: int = 10_000, postgresql: bool = True) -> Iterator[Figure]:
    corpus = Corpus(data)

    def measure(name: str, new_store: Callable[[], Store]) -> Iterator[Figure]:
        yield from large_scope(corpus, name, new_store, size)
        yield from many_users(corpus, name, new_store, users)

    with TemporaryDirectory() as folder:
        yield from measure("SQLite", lambda: Path(folder, f"{new_id('store')}.db"))
    if postgresql:
        with postgres.cluster() as server, closing(postgres.Databases(server.url)) as databases, ExitStack() as stack:
            yield from measure("PostgreSQL", lambda: stack.enter_context(databases.scratch()))


def main() -> None:
    parser = arguments(__doc__)
    parser.add_argument("--size", type=int, default=100_000, help="episodes in the one scope")
    parser.add_argument("--users", type=int, default=10_000)
    parser.add_argument("--sqlite-only", action="store_true")
    given = parser.parse_args()
    print_table(figures(given.data, size=given.size, users=given.users, postgresql=not given.sqlite_only))


if __name__ == "__main__":
    main()
