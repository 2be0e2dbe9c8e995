import io
import json
import shutil
import sqlite3
from contextlib import closing
from pathlib import Path

import pytest

from hardwon import Hardwon
from hardwon.store.queries import integrity
from hardwon.store.schema import REVISION, metadata
from tests.compatibility import stored, surface
from tests.embedders import WordEmbedder

FORMATS = sorted(path.stem for path in stored.FOLDER.glob("*.sqlite"))


def test_every_name_argument_flag_and_route_that_the_docs_have_shown_is_still_there():
    assert sorted(surface.promised() - surface.current()) == []


def rows_of(text):
    return [json.loads(line) for line in text.splitlines()[1:-1]]


def test_the_current_format_is_stored_with_a_row_in_every_table():
    with closing(sqlite3.connect(f"{(stored.FOLDER / REVISION).as_uri()}.sqlite?immutable=1", uri=True)) as connection:
        empty = {name for name in metadata.tables if not connection.execute(f"SELECT 1 FROM {name}").fetchone()}

    # These are made from other tables, for large scopes or while a trial runs.
    assert empty == {"forecasts", "shelves", "handed_runs"}


@pytest.fixture(params=[(format, way) for format in FORMATS for way in ("database", "export")], ids="-".join)
def released(request, db, bare_db):
    """What an earlier release stored, opened or imported by this one, and the rows that it held."""
    format, way = request.param
    file, embedder = stored.FOLDER / f"{format}.sqlite", WordEmbedder(size=stored.DIMENSIONS)
    if way == "database" and isinstance(bare_db, Path):
        shutil.copy(file, bare_db)
    elif way == "database" and file.with_suffix(".sql").exists():
        stored.load_postgresql(bare_db, format)
    elif way == "database":
        # This format had no PostgreSQL, so its users get there by moving.
        with Hardwon(shutil.copy(file, request.getfixturevalue("tmp_path")), embedder=embedder) as old:
            old.move(bare_db)
    with Hardwon(bare_db, embedder=embedder) as hardwon:
        if way == "export":
            hardwon.import_(file.with_suffix(".jsonl"))
        yield hardwon, rows_of(file.with_suffix(".jsonl").read_text())


def test_what_a_release_stored_opens_whole(released):
    hardwon, before = released

    hardwon.export(text := io.StringIO())

    after = rows_of(text.getvalue())
    for old in before:
        assert any(new["table"] == old["table"] and old["row"].items() <= new["row"].items() for new in after), old


def test_what_a_release_stored_still_works(released):
    stored.exercise(released[0])

    assert integrity.problems(released[0]._database) == []
