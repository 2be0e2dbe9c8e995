"""Search among 1,000,000 memories of 10,000 users, beside 10,000 memories of 100 users, on both databases.

Each search is for a user drawn at random. So in the small store the user's index is in the cache, and in the large one
it nearly always has to be loaded. The first 100 users' memories are added with the users mixed, as they would be over
time. The other users are copies of them, made in SQL: nothing that a search loads is shared between users.
Both stores first answer 300 searches, since a new PostgreSQL connection pays once for each shared buffer it touches.
"""

import random
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from pathlib import Path
from statistics import median
from tempfile import TemporaryDirectory

from sqlalchemy import Text, cast, select

from benchmarks.corpus import Corpus, Recited
from benchmarks.data import arguments
from benchmarks.figures import Figure, print_table
from benchmarks.speed import Contenders, full, race
from hardwon import Hardwon
from hardwon.store.engine.database import Database
from hardwon.store.schema.core import memories
from hardwon.store.schema.indexes import search_rows
from tests import postgres

_MEMORIES_EACH = 100
_FEW_USERS = 100
_QUERIES = 400
_WARM_UP = 300


def name_of(user: int) -> str:
    copy, original = divmod(user, _FEW_USERS)
    return f"user{original}" if copy == 0 else f"x{copy:04}user{original}"


def fill(location: str, corpus: Corpus, users: int) -> None:
    embedder = Recited()
    embedder.tell(items := list(corpus.items(_FEW_USERS * _MEMORIES_EACH)))
    with Hardwon(location, embedder=embedder) as hw:
        hw.agent().memories.add_many(
            {"text": item.text, "user": name_of(row % _FEW_USERS), "metadata": {"topic": item.label}}
            for row, item in enumerate(items)
        )
    with closing(Database(location)) as database:
        for copy in range(1, users // _FEW_USERS):
            with database.write(durable=False) as connection:
                for table in (memories, search_rows):
                    renamed = ("user", "id", "fingerprint")
                    columns = [f"x{copy:04}" + cast(it, Text) if it.name in renamed else it for it in table.c]
                    here = table.c.tenant == "default", table.c.agent == "default"
                    originals = select(*columns).where(*here, table.c.user < "x", table.c.id < "x").order_by(table.c.id)
                    connection.execute(table.insert().from_select(table.c.keys(), originals))
        settle(database)


def settle(database: Database) -> None:
    """Do what autovacuum would have, in a store that took longer to fill."""
    if database.is_postgresql:
        with database.read() as connection:
            connection.exec_driver_sql("VACUUM ANALYZE")


def as_any_user(hw: Hardwon, users: int) -> Callable[[str], None]:
    chance, search = random.Random(0), hw.agent().memories.search
    return full(lambda query: search(query, user=name_of(chance.randrange(users))))


def measure(name: str, small: str, large: str, corpus: Corpus, users: int) -> Figure:
    with Hardwon(small) as few, Hardwon(large) as many:
        for user in range(_FEW_USERS):
            few.agent().memories.search("warm", user=name_of(user))
        contenders: Contenders = {"few": as_any_user(few, _FEW_USERS), "many": as_any_user(many, users)}
        before, after = map(median, race(contenders, corpus.queries(_WARM_UP + _QUERIES), warm_up=_WARM_UP).values())
    return Figure(
        f"search, {users * _MEMORIES_EACH:,} memories of {users:,} users, {name}",
        f"{after / before:.2f}× its time with {_FEW_USERS} users ({after:.1f} ms against {before:.1f} ms)",
    )


def figures(data: Path, *, users: int = 10_000) -> Iterator[Figure]:
    corpus = Corpus(data)
    with (
        TemporaryDirectory() as folder,
        postgres.cluster(**postgres.QUICK, max_wal_size="4GB") as server,
        closing(postgres.Databases(server.url)) as databases,
        databases.scratch() as small,
        databases.scratch() as large,
    ):
        stores = {"SQLite": (f"{folder}/small.db", f"{folder}/large.db"), "PostgreSQL": (small, large)}
        with ThreadPoolExecutor(2) as pool:
            sized = [pair for both in stores.values() for pair in zip(both, (_FEW_USERS, users), strict=True)]
            for filling in [pool.submit(fill, database, corpus, count) for database, count in sized]:
                filling.result()
        for name, both in stores.items():
            yield measure(name, *both, corpus, users)


def main() -> None:
    parser = arguments(__doc__)
    parser.add_argument("--users", type=int, default=10_000, help="in the large store")
    options = parser.parse_args()
    print_table(figures(options.data, users=options.users))


if __name__ == "__main__":
    main()
