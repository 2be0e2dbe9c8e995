import json
import shutil
import socket
import sqlite3
from contextlib import closing
from datetime import timedelta
from urllib.parse import urlsplit

import psycopg
import pytest

from hardwon import Hardwon
from hardwon.admin import doctor as checks
from hardwon.memories.large import upkeep
from hardwon.records.errors import SandboxError
from hardwon.records.identity import Scope, now
from hardwon.store import queue
from hardwon.store.queries import integrity
from hardwon.store.tables import jobs
from tests.admin.test_copies import content, files
from tests.compatibility import stored
from tests.providers import KEY, ProviderServer, Status

on_sqlite, on_postgresql = pytest.mark.only_on("sqlite"), pytest.mark.only_on("postgresql")


@pytest.fixture
def doctor(cli, monkeypatch):
    """The exit code, and each check as "status: detail"."""
    monkeypatch.setenv("HARDWON_EMBEDDER", "none")
    monkeypatch.setattr(checks, "require_sandbox", lambda: None)

    def run(*options):
        ran = cli("doctor", "--json", *options)
        report = json.loads(ran.out)
        assert report["ok"] == (ran.code == 0)
        return ran.code, {it["check"]: f"{it['status']}: {it['detail']}" for it in report["checks"]}

    return run


def test_a_sound_set_up_passes_and_nothing_changes(doctor, db, tmp_path, encoder):
    with Hardwon(db) as hardwon:
        hardwon.agent().memories.add("Parks on level 3")
    before = content(db), files(tmp_path)

    with ProviderServer() as provider:
        code, found = doctor("--embedder", "Xenova/all-MiniLM-L6-v2", "--model", "any", "--base-url", provider.url)

    assert code == 0
    assert {found[name].partition(":")[0] for name in ("database", "schema", "integrity", "embedder", "model")} == {
        "ok"
    }
    assert len(provider.requests) == 1
    assert (content(db), files(tmp_path)) == before


@on_sqlite
def test_it_makes_and_migrates_no_file(doctor, db, tmp_path):
    code, found = doctor()
    assert (code, files(tmp_path)) == (1, {})
    assert found["database"].startswith("failed: There is no database")
    assert found["integrity"].startswith("skipped")

    shutil.copy(stored.FOLDER / "0001.sqlite", db)
    before = files(tmp_path)
    code, found = doctor()
    assert (code, doctor("--strict")[0], files(tmp_path)) == (0, 1, before)
    assert found["schema"].startswith("warning: Format 0001")


@on_sqlite
def test_a_damaged_page_is_found(doctor, db, everything):
    shutil.copy(everything, db)
    with closing(sqlite3.connect(db)) as raw:
        (page,) = raw.execute("SELECT rootpage FROM sqlite_schema WHERE name = 'episodes_by_ref'").fetchone()
    whole = bytearray(db.read_bytes())
    whole[whole.index(b"T-3", (page - 1) * 4096)] = ord("X")
    db.write_bytes(whole)

    code, found = doctor()

    assert (code, doctor("--quick")[0]) == (1, 0)
    assert "episodes_by_ref" in found["integrity"]


def test_each_kind_of_broken_record_is_found(db, everything):
    records = {
        "UPDATE agents SET lessons = 1": "lessons are ahead of their agent's counter",
        "UPDATE removals SET revision = 999": "removals of memories are ahead",
        "UPDATE memories SET revision = 0": "search rows belong to no memory",
        "UPDATE workflows SET status = 'live'": "2 workflow versions are live",
        "DELETE FROM episodes WHERE agent = 'desk'": "approvals refer to missing episodes",
        "UPDATE memories SET vector = substr(vector, 2)": "memories have a vector of the wrong size",
        "UPDATE episodes SET embedder = 'other/32'": "episodes have a vector from another embedder",
    }
    tables = {
        "DROP INDEX episodes_by_ref": "The index episodes_by_ref is missing",
        "DROP TABLE bets": "The table bets is missing",
    }
    with Hardwon(everything, embedder=None) as source:
        source.move(db)
    with Hardwon(db, embedder=None) as hardwon:
        database = hardwon._database
        if database.is_postgresql:
            with database.write() as connection:
                connection.exec_driver_sql("CREATE EXTENSION amcheck")
        hardwon.agent("words").memories.add("Has a card")
        assert integrity.problems(database) == []

        for statements in (records, tables):
            with database.write() as connection:
                for statement in statements:
                    connection.exec_driver_sql(statement)
            reported = "\n".join(integrity.problems(database))
            assert [problem for problem in statements.values() if problem not in reported] == []


