import io
import json

import pytest

from hardwon import ConflictError, EmbedderChangedError, Hardwon, InputError
from tests.embedders import WordEmbedder


def exported(hardwon, **scope):
    hardwon.export(text := io.StringIO(), **scope)
    return text.getvalue()


@pytest.fixture
def export(tmp_path):
    with Hardwon(":memory:", embedder=WordEmbedder(size=32)) as hardwon:
        agent = hardwon.agent("support")
        agent.memories.add_many(
            [{"text": "café ☕\u2028x", "user": "una", "tags": ["a"]}, {"text": "boat", "user": "ivo"}]
        )
        agent.workflows.save("refunds", "1. Check")
        agent.teach("Never use emoji")
        episode = agent.begin("card lost", user="una")
        episode.outcome(True, expected="cards")
        episode.feedback(rating=5)
        hardwon.export(tmp_path / "all.jsonl")
    return tmp_path / "all.jsonl"


@pytest.fixture
def target(db):
    with Hardwon(db, embedder=WordEmbedder(size=32), tenant="other") as hardwon:
        yield hardwon


def test_an_import_carries_everything_and_is_harmless_twice(export, target):
    agent = target.agent("support")
    assert agent.brief("card lost", user="una").text == ""

    assert target.import_(export)["memories"] == 2

    assert exported(target) == export.read_text()
    assert not any(target.import_(export).values())
    assert agent.brief("card lost", user="una").suggestion.answer == "cards"
    agent.undo(agent.changes()[-1].id)
    assert agent.brief("card lost").lessons == ()


def test_a_users_export_holds_only_their_records(export, target):
    target.import_(export)

    rows = [json.loads(line) for line in exported(target, user="una").splitlines()[1:-1]]

    assert {row["row"]["user"] for row in rows} == {"una"}
    assert {row["table"] for row in rows} == {"memories", "episodes", "feedback", "credits"}


@pytest.mark.parametrize(
    ("damage", "message"),
    [
        (lambda text: "", "not a hardwon export"),
        (lambda text: text[: len(text) // 2], "line .* is not valid JSON"),
        (lambda text: text[: text.rindex('{"end"')], "cut off"),
        (lambda text: "".join(line for line in text.splitlines(True) if "boat" not in line), "other rows than"),
        (lambda text: text.replace('"format": "0', '"format": "9'), "newer hardwon"),
        (lambda text: text.replace('"importance": 0.5', '"importance": "high"'), "line 2: importance"),
        (lambda text: text.replace('"table": "lessons"', '"table": "other"'), "expected a row"),
        (lambda text: text.replace("words/32", "words/31"), "embedder's size"),
        (lambda text: text.replace('"tags": ["a"]', '"tags": 3'), "line 2: tags"),
        (lambda text: text.replace('"withheld": {}', '"held": {}'), "line 4"),
    ],
)
@pytest.mark.only_on("sqlite")
def test_a_damaged_export_is_refused_whole(export, target, damage, message):
    export.write_text(damage(export.read_text()))

    with pytest.raises(InputError, match=message):
        target.import_(export)
    assert target.agents() == []


def test_a_clash_of_workflow_versions_imports_nothing(export, target):
    target.agent("support").workflows.save("refunds", "1. Mine")

    with pytest.raises(ConflictError, match="workflows"):
        target.import_(export)
    assert list(target.agent("support").memories.list(all_users=True)) == []


def test_imported_vectors_of_another_embedder_are_never_compared(export, db):
    with Hardwon(db, embedder=WordEmbedder("other", 32)) as hardwon:
        memories = hardwon.agent("support").memories
        memories.add("mine")
        hardwon.import_(export)

        with pytest.raises(EmbedderChangedError):
            memories.search("boat", user="ivo")
        hardwon.reembed()
        assert memories.search("boat", user="ivo")[0].text == "boat"


@pytest.mark.only_on("sqlite")
def test_an_export_never_overwrites_the_database(hw, db):
    with pytest.raises(InputError, match="the database itself"):
        hw.export(db)


@pytest.mark.only_on("sqlite")
def test_what_is_no_path_is_named(hw):
    for call in (hw.export, hw.import_, hw.agent().replay):
        with pytest.raises(InputError, match="path of a file"):
            call(None)
