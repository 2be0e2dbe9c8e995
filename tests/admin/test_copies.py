import io
import os
import shutil
import sqlite3
import threading
import tracemalloc
from contextlib import closing
from datetime import UTC, datetime

import pytest
from sqlalchemy import select

from hardwon import ConflictError, Hardwon, InputError, StoreError
from hardwon.store.engine.unprepared import Unprepared
from hardwon.store.queries import copying, integrity
from hardwon.store.schema import metadata
from hardwon.store.tables import answers
from tests.compatibility import stored
from tests.embedders import WordEmbedder

on_sqlite = pytest.mark.only_on("sqlite")


def content(location):
    """Read through SQLAlchemy's types, which a copy does not use."""
    with closing(Unprepared(location)) as database, database.snapshot() as connection:
        return {
            table.name: connection.execute(
                select(*(it for it in table.c if it.name != "epoch")).order_by(*table.primary_key)
            ).all()
            for table in metadata.sorted_tables
            if not table.info.get("derived")
        }


def files(folder):
    return {path.name: path.read_bytes() for path in folder.iterdir() if path.is_file()}


@pytest.mark.only_on("postgresql")
def test_everything_moves_to_postgresql_and_back(cli, everything, new_postgresql, tmp_path):
    source, url = shutil.copy(everything, tmp_path / "source.db"), new_postgresql(bare=True)
    with Hardwon(source, embedder=None) as hardwon:
        secret = hardwon.keys.create("moved").secret
        hardwon.agent().memories.add("Long ago", at=datetime(812, 1, 2, tzinfo=UTC))
        with hardwon._database.write() as connection:
            answers.claim(connection, "default", "key", "request")
    before = files(tmp_path)

    there = cli("move", url, "--db", source)
    assert files(tmp_path) == before
    back = cli("move", "back.db", "--db", url, "--json").json

    assert there.code == 0
    assert url.split(":")[2].partition("@")[0] not in there.out + there.err
    assert content(source) == content(url) == content(tmp_path / "back.db")
    assert back == {name: len(rows) for name, rows in content(source).items() if rows}
    assert back.keys() >= {"agents", "answers", "approvals", "keys", "removals"}
    for location in (url, tmp_path / "back.db"):
        with Hardwon(location, embedder=WordEmbedder(size=stored.DIMENSIONS)) as hardwon:
            assert integrity.problems(hardwon._database) == []
            stored.exercise(hardwon)
    with Hardwon(url, embedder=None) as hardwon, stored.serving(hardwon) as server:
        assert server.http(None).get("/api/v1/agents", headers={"Authorization": f"Bearer {secret}"}).is_success


def test_a_target_that_holds_anything_is_refused(db, everything):
    with Hardwon(db, embedder=None, tenant="unrelated") as target:
        target.keys.create("only a key")
    before = content(db)

    with Hardwon(everything, embedder=None) as source, pytest.raises(ConflictError, match="already holds keys"):
        source.move(db)

    assert content(db) == before


def test_a_copy_that_differs_in_one_value_is_not_kept(db, everything, monkeypatch, tmp_path):
    write = copying._write

    def spoil(connection, table, rows):
        write(connection, table, (tuple("una " if it == "una" else it for it in row) for row in rows))

    monkeypatch.setattr(copying, "_write", spoil)
    with Hardwon(everything, embedder=None) as source, pytest.raises(StoreError, match="differ from those sent"):
        source.move(db)

    assert files(tmp_path) == {}
    with Hardwon(db, embedder=None) as target:
        assert target.agents() == []


@pytest.mark.only_on("postgresql")
def test_a_value_that_postgresql_cannot_hold_stops_the_move_and_leaves_no_table(
    db, new_postgresql, everything, tmp_path
):
    source, url = shutil.copy(everything, tmp_path / "source.db"), new_postgresql(bare=True)
    with closing(sqlite3.connect(source)) as raw, raw:
        raw.execute("UPDATE workflows SET parent = 1e12")

    with Hardwon(source, embedder=None) as hardwon, pytest.raises(InputError, match="too large for PostgreSQL"):
        hardwon.move(url)

    with closing(Unprepared(url)) as target:
        assert target.revision() is None


def test_a_backup_is_one_moment_though_writers_go_on_and_it_restores(cli, hw, db, request, monkeypatch, tmp_path):
    agent = hw.agent()
    agent.begin("Before").feedback("Never use emoji")
    before, write = content(db), copying._write

    def write_meanwhile(*arguments):
        writer = threading.Thread(target=lambda: agent.begin("During").feedback(rating="up"))
        writer.start()
        writer.join()
        write(*arguments)

    with monkeypatch.context() as patched:
        patched.setattr(copying, "_write", write_meanwhile)
        assert hw.backup("backup.db")["episodes"] == 1
    written = (tmp_path / "backup.db").read_bytes()
    new = request.getfixturevalue("new_postgresql")() if isinstance(db, str) else tmp_path / "new.db"

    assert cli("restore", "backup.db", "--db", new).code == 0
    assert len(list(agent.episodes.list())) > 2
    assert content(new) == before
    assert (tmp_path / "backup.db").read_bytes() == written
    assert (tmp_path / "backup.db").stat().st_mode & 0o777 == 0o600
    assert "already holds" in cli("restore", "backup.db").err