@on_postgresql
def test_a_wrong_password_or_an_absent_server_fails_and_shows_no_password(doctor, db):
    address = urlsplit(db)
    with socket.socket() as deaf:
        deaf.bind(("127.0.0.1", 0))
        absent = f"postgresql://postgres:hunter2@127.0.0.1:{deaf.getsockname()[1]}/postgres"
        for url, reason in {db.replace(address.password, "hunter2"): "password", absent: "refused"}.items():
            code, found = doctor("--db", url)
            assert (code, reason in found["database"], "hunter2" in str(found)) == (1, True, False)


@on_postgresql
def test_a_new_or_read_only_database_is_told_apart_and_gets_no_table(doctor, db, new_postgresql):
    new, read_only = new_postgresql(bare=True), "?options=-cdefault_transaction_read_only%3Don"

    assert doctor("--db", new)[1]["schema"].startswith("warning: There are no tables yet")
    for url in (new, db):
        code, found = doctor("--db", url + read_only)
        assert (code, "read-only" in found["schema"]) == (1, True)
    with psycopg.connect(new) as connection:
        assert connection.execute("SELECT to_regnamespace('hardwon')").fetchone() == (None,)


@on_sqlite
def test_a_wrong_embedder_a_refused_key_and_no_isolation_are_reported(doctor, db, everything, monkeypatch, encoder):
    def refuse():
        raise SandboxError("No bubblewrap.")

    shutil.copy(everything, db)
    monkeypatch.setattr(checks, "require_sandbox", refuse)
    monkeypatch.setattr("huggingface_hub.constants.HF_HUB_OFFLINE", True)
    monkeypatch.setenv("HARDWON_MODEL_API_KEY", KEY)

    with ProviderServer([Status(401, f"Bad key {KEY}")]) as provider:
        code, found = doctor("--embedder", "default", "--model", "any", "--base-url", provider.url)

    assert code == 1
    assert found["embedder"].startswith("failed")
    assert "hardwon reembed" in found["embedder"]
    assert found["model"].startswith("failed")
    assert KEY not in found["model"]
    assert found["sandbox"].startswith("warning: No bubblewrap")
    assert "cannot be downloaded" in doctor("--embedder", "no-such-folder")[1]["embedder"]


@on_postgresql
def test_a_job_with_no_worker_and_a_large_scope_with_no_index_are_reported(cli, doctor, agent, monkeypatch):
    agent.memories.add_many({"text": f"Number {number}"} for number in range(8))
    assert doctor()[1]["hnsw"].startswith("ok: 0 large scopes")
    agent.jobs.reflect()
    monkeypatch.setattr(upkeep, "LARGE", 4)

    code, found = doctor()

    assert code == 1
    assert found["jobs"].startswith("failed: 1 waiting, 0 running, 0 parked; workers alive: 0")
    assert found["hnsw"].startswith("warning: 1 large scopes, with 8 memories")
    assert "Unfinished jobs in the copy: 1." in cli("backup", "backup.db").err


def test_jobs_that_nothing_will_run_are_reported_with_their_tenant(doctor, hw, monkeypatch):
    monkeypatch.setattr(queue, "live_workers", lambda connection: 1)
    with hw._database.write() as connection:
        job = jobs.add(connection, scope := Scope("acme", "support"), "feedback")
    assert doctor("--quick")[1]["jobs"].startswith("ok" if hw._database.is_postgresql else "warning")

    for status in ("waiting", "parked"):
        with hw._database.write() as connection:
            jobs.amend(connection, scope, job.id, status=status, at=now() - timedelta(hours=2))
        found = doctor("--quick")[1]["jobs"]

        assert found.startswith("warning")
        assert found.endswith(f"`hardwon jobs --status {status} --tenant acme`.")
