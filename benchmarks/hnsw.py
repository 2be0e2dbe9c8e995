"""One large scope on PostgreSQL: how much of the exact top 10 a search finds, and its time beside bare pgvector.

The exact ranking is the one made in a process, as on SQLite. The bare query asks an HNSW index with pgvector's defaults
for the keys of the ten nearest and nothing else, prepared, on an open connection. It uses the same graph of halfvecs as
the search, which saves building a second. The search was tuned on the queries of seed 7, which are left out here.
"""

import time
from collections import defaultdict
from collections.abc import Callable, Iterator
from pathlib import Path
from statistics import fmean, median
from typing import Any
from unittest.mock import patch

import numpy as np
import psycopg

from benchmarks.bare import BareEmbedder
from benchmarks.corpus import Corpus, Recited
from benchmarks.data import arguments
from benchmarks.figures import Figure, print_table
from hardwon import Hardwon, Hit
from hardwon.memories import large, search
from hardwon.memories.large import upkeep
from hardwon.store.queries.nearest.writing import vector_text
from hardwon.store.tables.rows import chunked
from tests import postgres

TOP = 10
_QUERIES = 200
_TUNING_SEED = 7
_ADDED_LATER = 1_000


def figures(data: Path, size: int = 100_000) -> Iterator[Figure]:
    corpus = Corpus(data)
    always = patch.object(upkeep, "LARGE", min(upkeep.LARGE, size // 2))
    with always, postgres.cluster(**postgres.QUICK, shared_buffers="1GB") as server:
        fill(server.url, corpus, size)
        yield from build(server.url)
        tuning = corpus.queries(_QUERIES, seed=_TUNING_SEED)
        yield from measure(server.url, [query for query in corpus.queries(_QUERIES) if query not in tuning])
        yield from grow(server.url, corpus)


def fill(url: str, corpus: Corpus, size: int) -> None:
    with Hardwon(url, embedder=(recited := Recited())) as hardwon:
        for items in chunked(corpus.items(size), 2_000):
            recited.tell(items)
            hardwon.agent().memories.add_many([{"text": it.text, "metadata": {"label": it.label}} for it in items])


def build(url: str) -> Iterator[Figure]:
    with Hardwon(url) as hardwon, psycopg.connect(url) as connection:
        start = time.perf_counter()
        count = large.catch_up(hardwon.agent().memories._env)
        rate = count / (time.perf_counter() - start)
        sizes = "SELECT sum(pg_table_size(oid)), sum(pg_indexes_size(oid)) FROM pg_class"
        ((tables, indexes),) = connection.execute(f"{sizes} WHERE relname ~ '^shelf_' AND relkind = 'r'")
    cost = (
        f"{rate:,.0f} memories a second; {tables / count:,.0f} bytes each in tables, {indexes / count:,.0f} in indexes"
    )
    yield Figure(f"PostgreSQL, {count:,} in one scope: building its index", cost)


def measure(url: str, queries: list[str]) -> Iterator[Figure]:
    embedder = BareEmbedder()
    with Hardwon(url) as hardwon, psycopg.connect(url, autocommit=True, prepare_threshold=0) as connection:
        memories = hardwon.agent().memories
        connection.execute("SET search_path = hardwon, public")
        ((name, size),) = connection.execute("SELECT name, size FROM shelves")
        vectors = dict(zip(queries, embedder.many(queries), strict=True))
        written = {query: vector_text(vector) for query, vector in vectors.items()}
        bare = f"SELECT slot FROM {name}_vectors ORDER BY vector <#> %s::halfvec LIMIT {TOP}"
        times = _timed(
            queries,
            search=lambda query: memories.search(query, limit=TOP),
            embedding=embedder.one,
            bare=lambda query: connection.execute(bare, [written[query]]).fetchall(),
        )
        found = [memories.search(query, limit=TOP) for query in queries]
        # The label of another query's best match: about 1 memory in 140, and seldom near this query.
        narrow = {query: {"label": hits[0].metadata["label"]} for query, hits in zip(queries[1:], found, strict=False)}
        filtered = _timed(list(narrow), search=lambda query: memories.search(query, limit=TOP, where=narrow[query]))
        found_narrow = [memories.search(query, limit=TOP, where=where) for query, where in narrow.items()]
        with patch.object(search, "ready_db_indexes", return_value={}):
            exact = [memories.search(query, limit=TOP) for query in queries]
            exact_narrow = [memories.search(query, limit=TOP, where=where) for query, where in narrow.items()]

        stored = connection.execute(f"SELECT id, slot, vector FROM memories JOIN {name}_facts USING (id)", binary=True)
        ids, slots, packed = map(list, zip(*stored, strict=True))
        cosines = np.stack(list(vectors.values())) @ np.frombuffer(b"".join(packed), "<f4").reshape(len(ids), -1).T
        nearest = np.argpartition(-cosines, TOP)[:, :TOP].tolist()
        by_graph = [{slot for (slot,) in connection.execute(bare, [written[query]])} for query in queries]

    what = f"PostgreSQL, {size:,} in one scope"
    share, narrow_share = _recall(found, exact), _recall(found_narrow, exact_narrow)
    yield Figure(f"{what}: share of the exact top {TOP}", f"{share:.1%}")
    measured = f"{narrow_share:.1%}, in {filtered['search']:.1f} ms"
    yield Figure(f"{what}: the same with a narrow filter", measured)
    graph, ours, theirs = (
        fmean(sum(keys[row] in got for row in rows) / TOP for got, rows in zip(results, nearest, strict=True))
        for keys, results in ((slots, by_graph), (ids, map(_ids, found)), (ids, map(_ids, exact)))
    )
    measured = f"the graph alone {graph:.1%}; the search, which also weighs words, {ours:.1%} (exact: {theirs:.1%})"
    yield Figure(f"{what}: share of the top {TOP} by cosine alone", measured)
    parts = ", ".join(f"{part} {milliseconds:.1f} ms" for part, milliseconds in times.items())
    ratio = times["search"] / (times["bare"] + times["embedding"])
    yield Figure(f"{what}: search time over bare pgvector and embedding", f"{ratio:.2f}× ({parts})")


def grow(url: str, corpus: Corpus) -> Iterator[Figure]:
    """Writers never touch the graph, so this is work for a thread or a worker, after them."""
    items = list(corpus.items(_ADDED_LATER, seed=1))
    with Hardwon(url, embedder=(recited := Recited())) as hardwon:
        recited.tell(items)
        hardwon.agent().memories.add_many([{"text": item.text} for item in items])
    with Hardwon(url) as hardwon:
        env = hardwon.agent().memories._env
        env.embed("Load the model before the clock starts.")
        start = time.perf_counter()
        rate = large.catch_up(env) / (time.perf_counter() - start)
    yield Figure("PostgreSQL: taking new memories into that index", f"{rate:,.0f} a second")


def _timed(queries: list[str], **calls: Callable[[str], Any]) -> dict[str, float]:
    """Median milliseconds. The calls take turns, each on a query of its own, so none warms a cache for the next."""
    seconds = defaultdict(list)
    for turn in range(2 * len(queries)):
        for offset, (name, call) in enumerate(calls.items()):
            query = queries[(turn + offset * len(queries) // len(calls)) % len(queries)]
            start = time.perf_counter()
            call(query)
            seconds[name].append(time.perf_counter() - start)
    return {name: 1_000 * median(taken[len(queries) :]) for name, taken in seconds.items()}


def _ids(hits: list[Hit]) -> set[str]:
    return {hit.id for hit in hits}


def _recall(found: list[list[Hit]], exact: list[list[Hit]]) -> float:
    return fmean(len(_ids(ours) & _ids(right)) / len(right) for ours, right in zip(found, exact, strict=True))


def main() -> None:
    parser = arguments(__doc__)
    parser.add_argument("--size", type=int, default=100_000, help="memories in the scope")
    given = parser.parse_args()
    print_table(figures(given.data, given.size))


if __name__ == "__main__":
    main()