def test_a_file_of_the_first_format_is_restored_and_stays_in_that_format(cli, db, tmp_path):
    old = shutil.copy(stored.FOLDER / "0001.sqlite", tmp_path / "old.db")

    assert cli("restore", old, "--json").json["episodes"] >= 6

    assert old.read_bytes() == (stored.FOLDER / "0001.sqlite").read_bytes()
    with Hardwon(db, embedder=WordEmbedder(size=stored.DIMENSIONS)) as hardwon:
        stored.exercise(hardwon)


@on_sqlite
def test_a_backup_before_an_upgrade_is_one_that_the_earlier_release_can_open(cli, tmp_path):
    def dump(path):
        with closing(sqlite3.connect(path)) as connection:
            return list(connection.iterdump())

    old = shutil.copy(stored.FOLDER / "0001.sqlite", tmp_path / "old.db")

    counts = cli("backup", "before.db", "--db", old, "--json").json

    assert sorted(files(tmp_path)) == ["before.db", "old.db"]
    assert dump(tmp_path / "before.db") == dump(old)
    assert (tmp_path / "before.db").stat().st_mode & 0o777 == 0o600
    assert cli("restore", "before.db", "--json").json == counts


def test_an_interrupted_backup_leaves_the_earlier_one(hw, tmp_path, monkeypatch):
    (folder := tmp_path / "backups").mkdir()
    hw.agent().memories.add("First")
    hw.backup(folder / "nightly.db")
    earlier = files(folder)
    hw.agent().memories.add("Second")

    def interrupt(*arguments):
        raise KeyboardInterrupt

    with monkeypatch.context() as patched:
        patched.setattr(copying, "_write", interrupt)
        with pytest.raises(KeyboardInterrupt):
            hw.backup(folder / "nightly.db")

    assert files(folder) == earlier
    assert hw.backup(folder / "nightly.db")["memories"] == 2


@on_sqlite
@pytest.mark.parametrize("call", ["backup", "move"])
def test_a_copy_never_replaces_the_database_a_special_file_or_one_in_use(hw, db, tmp_path, call):
    hw.agent().memories.add("Safe")
    os.mkfifo(tmp_path / "pipe")
    (tmp_path / "link").symlink_to(db)
    (tmp_path / "twin").hardlink_to(db)
    (tmp_path / "crashed.db-wal").touch()
    refused = {
        "itself": [db, f"{db}-wal", f"{db}-journal", tmp_path / "link", tmp_path / "twin"],
        "a pipe or a device": [tmp_path / "pipe", tmp_path],
        "in use or was not closed": [tmp_path / "crashed.db"],
        "does not exist": [tmp_path / "no" / "folder.db"],
        "names a folder": [f"{tmp_path}/backups/"],
        "gone at once": [":memory:"],
        "path of a file": ["", None],
    }

    for reason, targets in refused.items():
        for target in targets:
            with pytest.raises((InputError, ConflictError, StoreError), match=reason):
                getattr(hw, call)(target)

    assert (tmp_path / "pipe").is_fifo()
    assert [it.text for it in hw.agent().memories.list()] == ["Safe"]


@on_sqlite
def test_what_is_not_a_backup_restores_nothing(cli, everything, tmp_path):
    (tmp_path / "empty.db").touch()
    (tmp_path / "notes.txt").write_text("Not a database, only some notes.")
    (tmp_path / "cut.db").write_bytes(everything.read_bytes()[:300_000])
    before = files(tmp_path)

    for name in ("missing.db", "empty.db", "notes.txt", "cut.db"):
        ran = cli("restore", name)
        assert (ran.code, name in ran.err) == (1, True)

    assert cli("move", "notes.txt", "--db", everything).code == 1
    assert files(tmp_path) == before


def test_a_copy_holds_few_rows_at_once(hw, tmp_path):
    hw.agent().memories.add_many({"text": f"{number} {'x' * 50_000}"} for number in range(150))

    tracemalloc.start()
    hw.backup(tmp_path / "backup.db")
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()

    assert peak < 150 * 50_000 / 3


@pytest.mark.only_on("postgresql")
def test_an_export_fetches_its_rows_from_postgresql_as_it_writes(hw):
    hw.agent().memories.add_many({"text": f"Number {number}"} for number in range(250))
    statements = []

    class Watching(io.StringIO):
        def write(self, line):
            if '"Number 120"' in line:
                with hw._database.read() as connection:
                    running = "SELECT query FROM pg_stat_activity WHERE datname = current_database()"
                    statements.extend(connection.exec_driver_sql(running).scalars())

    assert hw.export(Watching()) == 250
    assert any(it.startswith("FETCH") for it in statements)
