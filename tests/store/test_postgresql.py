"""What is particular to PostgreSQL: its URLs, its set-up, and its writers' lock scopes."""

import secrets
import socket
import sys
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from urllib.parse import urlsplit

import psycopg
import pytest

from hardwon import Hardwon, InputError, StoreError
from hardwon.records.errors import MissingExtraError
from hardwon.store.engine import postgresql
from hardwon.store.engine.database import Database

pytestmark = pytest.mark.only_on("postgresql")
PASSWORD = "hunter2quill"


def run_sql(url, statement):
    with psycopg.connect(url, autocommit=True) as connection:
        done = connection.execute(statement)
        return done.fetchall() if done.description else None


def signed_in_as(url, user, password):
    parts = urlsplit(url)
    return parts._replace(netloc=f"{user}:{password}@{parts.hostname}:{parts.port}").geturl()


def refusal(cli, url):
    ran = cli("teach", "Be brief", "--db", url)
    assert (ran.code, ran.out, ran.err.count("\n")) == (1, "", 1)
    assert "hunter2" not in ran.err
    assert "quill" not in ran.err
    return ran.err


def test_a_wrong_password_and_a_missing_database_are_named(cli, db):
    assert "password authentication failed" in refusal(cli, signed_in_as(db, "postgres", PASSWORD))
    assert '"absent" does not exist' in refusal(cli, urlsplit(db)._replace(path="/absent").geturl())


@pytest.mark.only_on("sqlite")
@pytest.mark.parametrize(
    ("url", "cause"),
    [
        (
            "postgresql://me:hunter2quill@127.0.0.1:{port}/app",
            "{port} cannot be used: Connection refused",
        ),
        ("POSTGRES://me@127.0.0.1:{port}/app?password=hunter2quill", "Connection refused"),
        ("postgresql://me:hunter2@quill@127.0.0.1:{port}/app", "%40"),
        ("postgresql://127.0.0.1:{port}?password=hunter2@127.0.0.1:{port}/quill", "%40"),
        ("postgresql://me:hunter2/quill@127.0.0.1:{port}/app", "%2F"),
        ("postgresql://me:hunter2%quill@127.0.0.1:{port}/app", "%25"),
        ("postgresql://me@127.0.0.1:{port}/app?password=hunter2&quill", "cannot be read"),
        ("postgresql://me:hunter2quill/app", "cannot be read"),
        ("postgresql:/me:hunter2quill@127.0.0.1:{port}/app", "starts with postgresql://"),
        ("host=127.0.0.1 port={port} password=hunter2quill", "starts with postgresql://"),
    ],
)
def test_a_bad_url_gets_one_line_without_the_password(cli, url, cause):
    with socket.socket() as not_listening:
        not_listening.bind(("127.0.0.1", 0))
        port = not_listening.getsockname()[1]

        assert cause.format(port=port) in refusal(cli, url.format(port=port))


def test_a_role_that_cannot_add_pgvector_is_told_who_can(cli, new_postgresql):
    url, role = new_postgresql(bare=True), f"hardwon_test_{secrets.token_hex(4)}"
    run_sql(url, f"CREATE ROLE {role} LOGIN PASSWORD '{PASSWORD}'; CREATE SCHEMA hardwon AUTHORIZATION {role}")
    try:
        assert "CREATE EXTENSION vector" in refusal(cli, signed_in_as(url, role, PASSWORD))

        run_sql(url, "CREATE EXTENSION vector")
        assert cli("teach", "Be brief", "--db", signed_in_as(url, role, PASSWORD)).code == 0
    finally:
        run_sql(url, f"DROP OWNED BY {role} CASCADE; DROP ROLE {role}")


def test_a_pgvector_that_is_too_old_is_refused(db, monkeypatch):
    monkeypatch.setattr(postgresql, "_OLDEST_PGVECTOR", (99, 0))

    with pytest.raises(StoreError, match="ALTER EXTENSION vector UPDATE"):
        Hardwon(db)


def test_a_missing_driver_names_the_extra(monkeypatch):
    monkeypatch.setitem(sys.modules, "psycopg", None)
    monkeypatch.delitem(sys.modules, postgresql.__name__)

    with pytest.raises(MissingExtraError, match='"postgres" extra'):
        Hardwon("postgresql:///app")


