"""Database indexes follow writes, erasure, imports and re-embedding, and hold nobody up."""

import gc
import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from unittest.mock import patch

import psycopg
import pytest

from hardwon import Hardwon
from hardwon.memories import large
from hardwon.memories.large import upkeep
from hardwon.records.errors import StoreError
from hardwon.search.shortlist import Shortlister
from hardwon.store.queries.nearest import db_indexes, reading
from tests.embedders import WordEmbedder
from tests.memories.db_indexes import assert_agree, catch_up, db_index_tables, held, index_from
from tests.memories.test_pgvector import notes
from tests.waiting import until

pytestmark = pytest.mark.only_on("postgresql")


@pytest.fixture
def hw(db, monkeypatch):
    index_from(monkeypatch, 50)
    with Hardwon(db, embedder=WordEmbedder(size=48), timeout=2) as hardwon:
        hardwon.agent().memories.add_many(notes(120, user="una") + notes(5, user="ivo"))
        yield hardwon


@pytest.fixture
def memories(hw):
    return hw.agent().memories


def backlog(hw):
    with hw._database.read() as connection:
        return [(it.scope.user, it.memories, it.behind, it.ready) for it in large.backlog(connection)]


def join_upkeep():
    for thread in threading.enumerate():
        if thread.name == "hardwon-index":
            thread.join()


@contextmanager
def build_held_up(db):
    """Gives a test of whether an index is being built. An open snapshot keeps that from finishing."""
    progress = "SELECT FROM pg_stat_progress_create_index WHERE datname = current_database()"
    with psycopg.connect(db) as old, psycopg.connect(db, autocommit=True) as watcher:
        old.execute("SET TRANSACTION ISOLATION LEVEL REPEATABLE READ; SELECT 1")
        yield lambda: watcher.execute(progress).rowcount > 0


def test_a_write_on_one_server_shows_at_once_on_another(db, hw, memories):
    assert backlog(hw) == [("una", 120, 120, False)]
    catch_up(memories)
    best = memories.search("kora mili", user="una", limit=60)
    with Hardwon(db, embedder=WordEmbedder(size=48)) as other:
        theirs = other.agent().memories
        theirs.delete_all(user="una", where={"n": {"in": [hit.metadata["n"] for hit in best[:55]]}})
        edited = theirs.update(best[55].id, user="una", text="quince jam")
        added = theirs.add("quince tart", user="una")

    assert {hit.id for hit in memories.search("quince", user="una", limit=2)} == {edited.id, added.id}
    found = memories.search("kora mili", user="una")
    assert len(found) == 10
    assert {hit.id for hit in found}.isdisjoint(hit.id for hit in best[:55])
    assert (held(memories), backlog(hw)) == (2, [("una", 66, 2, True)])

    assert (catch_up(memories), catch_up(memories)) == (57, 0)
    memories.search("quince", user="una")
    assert (held(memories), backlog(hw)) == (0, [("una", 66, 0, True)])
    assert_agree(memories, "kora mili quince", user="una")


def test_finalists_that_are_deleted_during_a_search_are_replaced(memories, monkeypatch):
    def delete_first(connection, db_index, ids, search_rows=reading.search_rows):
        monkeypatch.setattr(reading, "search_rows", search_rows)
        for id in ids:
            memories.delete(id, user="una")
        return search_rows(connection, db_index, ids)

    catch_up(memories)
    monkeypatch.setattr(reading, "search_rows", delete_first)

    assert len(memories.search("kora", user="una")) == 10
    assert held(memories) == 0


def test_a_memory_that_is_edited_during_a_search_is_still_found(memories, monkeypatch):
    def edit_first(*arguments, shortlist=Shortlister.shortlist):
        memories.update(only.id, user="una", importance=0.9)
        return shortlist(*arguments)

    catch_up(memories)
    (only,) = memories.search("kora", user="una", where={"n": 7})
    memories.add("Another user's write leaves the index behind.", user="ivo")
    monkeypatch.setattr(Shortlister, "shortlist", edit_first)

    assert [(hit.id, hit.importance) for hit in memories.search("kora", user="una", where={"n": 7})] == [(only.id, 0.9)]


