"""Local models: each is used as its configuration says, and known by its content."""

import inspect
import json
import multiprocessing
import os
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from datetime import UTC, datetime

import numpy as np
import onnx as onnx_format
import pytest
from huggingface_hub import try_to_load_from_cache
from hypothesis import given
from hypothesis import strategies as st
from onnx import TensorProto, helper, numpy_helper

from hardwon import EmbedderChangedError, EmbedderError, Hardwon, InputError
from hardwon.embedding import onnx
from hardwon.embedding.downloads import EIGHT_BIT, FULL_PRECISION, MINILM, cached_folder
from hardwon.embedding.embedder import Encoder, unit
from hardwon.embedding.onnx import OnnxEmbedder
from hardwon.embedding.sessions import load_tokenizer
from tests.embedders import WordEmbedder

pytestmark = pytest.mark.only_on("sqlite")
TABLE = np.random.default_rng(0).normal(size=(30_522, 4)).astype(np.float32)


def tiny_model(folder, files=(), table=TABLE):
    """Each token's state is its row of the table."""
    folder.mkdir(parents=True)
    ids = helper.make_tensor_value_info("input_ids", TensorProto.INT64, [None, None])
    states = helper.make_tensor_value_info("states", TensorProto.FLOAT, None)
    lookup = helper.make_node("Gather", ["table", "input_ids"], ["states"])
    graph = helper.make_graph([lookup], "tiny", [ids], [states], [numpy_helper.from_array(table, "table")])
    onnx_format.save(
        helper.make_model(graph, opset_imports=[helper.make_opsetid("", 18)], ir_version=9), folder / "model.onnx"
    )
    (folder / "tokenizer.json").symlink_to(MINILM.file("tokenizer.json"))
    for name, content in dict(files).items():
        (folder / name).parent.mkdir(exist_ok=True)
        (folder / name).write_text(content if isinstance(content, str) else json.dumps(content))
    return folder


def states(text):
    return TABLE[load_tokenizer(MINILM.file("tokenizer.json")).encode(text).ids]


@pytest.mark.parametrize(
    ("mode", "pool"),
    [
        ("mean_tokens", lambda it: it.mean(0)),
        ("cls_token", lambda it: it[0]),
        ("max_tokens", lambda it: it.max(0)),
        ("lasttoken", lambda it: it[-1]),
    ],
)
def test_a_model_is_pooled_as_it_says(tmp_path, mode, pool):
    embedder = OnnxEmbedder(tiny_model(tmp_path / "m", {"1_Pooling/config.json": {f"pooling_mode_{mode}": True}}))
    texts = ["a boat", "a red boat on the lake"]
    assert embedder.embed(texts) == pytest.approx(np.stack([pool(states(it)) for it in texts]), abs=1e-6)


@pytest.mark.parametrize(
    "files",
    [
        {"config_sentence_transformers.json": {"prompts": {"query": "query: ", "document": "passage: "}}},
        {"README.md": 'Each text starts with "query: " or "passage: ".'},
    ],
)
def test_queries_and_passages_get_their_prefixes(tmp_path, files):
    embedder = OnnxEmbedder(tiny_model(tmp_path / "m", files))
    assert embedder.embed(["boat"])[0] == pytest.approx(states("query: boat").mean(0), abs=1e-6)
    assert embedder.embed_passages(["boat"])[0] == pytest.approx(states("passage: boat").mean(0), abs=1e-6)


def test_unrelated_texts_are_far_apart_even_if_all_of_a_models_vectors_are_alike(tmp_path):
    table = np.random.default_rng(0).normal(0.7, size=(30_522, 64)).astype(np.float32)
    embedder, texts = (
        OnnxEmbedder(tiny_model(tmp_path / "m", table=table)),
        ["a red boat on the lake", "takes oat milk in her tea"],
    )
    assert np.vecdot(*unit(embedder.embed(texts))) > 0.7
    assert abs(np.vecdot(*Encoder(embedder).encode(texts))) < 0.3


