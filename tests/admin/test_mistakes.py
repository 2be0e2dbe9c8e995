"""Slips at the command line give away no password, and no false comfort."""

import secrets
from contextlib import closing

import pytest

from hardwon.store.engine.database import Database
from hardwon.store.queries import copying
from tests.store.test_postgresql import refusal, run_sql, signed_in_as

on_sqlite = pytest.mark.only_on("sqlite")


@on_sqlite
@pytest.mark.parametrize(
    ("url", "shown"),
    [
        ("postgresql://app:open%40sesame@localhost/app", "app:***@localhost/app"),
        ("postgres://app:o/p@e:n sesame@localhost:5432", "app:***@localhost:5432"),
        ("postgresql+psycopg://app:sesame@localhost/app", "app:***@localhost/app"),
        ("postgresql://localhost/app?password=sesame&user=app", "password=***&user=app"),
        ("host=localhost password='open sesame' user=app", "password=*** user=app"),
        ("app:sesame@localhost:5432/app", "app:***@localhost:5432/app"),
    ],
)
def test_a_misplaced_url_is_shown_without_its_password(cli, url, shown):
    for before in (["import"], [], ["doctor"], ["move", "hardwon.db"]):
        ran = cli(*before, url)

        assert shown in ran.err
        assert "sesame" not in ran.err


@on_sqlite
@pytest.mark.parametrize("command", ["keys", "worker", "doctor"])
def test_a_url_with_no_scheme_is_not_taken_for_an_empty_file(cli, command):
    ran = cli(command, "--db", "app:sesame@localhost:5432/app", "--embedder", "none")

    assert ran.code == 1
    assert "sesame" not in ran.out + ran.err


@pytest.mark.only_on("postgresql")
def test_a_role_that_is_shut_out_is_told_what_to_do(cli, db, new_postgresql, monkeypatch):
    role = f"hardwon_test_{secrets.token_hex(4)}"
    run_sql(bare := new_postgresql(bare=True), f"CREATE ROLE {role} LOGIN PASSWORD 'sesame'; CREATE EXTENSION vector")
    try:
        for url in (bare, db):
            shown = refusal(cli, signed_in_as(url, role, "sesame"))

            assert "permission denied" in shown
            assert "Connect as the role that made" in shown
        monkeypatch.delenv("PGPASSWORD", raising=False)
        assert "Put it in PGPASSWORD" in refusal(cli, signed_in_as(db, role, ""))
    finally:
        run_sql(bare, f"DROP ROLE {role}")


@pytest.mark.only_on("postgresql")
def test_pgvector_is_found_in_whatever_schema_it_was_put(db):
    run_sql(db, 'CREATE SCHEMA "Extensions"; ALTER EXTENSION vector SET SCHEMA "Extensions"')

    with closing(Database(db)) as database, database.read() as connection:
        assert connection.exec_driver_sql("SELECT '[2]'::halfvec <#> '[3]'").scalar() == -6


@on_sqlite
def test_a_budget_that_would_limit_nothing_is_refused(cli):
    assert "only for the cycles of --improve-every" in cli("worker", "desk", "--max-cost", 0).err


@on_sqlite
def test_an_interrupted_copy_says_so(cli, hw, monkeypatch):
    def interrupt(*arguments):
        raise KeyboardInterrupt

    monkeypatch.setattr(copying, "copy", interrupt)

    ran = cli("move", "new.db")

    assert (ran.code, ran.out) == (130, "")
    assert "safe to run this again" in ran.err


@on_sqlite
def test_the_doctor_vouches_for_no_vectors_that_it_has_not_read(cli, encoder):
    shown = cli("doctor", "--db", "absent.db", "--embedder", "default").out

    assert "/384 embeds." in shown
