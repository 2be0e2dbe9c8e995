import sqlite3
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from threading import Barrier

import pytest
from sqlalchemy import inspect, text

from hardwon import Hardwon, StoreError
from hardwon.store.engine import versions
from hardwon.store.engine.database import Database
from hardwon.store.schema import REVISION
from tests.compatibility.stored import tables_of_format
from tests.jobs.shop import stored


def layout(location):
    with closing(Database(location)) as database, database.read() as connection:
        seen, schema = inspect(connection), database.backend.schema
        return {
            table: (
                [(it["name"], repr(it["type"]), it["nullable"]) for it in seen.get_columns(table, schema)],
                seen.get_pk_constraint(table, schema)["constrained_columns"],
                seen.get_table_options(table, schema),
                {
                    it["name"]: (it["column_names"], it["unique"], sorted(map(str, it["dialect_options"].values())))
                    for it in seen.get_indexes(table, schema)
                },
            )
            for table in seen.get_table_names(schema)
            if table != "hardwon_version"
        }


def test_the_migrations_build_the_same_tables_as_a_new_database_gets(db, bare_db):
    with tables_of_format(bare_db, "0001"):
        pass

    assert layout(bare_db) == layout(db)


def test_several_processes_may_start_on_an_old_database_at_once(bare_db):
    with tables_of_format(bare_db, "0001") as connection:
        connection.execute(text("INSERT INTO agents VALUES ('default', 'old', NULL, NULL, 0, 0, 0, 0, 0)"))
    together = Barrier(4, timeout=60)

    def start(number):
        together.wait()
        with Hardwon(bare_db, embedder=None) as hardwon:
            hardwon.agent("old").memories.add(f"Note {number}")
            return hardwon.agents()

    with ThreadPoolExecutor(4) as pool:
        assert list(pool.map(start, range(4))) == [["old"]] * 4


def test_a_migration_that_fails_leaves_the_old_format_whole(bare_db, monkeypatch):
    with tables_of_format(bare_db, "0001"):
        pass
    migrate = versions.migrate

    def migrate_and_fail(connection):
        migrate(connection)
        connection.execute(text("SELECT * FROM absent"))

    with monkeypatch.context() as patched:
        patched.setattr(versions, "migrate", migrate_and_fail)
        with pytest.raises(StoreError, match="absent"):
            Hardwon(bare_db)

    with closing(Database(bare_db)) as database, database.read() as connection:
        assert connection.scalar(text("SELECT version_num FROM hardwon_version")) == REVISION


def test_what_an_older_server_deletes_or_rewrites_after_the_migration_is_not_found_or_kept(tmp_path):
    with tables_of_format(path := tmp_path / "old.db", "0001"):
        pass
    with Hardwon(path, embedder=None) as hardwon:
        hardwon.agent().memories.add_many({"text": f"gooseberry {it}", "user": it} for it in ("una", "ivo"))

    with closing(sqlite3.connect(path)) as older, older:
        older.execute("DELETE FROM memories WHERE user = 'una'")
        older.execute("UPDATE memories SET text = 'plain jam', revision = revision + 1")
        older.execute("UPDATE agents SET epoch = epoch + 1, memories = memories + 1")

    with Hardwon(path, embedder=None) as hardwon:
        search = hardwon.agent().memories.search
        assert [[hit.text for hit in search("gooseberry jam", user=it)] for it in ("una", "ivo")] == [[], ["plain jam"]]
        assert "gooseberry" not in str(stored(hardwon))