def test_a_database_index_of_words_alone_is_kept_up_by_a_process_with_an_embedder(db, memories):
    with Hardwon(db, embedder=None) as words_only:
        catch_up(words_only.agent().memories)
    catch_up(memories)
    memories.delete_all(user="una", where={"n": {"gte": 100}})
    catch_up(memories)

    rows = sorted(
        (name.rpartition("_")[2], count) for name, count in db_index_tables(db).items() if "words" not in name
    )
    assert rows == [("facts", 100), ("facts", 100), ("vectors", 0), ("vectors", 100)]


def test_erasure_drops_the_users_database_index_at_once_for_every_server_and_rebuilds_no_other(db, hw, memories):
    catch_up(memories)
    before = db_index_tables(db)
    with Hardwon(db, embedder=None) as other:
        other.erase(user="ivo")
        assert (catch_up(memories), db_index_tables(db)) == (0, before)
        # Nothing but the database index then knows of the user.
        assert len(memories.search("kora", user="una")) == 10
        other.agent().memories.delete_all(user="una")
        assert (db_index_tables(db), memories.search("kora", user="una")) == (before, [])

        other.erase(user="una")

    assert (len(before), db_index_tables(db), memories.search("kora", user="una")) == (3, {}, [])


def test_database_indexes_of_one_name_in_other_tenants_agents_and_users_share_nothing(db, hw, memories):
    with Hardwon(db, embedder=WordEmbedder(size=48), tenant="other") as other:
        rivals = [(other.agent().memories, "una"), (hw.agent("other").memories, "una"), (memories, "ben")]
        scopes = [(memories, "una", {it.id for it in memories.list(user="una")})]
        scopes += [(it, user, {new.id for new in it.add_many(notes(50, user=user))[:49]}) for it, user in rivals]
        assert [catch_up(it) for it, _ in rivals] == [50, 50, 170]

        for it, user, ids in scopes:
            assert {hit.id for hit in it.search("kora", user=user, limit=500)} == ids
            assert ids > {hit.id for hit in it.search("kora", user=user)}
        assert memories.search("kora") == []

        hw.erase(user="una")
        assert [len(it.search("kora", user=user)) for it, user, _ in scopes] == [0, 10, 0, 10]
        assert len(db_index_tables(db)) == 6


def test_erasure_empties_a_database_index_that_is_in_use(db, hw, memories):
    catch_up(memories)
    with psycopg.connect(db) as backup:
        backup.execute(f"LOCK {', '.join(f'hardwon.{name}' for name in db_index_tables(db))} IN ACCESS SHARE MODE")
        hw.erase(user="una")
        assert list(db_index_tables(db).values()) == [0, 0, 0]

    catch_up(memories)
    assert db_index_tables(db) == {}


def test_a_search_outlives_the_erasure_of_its_database_index(hw, memories, monkeypatch):
    def erase_first(*arguments, entries=reading.Reader.entries):
        hw.erase(user="una")
        return entries(*arguments)

    memories.add("kora for everyone")
    catch_up(memories)
    monkeypatch.setattr(reading.Reader, "entries", erase_first)

    assert [hit.text for hit in memories.search("kora", user="una")] == ["kora for everyone"]


def test_writes_searches_and_erasure_go_on_during_a_build(db, hw, memories):
    with ThreadPoolExecutor() as pool, build_held_up(db) as building:
        build = pool.submit(catch_up, memories)
        until(building)

        added = memories.add("quince jam", user="una")
        assert memories.search("quince", user="una")[0].id == added.id
        hw.erase(user="una")
        assert (build.done(), sum(db_index_tables(db).values())) == (False, 0)

    build.result()
    assert db_index_tables(db) == {}


def test_servers_that_start_at_once_build_each_database_index_once(db, hw, memories):
    hw.agent("other").memories.add_many(notes(60))
    with ThreadPoolExecutor(4) as pool:
        done = pool.map(catch_up, [memories, hw.agent("other").memories] * 2)

    assert (sum(done), len(db_index_tables(db))) == (180, 6)