def test_a_model_is_known_by_its_content_and_not_by_its_folder(db, tmp_path):
    first, copy = tiny_model(tmp_path / "a/all-MiniLM-L6-v2"), tiny_model(tmp_path / "copy")
    retrained = tiny_model(tmp_path / "b/all-MiniLM-L6-v2", table=TABLE + 1)
    pooled_otherwise = tiny_model(tmp_path / "c", {"1_Pooling/config.json": {"pooling_mode_cls_token": True}})
    with Hardwon(db, embedder=first) as hardwon:
        hardwon.agent().memories.add("a boat")
    with Hardwon(db, embedder=copy) as hardwon:
        assert hardwon.agent().memories.search("boat")[0].text == "a boat"
    for other in (retrained, pooled_otherwise):
        with Hardwon(db, embedder=other) as hardwon, pytest.raises(EmbedderChangedError):
            hardwon.agent().memories.search("boat")


@pytest.mark.parametrize(
    ("files", "why"),
    [
        ({"modules.json": [{"type": "sentence_transformers.models.Dense"}]}, "has a Dense module"),
        ({"1_Pooling/config.json": {"pooling_mode_weightedmean_tokens": True}}, "pools in a way"),
        ({"modules.json": [{"type": "sentence_transformers.models.Pooling"}]}, "lacks 1_Pooling"),
        ({"config.json": "{"}, "cannot be read"),
    ],
)
def test_a_model_that_would_be_used_wrongly_is_refused(tmp_path, files, why):
    with pytest.raises(EmbedderError, match=why):
        OnnxEmbedder(tiny_model(tmp_path / "m", files)).embed(["boat"])


def test_vectors_in_full_precision_go_on_working_with_the_8_bit_default(db, tmp_path, encoder):
    (folder := tmp_path / "any name").mkdir()
    for name in (FULL_PRECISION, "tokenizer.json"):
        (folder / name.removeprefix("onnx/")).symlink_to(MINILM.file(name))
    with Hardwon(db, embedder=folder) as hardwon:
        hardwon.agent().memories.add_many([{"text": "Leaves the car on level 3"}, {"text": "Takes oat milk"}])
    with Hardwon(db) as hardwon:
        assert hardwon.agent().memories.search("parking")[0].text == "Leaves the car on level 3"
    assert np.vecdot(*(it.encode(["Takes oat milk"])[0] for it in (encoder, Encoder(OnnxEmbedder(folder))))) > 0.98


def test_a_cached_file_is_found_where_the_hub_put_it(encoder):
    assert str(MINILM.here(EIGHT_BIT)) == try_to_load_from_cache(MINILM.repository, EIGHT_BIT, revision=MINILM.revision)


@given(st.lists(st.sampled_from(["7f3a", "-", " ", "游泳", "word "]), max_size=600).map("".join))
def test_passages_cover_a_text_and_the_model_reads_each_to_its_end(encoder, text):
    parts, tokenizer = encoder.embedder.split(text), load_tokenizer(MINILM.file("tokenizer.json"))
    assert max(len(tokenizer.encode(it)) for it in parts) <= 256
    assert text.startswith(parts[0])
    assert text.endswith(parts[-1])
    assert sum(map(len, parts)) >= len(text)


def test_the_end_of_a_text_of_many_tokens_is_found_by_its_meaning(agent):
    codes = " ".join(f"x{n}q-{n}" for n in range(100))
    agent.memories.add_many([{"text": f"{codes} We sail the boat to the island on Sunday"}, {"text": "Takes oat milk"}])
    assert len(agent._env.encoder.encode_passages([agent.memories.search("island")[0].text])[0]) > 1


def test_a_vector_does_not_depend_on_its_company_or_thread(encoder):
    texts = [f"note {n} " + "about the boat " * (n % 3) for n in range(12)]
    with ThreadPoolExecutor(4) as threads:
        alone = np.concatenate(list(threads.map(lambda it: encoder.embedder.embed([it]), texts)))
    assert np.array_equal(encoder.embedder.embed(texts), alone)


@pytest.mark.filterwarnings("ignore:.*fork:DeprecationWarning")
def test_a_child_forked_while_another_thread_loads_a_model_can_embed(encoder):
    child = multiprocessing.get_context("fork").Process(target=encoder.encode, args=[["in the child"]], daemon=True)
    with inspect.getclosurevars(onnx._load).nonlocals["loading"].lock:
        child.start()
    child.join(20)
    assert child.exitcode == 0


def test_the_multilingual_choice_finds_a_memory_in_other_words_and_languages(db):
    with Hardwon(db, embedder="multilingual") as hardwon:
        memories = hardwon.agent().memories
        memories.add_many(
            [
                {"text": it}
                for it in ("Mein Auto steht in der Tiefgarage", "Ich vertrage keine Milch", "Der Zug fährt um acht")
            ]
        )
        found = [memories.search(it, limit=1)[0].text for it in ("¿Dónde aparqué el coche?", "Laktoseintoleranz")]
    assert found == ["Mein Auto steht in der Tiefgarage", "Ich vertrage keine Milch"]