def test_an_applications_own_tables_are_left_alone(new_postgresql):
    url = new_postgresql(bare=True)
    run_sql(url, "CREATE TABLE memories AS SELECT 'theirs' AS text")

    with Hardwon(url, embedder=None) as hardwon:
        hardwon.agent().memories.add("ours")
    with Hardwon(url, embedder=None) as hardwon:
        assert [memory.text for memory in hardwon.agent().memories.list()] == ["ours"]
    assert run_sql(url, "SELECT * FROM memories") == [("theirs",)]


def test_several_may_set_up_one_database_and_its_queue_at_once(new_postgresql):
    url = new_postgresql(bare=True)

    def start(number):
        with Hardwon(url, embedder=None) as hardwon:
            hardwon.agent(f"agent {number}").jobs.reflect()
            return len(hardwon.agents())

    with ThreadPoolExecutor(6) as pool:
        assert max(pool.map(start, range(6))) == 6
    assert run_sql(url, "SELECT count(*) FROM hardwon.procrastinate_jobs") == [(6,)]


def test_a_connection_that_the_server_closed_is_replaced_unnoticed(db):
    with Hardwon(db, embedder=None) as hardwon:
        hardwon.agent().memories.add("Here")
        ours = "datname = current_database() AND application_name = 'hardwon'"
        assert run_sql(db, f"SELECT pg_terminate_backend(pid, 10000) FROM pg_stat_activity WHERE {ours}") == [(True,)]

        assert hardwon.agents() == ["default"]


def test_names_sort_by_their_bytes_whatever_the_locale(db):
    with Hardwon(db, embedder=None) as hardwon:
        for name in ("b", "a-z", "Z", "ab"):
            hardwon.agent(name).memories.add("Here")

        assert hardwon.agents() == ["Z", "a-z", "ab", "b"]


@pytest.mark.parametrize(
    ("held", "wanted", "waits"),
    [
        (("t", "a"), ("t", "a"), True),
        (("t", "a"), ("t", "b"), False),
        (("t", "a"), ("t",), True),
        (("t",), ("t", "a"), True),
        (("t",), ("u", "a"), False),
        ((), ("u", "a"), True),
    ],
)
def test_only_writes_that_overlap_wait_for_each_other(db, held, wanted, waits):
    with closing(Database(db)) as first, closing(Database(db)) as second, first.within(*held).write():
        try:
            with second.within(*wanted).write(wait=False):
                refused = False
        except StoreError:
            refused = True

    assert refused == waits


def test_a_key_too_long_for_an_index_is_refused_whole(db):
    names = ["".join(chr(0x20000 + (number * step * 7919) % 40_000) for number in range(200)) for step in range(1, 5)]
    with Hardwon(db, embedder=None, tenant=names[0]) as hardwon:
        with pytest.raises(InputError, match="too large for PostgreSQL"):
            hardwon.agent(names[1]).memories.add("Here", user=names[2], session=names[3])

        assert hardwon.agents() == []


def test_a_hint_never_shows_the_password(cli, db, tmp_path, monkeypatch):
    (tmp_path / "rows.csv").write_text("task,answer\nCharged twice,billing\nApp crashes,technical\n")
    monkeypatch.delenv("HARDWON_DB")

    ran = cli("replay", "rows.csv", "--db", db, "--embedder", "none")

    assert ":***@" in ran.out
    assert urlsplit(db).password not in ran.out + ran.err


def test_a_write_holds_up_no_other_lock_scope_of_its_process(db):
    with closing(Database(db)) as database, database.within("t", "a").write():
        for number in range(300):
            with database.within("u", str(number)).write(wait=False) as connection:
                assert connection.exec_driver_sql("SELECT 1").scalar() == 1


def test_statistics_are_renewed_soon_enough_to_know_a_new_agent(db):
    options = run_sql(db, "SELECT reloptions FROM pg_class WHERE relname IN ('memories', 'episodes', 'lessons')")

    assert options == [(["autovacuum_analyze_scale_factor=0.001"],)] * 3
