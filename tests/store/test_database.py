import multiprocessing
import sqlite3
from concurrent.futures import ProcessPoolExecutor, ThreadPoolExecutor, wait
from contextlib import closing

import pytest

from hardwon import Hardwon, HardwonError, NotFoundError, StoreError
from hardwon.store.engine.database import Database
from hardwon.store.schema import VERSION_TABLE
from tests.embedders import WordEmbedder
from tests.store.workers import NOTES, search_while_others_write, write_memories


def run_sql(db, *statements):
    with closing(sqlite3.connect(db, isolation_level=None)) as connection:
        for statement in statements:
            connection.execute(statement)


@pytest.fixture
def hw(db):
    with Hardwon(db, embedder=WordEmbedder()) as hardwon:
        yield hardwon


def test_threads_that_add_the_same_memory_get_one_id(agent):
    with ThreadPoolExecutor(8) as pool:
        added = list(pool.map(lambda _: agent.memories.add("Takes oat milk in tea", user="tess"), range(8)))
        list(pool.map(lambda number: agent.memories.add(f"Text {number}", user="tess"), range(8)))

    assert len({memory.id for memory in added}) == sum(not memory.duplicate for memory in added) == 1
    assert len(agent.memories.search("tea", user="tess", limit=100)) == 9


def test_processes_create_fill_and_search_one_new_file_at_once(db):
    context = multiprocessing.get_context("spawn")
    start = context.Barrier(3, timeout=120)
    with ProcessPoolExecutor(2, context, start.wait) as pool:
        writers = [pool.submit(write_memories, db, number) for number in range(2)]
        start.wait()
        seen = search_while_others_write(db, 2 * NOTES)

        assert len({writer.result() for writer in writers}) == 1
        assert (seen, seen[-1]) == (sorted(seen), 2 * NOTES)


def test_a_write_that_times_out_raises_and_reads_go_on(db):
    with Hardwon(db, embedder=None, timeout=0.1) as hardwon, closing(Database(db)) as other:
        memories = hardwon.agent().memories
        memories.add("first note")

        with other.write():
            with pytest.raises(StoreError, match="Nothing was saved"):
                memories.add("second note")
            assert len(memories.search("note")) == 1
        assert not memories.add("second note").duplicate


def test_a_write_that_may_not_wait_gives_up_and_later_ones_wait_again(db):
    with closing(Database(db, timeout=3600)) as database, closing(Database(db)) as other, ThreadPoolExecutor() as pool:

        def write(**options):
            with database.write(**options):
                return "written"

        with other.write():
            with pytest.raises(StoreError, match="Another writer"):
                write(wait=False)
            waiting = pool.submit(write)
            assert wait([waiting], timeout=0.1).not_done
        assert waiting.result() == "written"


@pytest.mark.only_on("sqlite")
def test_a_refused_write_stores_nothing(db):
    with Hardwon(db, embedder=None) as hardwon:
        run_sql(
            db, "CREATE TRIGGER no BEFORE INSERT ON memories WHEN new.text = 'c' BEGIN SELECT RAISE(ABORT, 'full'); END"
        )

        with pytest.raises(StoreError, match="full"):
            hardwon.agent().memories.add_many([{"text": text} for text in "abcde"])
        assert list(hardwon.agent().memories.list()) == []


def make_newer(db):
    Hardwon(db).close()
    run_sql(db, f"UPDATE {VERSION_TABLE} SET version_num = '9999'")


@pytest.mark.parametrize(
    ("make", "message"),
    [
        (make_newer, "newer hardwon"),
        (lambda db: run_sql(db, "CREATE TABLE memories (text)"), "not a hardwon database"),
        (lambda db: db.write_text("task,answer\n" * 100), "not a database"),
        (lambda db: db.write_text("x"), "not a database"),
    ],
)
@pytest.mark.only_on("sqlite")
def test_a_newer_or_foreign_file_is_refused_untouched(db, make, message):
    make(db)
    before = db.read_bytes()

    with pytest.raises(StoreError, match=message):
        Hardwon(db)
    assert ([file.name for file in db.parent.iterdir()], db.read_bytes()) == ([db.name], before)


@pytest.mark.parametrize("location", ["", "missing/folder.db", ".", "mysql://me:secret@host/db"])
def test_a_place_that_cannot_hold_a_database_gets_a_clear_error(tmp_path, monkeypatch, location):
    monkeypatch.chdir(tmp_path)

    with pytest.raises(HardwonError) as raised:
        Hardwon(location)
    assert "secret" not in str(raised.value)


@pytest.mark.only_on("sqlite")
def test_a_closed_database_says_so(hw):
    hw.close()

    with pytest.raises(StoreError, match="closed"):
        hw.agents()


@pytest.mark.only_on("sqlite")
def test_evicted_indexes_are_built_again(db):
    with Hardwon(db, embedder=None, cache_megabytes=0) as hardwon:
        memories = hardwon.agent().memories
        memories.add_many([{"text": f"locker {number}", "user": str(number)} for number in range(20)])

        for number in [*range(20), *range(20)]:
            assert [hit.text for hit in memories.search("locker", user=str(number))] == [f"locker {number}"]
        assert len(hardwon._tenant._cache._entries) < 10


def test_a_version_beyond_32_bits_is_merely_unknown(agent):
    workflows = agent.workflows
    workflows.save("refunds", "1. Check")

    calls = {
        workflows.get: "version",
        workflows.approve: "version",
        workflows.diff: "against",
        workflows.rollback: "to",
    }
    for call, argument in calls.items():
        with pytest.raises(NotFoundError, match="no version 2147483648"):
            call("refunds", **{argument: 2**31})
