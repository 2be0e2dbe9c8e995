import io
import json
import shutil

import pytest

from hardwon import Hardwon
from hardwon.store.schema import REVISION, metadata
from tests.compatibility import stored, surface
from tests.embedders import WordEmbedder

FORMATS = sorted(path.stem for path in stored.FOLDER.glob("*.sqlite"))


def test_every_public_name_argument_flag_and_route_is_still_there():
    assert sorted(surface.promised() - surface.current()) == []


def test_nothing_becomes_public_unnoticed():
    assert sorted(surface.current() - surface.promised()) == [], "run: python -m tests.compatibility.surface"


def rows_of(text):
    return [json.loads(line) for line in text.splitlines()[1:-1]]


def test_the_current_format_is_stored_with_a_row_in_every_table():
    filled = {row["table"] for row in rows_of((stored.FOLDER / f"{REVISION}.jsonl").read_text())}

    assert {name for name, table in metadata.tables.items() if "agent" in table.c} - filled == {"agents", "removals"}


@pytest.fixture(params=[(format, way) for format in FORMATS for way in ("database", "export")], ids="-".join)
def released(request, db):
    """What an earlier release stored, opened or imported by this one, and the rows that it held."""
    format, way = request.param
    if way == "database":
        shutil.copy(stored.FOLDER / f"{format}.sqlite", db)
    with Hardwon(db, embedder=WordEmbedder(size=stored.DIMENSIONS)) as hardwon:
        if way == "export":
            hardwon.import_(stored.FOLDER / f"{format}.jsonl")
        yield hardwon, rows_of((stored.FOLDER / f"{format}.jsonl").read_text())


def test_what_a_release_stored_opens_whole(released):
    hardwon, before = released

    hardwon.export(text := io.StringIO())

    after = rows_of(text.getvalue())
    for old in before:
        assert any(new["table"] == old["table"] and old["row"].items() <= new["row"].items() for new in after), old


def test_what_a_release_stored_still_works(released):
    stored.exercise(released[0])