def test_reranking_tells_an_answer_from_a_text_that_only_shares_its_words(agent):
    texts = ["Who wrote the report, and who reviewed the report, is unknown", "The report was written by Mara"]
    agent.memories.add_many([{"text": it} for it in (*texts, "Takes oat milk")])
    plain, reranked = (
        {it.text: it.score for it in agent.memories.search("Who wrote the report?", rerank=flag)}
        for flag in (False, True)
    )

    assert reranked["Takes oat milk"] < plain["Takes oat milk"]
    assert reranked[texts[1]] > plain[texts[1]]
    assert agent.memories.search(texts[1], rerank=True, limit=1)[0].score == pytest.approx(1)
    with pytest.raises(InputError, match="at most 100"):
        agent.memories.search("report", rerank=True, limit=101)


def test_a_turn_embeds_no_text_twice(db):
    calls = []
    with Hardwon(db, embedder=WordEmbedder(before=calls.extend)) as hardwon:
        episode = hardwon.agent().begin("Plan the lunch", user="una")
        episode.finish("- Pizza")
        episode.feedback("Never use bullet points")
        hardwon.agent().begin("Never use bullet points", user="una").check("Pizza")
    assert calls == ["Plan the lunch", "Never use bullet points"]


def test_reranking_reads_the_passage_that_matched(agent):
    long = "The committee met and discussed the budget at length. " * 100 + "The spare key is under the flowerpot."
    agent.memories.add_many([{"text": it} for it in (long, "Keeps a spare tyre in the garage", "Takes oat milk")])
    assert agent.memories.search("where is the spare key?", rerank=True)[0].text == long


def test_a_cache_with_only_full_precision_serves_with_no_download(tmp_path, monkeypatch):
    weights = MINILM.file(FULL_PRECISION)
    monkeypatch.setenv("HF_HUB_CACHE", str(tmp_path))
    (old := cached_folder(MINILM.repository) / "snapshots" / MINILM.revision / FULL_PRECISION).parent.mkdir(
        parents=True
    )
    old.symlink_to(weights)
    assert MINILM.file(EIGHT_BIT, FULL_PRECISION) == old


def test_the_defaults_weights_with_other_words_are_another_model(tmp_path):
    (tmp_path / "model_quantized.onnx").symlink_to(MINILM.file(EIGHT_BIT))
    words = MINILM.file("tokenizer.json").read_text("utf-8").replace('"boat":', '"taob":')
    (tmp_path / "tokenizer.json").write_text(words, "utf-8")
    assert OnnxEmbedder(tmp_path).name != OnnxEmbedder().name


def test_a_forked_child_exits():
    script = """
import os, signal, sys
from hardwon.embedding.onnx import OnnxEmbedder
OnnxEmbedder().embed(["boat"])
if not os.fork():
    signal.alarm(10)
    sys.exit(0)
sys.exit(os.waitstatus_to_exitcode(os.wait()[1]))
"""
    assert (
        subprocess.run(
            [sys.executable, "-c", script], env=os.environ | {"HARDWON_THREADS": "2"}, check=False
        ).returncode
        == 0
    )


def test_a_turn_that_is_said_again_keeps_its_place(agent):
    talk = ["Ana: are you allergic to nuts?", "Ben: yes", "Ana: do you smoke?", "Ben: no", "Ana: pizza?", "Ben: yes"]
    for is_again in (False, True):
        added = agent.memories.add_many([{"text": it, "session": "s"} for it in talk])
        assert [it.duplicate for it in added] == [is_again] * 6
    assert not agent.memories.add("Ben: no", session="s", at=datetime(2020, 1, 1, tzinfo=UTC)).duplicate
    assert len(list(agent.memories.list())) == 7


def test_a_note_about_a_speaker_beats_their_small_talk(agent):
    talk = ["Ana: hey", "Ben: yo", "Ana: sis is getting married", "Ben: where", "Ana: Porto", "Ben: nice"]
    agent.memories.add_many([{"text": it, "session": "s"} for it in talk])
    note = agent.memories.add("Ben works as a baker")
    assert agent.memories.search("What is Ben's job?")[0].id == note.id