def test_closing_ends_a_build_and_the_next_to_open_the_database_resumes_it(db, monkeypatch, caplog, request):
    monkeypatch.setattr(upkeep, "LARGE", 50)
    # The build's lock must not wait for the garbage collector.
    gc.disable()
    request.addfinalizer(gc.enable)
    with build_held_up(db) as building:
        with Hardwon(db, embedder=None) as hardwon:
            hardwon.agent().memories.add_many(notes(50))
            hardwon.agent().memories.search("kora")
            until(building)
        assert not building()
        join_upkeep()

    with Hardwon(db, embedder=None) as hardwon:
        assert backlog(hardwon) == [(None, 50, 50, False)]
        until(lambda: hardwon.agent().memories.search("kora") and backlog(hardwon) == [(None, 50, 0, True)])
    assert caplog.messages == []


def test_any_failure_of_the_thread_is_logged_and_delays_only_that_store(db, monkeypatch, caplog):
    monkeypatch.setattr(upkeep, "LARGE", 50)
    with Hardwon(db, embedder=None) as hardwon, patch.object(db_indexes, "create", side_effect=KeyError("bug")):
        hardwon.agent().memories.add_many(notes(50))
        for _ in range(2):
            assert hardwon.agent().memories.search("kora")
            join_upkeep()
    assert [(record.name, record.exc_info[0]) for record in caplog.records] == [("hardwon.search", KeyError)]

    with Hardwon(db, embedder=None) as hardwon:
        hardwon.agent().memories.search("kora")
        join_upkeep()
        assert backlog(hardwon) == [(None, 50, 0, True)]


def test_searching_is_enough_to_build_a_database_index_and_to_let_go_of_the_memories(db, monkeypatch):
    monkeypatch.setattr(upkeep, "LARGE", 50)
    monkeypatch.setattr(upkeep, "_PAUSE", 0)
    with Hardwon(db, embedder=None) as hardwon:
        memories, sizes = hardwon.agent().memories, []
        for count in (49, 1, 0, 3, 0):
            memories.add_many(notes(count, seed=count))
            memories.search("kora")
            sizes.append(held(memories))
            join_upkeep()

    assert sizes == [49, 50, 0, 3, 0]


def test_a_scope_that_has_shrunk_goes_back_into_the_process_once_no_backup_reads_its_database_index(db, memories):
    catch_up(memories)
    memories.delete_all(user="una", where={"n": {"gte": 20}})
    with psycopg.connect(db) as backup:
        backup.execute(f"LOCK {', '.join(f'hardwon.{name}' for name in db_index_tables(db))} IN ACCESS SHARE MODE")
        with pytest.raises(StoreError, match="lock timeout"):
            catch_up(memories)
    catch_up(memories)

    assert (len(memories.search("kora", user="una")), held(memories), db_index_tables(db)) == (10, 20, {})


def test_an_import_is_found_before_and_after_it_is_indexed(hw, memories, tmp_path):
    catch_up(memories)
    with Hardwon(tmp_path / "other.db", embedder=None) as other:
        arrival = other.agent().memories.add("quince jam", user="una")
        other.export(tmp_path / "other.jsonl")
    hw.import_(tmp_path / "other.jsonl")

    assert memories.search("quince", user="una")[0].id == arrival.id
    assert catch_up(memories) == 1
    assert assert_agree(memories, "quince", user="una", limit=1)[0].id == arrival.id


def test_re_embedding_replaces_the_database_index(db, memories):
    catch_up(memories)
    before = db_index_tables(db)
    with Hardwon(db, embedder=WordEmbedder("other", size=64)) as hardwon:
        hardwon.reembed()

        assert catch_up(hardwon.agent().memories) == 120
        assert_agree(hardwon.agent().memories, "kora mili", user="una")
    assert (len(after := db_index_tables(db)), after.keys() & before.keys()) == (3, set())
