"""PostgreSQL behind PgBouncer in transaction mode."""

from concurrent.futures import ThreadPoolExecutor

import psycopg
import pytest

from hardwon import Hardwon, StoreError
from tests import postgres
from tests.embedders import WordEmbedder
from tests.memories.db_indexes import assert_agree, catch_up, index_from
from tests.waiting import until


@pytest.fixture
def db(request, new_postgresql):
    if postgres.PGBOUNCER is None:
        pytest.skip("no pgbouncer: install it")
    with postgres.pooler(new_postgresql(bare=True)) as url:
        yield url


@pytest.mark.only_on("postgresql")
def test_all_works_behind_a_pooler_and_nothing_is_left_in_its_sessions(db, hire, monkeypatch):
    index_from(monkeypatch, 20)
    with Hardwon(db, embedder=WordEmbedder(), timeout=0.2) as hardwon:
        agent = hardwon.agent()
        with ThreadPoolExecutor(4) as threads:
            ids = set(threads.map(lambda n: hardwon.agent(f"a{n % 4}").memories.add(f"note {n}").id, range(4)))
        agent.memories.add_many([{"text": f"Room {n} has {n} chairs"} for n in range(30)])
        assert (len(ids), catch_up(agent.memories)) == (4, 30)
        for n in range(8):
            assert assert_agree(agent.memories, f"Room {n} has {n} chairs", limit=1)[0].text.startswith(f"Room {n} ")

        hire(embedder=WordEmbedder())
        job = agent.jobs.reflect()
        until(lambda: agent.jobs.get(job.id).status == "done")

        with Hardwon(db) as other, other.agent()._env.database.write(), pytest.raises(StoreError, match="locked for"):
            agent.memories.add("waits in vain")

    with psycopg.connect(db, autocommit=True, prepare_threshold=None) as neighbour:
        left = "SELECT current_setting('search_path'), (SELECT count(*) FROM pg_prepared_statements)"
        assert {neighbour.execute(left).fetchone() for _ in range(10)} == {('"$user", public', 0)}
        assert neighbour.execute(
            "SELECT count(*) FROM pg_locks WHERE locktype = 'advisory' AND database = (SELECT oid FROM pg_database "
            "WHERE datname = current_database())"
        ).fetchone() == (0,)
