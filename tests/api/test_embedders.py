import io
import shutil

import numpy as np
import pytest

from hardwon import EmbedderChangedError, EmbedderError, Hardwon
from hardwon.embedding.downloads import EIGHT_BIT, MINILM
from tests.embedders import WordEmbedder

pytestmark = pytest.mark.only_on("sqlite")
both_databases = pytest.mark.only_on("sqlite", "postgresql")


def fill(db, embedder, memories=3):
    with Hardwon(db, embedder=embedder) as hardwon:
        agent = hardwon.agent()
        agent.memories.add_many([{"text": f"note number{n}", "user": "una"} for n in range(memories)])
        agent.begin("card lost").outcome(expected="cards")
        agent.teach("Never use emoji")
        agent.workflows.save("refunds", "1. Check the order")


class Broken:
    name = "broken"

    def __init__(self, answer):
        self.embed = answer


@pytest.mark.parametrize(
    ("answer", "message"),
    [
        (lambda texts: 1 / 0, "failed: division by zero"),
        (lambda texts: np.ones((4, 8)), "one vector for each text"),
        (lambda texts: np.full((len(texts), 8), np.nan), "NaN"),
        (lambda texts: [[1.0] * (n + 1) for n in range(len(texts))], "failed"),
    ],
)
@both_databases
def test_a_failing_embedder_stores_nothing(db, answer, message):
    with Hardwon(db, embedder=Broken(answer)) as hardwon:
        with pytest.raises(EmbedderError, match=message):
            hardwon.agent().memories.add_many([{"text": f"text {n}"} for n in range(5)])

        assert list(hardwon.agent().memories.list()) == []


@pytest.mark.parametrize("new", [WordEmbedder("first", 12), WordEmbedder("second", 8)])
@both_databases
def test_a_changed_embedder_is_noticed_but_export_and_erase_work(db, new):
    fill(db, WordEmbedder("first", 8))
    with Hardwon(db, embedder=new) as hardwon:
        agent = hardwon.agent()
        for call in (agent.memories.search, agent.memories.add, agent.begin, agent.teach):
            with pytest.raises(EmbedderChangedError, match=f"first/8.*{new.name}/{new.size}.*reembed"):
                call("Never write a note")

        hardwon.export(exported := io.StringIO())
        assert exported.getvalue().count('"embedder": "first/8"') == 6
        assert hardwon.erase(user="una")["memories"] == 3


@both_databases
def test_an_interrupted_re_embedding_resumes_and_keeps_everything(db):
    fill(db, WordEmbedder("first"), memories=300)

    def interrupt(done, total):
        raise KeyboardInterrupt

    new = WordEmbedder("second", 64)
    with Hardwon(db, embedder=new) as hardwon:
        with pytest.raises(KeyboardInterrupt):
            hardwon.reembed(progress=interrupt)
        with pytest.raises(EmbedderChangedError, match="has not finished"):
            hardwon.agent().memories.search("note", user="una")

        assert hardwon.reembed() == 303 - 128
        assert hardwon.agent().memories.search("number299", user="una")[0].text == "note number299"
        assert hardwon.agent().brief("card lost").suggestion.answer == "cards"


@both_databases
def test_a_store_works_by_words_with_no_embedder_and_takes_one_again_later(db):
    fill(db, WordEmbedder(size=64))
    with Hardwon(db, embedder=None) as hardwon:
        hardwon.agent().memories.add("written blind", user="una")
        assert hardwon.agent().brief("lost card").suggestion.answer == "cards"

    with Hardwon(db, embedder=WordEmbedder(size=64)) as hardwon:
        assert hardwon.agent().memories.search("blind", user="una")[0].text == "written blind"
        assert hardwon.reembed() == 1


def test_a_copy_of_the_default_model_in_a_folder_stands_in_for_it(agent, db, tmp_path, monkeypatch):
    agent.memories.add("Leaves the car on level 3")
    folder = tmp_path / "all-MiniLM-L6-v2"
    (folder / "onnx").mkdir(parents=True)
    for name in (EIGHT_BIT, "tokenizer.json"):
        shutil.copy(MINILM.file(name), folder / name)
    monkeypatch.setenv("HARDWON_EMBEDDER", str(folder))

    with Hardwon(db) as hardwon:
        assert hardwon.agent("support").memories.search("parking") == agent.memories.search("parking")


def test_a_failed_download_says_what_to_do(db, monkeypatch):
    monkeypatch.setattr("huggingface_hub.constants.HF_HUB_OFFLINE", True)

    with Hardwon(db, embedder="nobody/no-model") as hardwon, pytest.raises(EmbedderError, match="set HARDWON_EMBEDDER"):
        hardwon.agent().memories.add("text")


def test_a_damaged_model_folder_is_named(db, tmp_path):
    for name in ("model.onnx", "tokenizer.json"):
        (tmp_path / name).write_text("not a model")

    with Hardwon(db, embedder=tmp_path) as hardwon, pytest.raises(EmbedderError, match=tmp_path.name):
        hardwon.agent().memories.add("text")
