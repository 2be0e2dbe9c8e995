"""A search of a large scope on PostgreSQL gives what the search in a process gives."""

import inspect
import random
from contextlib import ExitStack
from datetime import UTC, datetime, timedelta

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from hardwon import Hardwon
from hardwon.memories import large, search
from hardwon.records.filters import Filter
from hardwon.store.schema.indexes import search_rows
from tests.api import test_memories as behaviour
from tests.embedders import WordEmbedder
from tests.memories.db_indexes import assert_agree, catch_up, held, in_process, index_from

pytestmark = pytest.mark.only_on("postgresql")

WORDS = [f"{head}{tail}" for head in ("kor", "mil", "dun", "pav", "zet") for tail in "aiouxbdfgkmp"]
THEN = datetime(2024, 1, 1, tzinfo=UTC)
VALUES = [
    True,
    False,
    0,
    1,
    2.0,
    2.5,
    None,
    "",
    "1",
    "a",
    "B",
    "ab",
    "é",
    [],
    [0],
    ["a", 1],
    [["a"]],
    {"k": 1},
    [{"k": 2}],
]


def notes(count, seed=0, **fixed):
    chance = random.Random(seed)
    return [
        {
            "text": " ".join(chance.choices(WORDS, k=chance.randint(3, 9))),
            "metadata": {"n": number, **{key: chance.choice(VALUES) for key in "jk" if chance.random() < 0.8}},
            "tags": chance.sample("xyz", chance.randint(0, 2)),
            "importance": chance.choice([0.4, 0.5, 0.5, 0.6]),
            "at": THEN + timedelta(hours=chance.randrange(9_000)),
            "expires_at": THEN if number % 50 == 49 else None,
            **fixed,
        }
        for number in range(count)
    ]


@pytest.fixture(scope="module")
def filled(postgresql_server):
    """A large agent-wide scope, a large user and a small one: by meaning, and by words alone."""
    with ExitStack() as stack:
        index_from(stack.enter_context(pytest.MonkeyPatch.context()), 300)
        db = stack.enter_context(postgresql_server.scratch())
        both = [stack.enter_context(Hardwon(db, embedder=it)).agent().memories for it in (WordEmbedder(size=48), None)]
        both[0].add_many(notes(900) + notes(400, 1, user="una") + notes(20, 2, user="ivo"))
        assert [catch_up(memories) for memories in both] == [1_300, 1_300]
        yield both


values = st.sampled_from([*VALUES, "\0", "\ud800", "\\u0000", "%s'", 10**30])
keys = st.sampled_from(["j", "k", "k", "\0"])
bounds = st.sampled_from([0, 1.5, 2, "", "B", "a", "a\0", "\ud800"])
comparisons = st.one_of(
    st.dictionaries(st.sampled_from(["eq", "ne"]), values, min_size=1),
    st.dictionaries(st.sampled_from(["gt", "gte", "lt", "lte"]), bounds, min_size=1, max_size=2),
    st.fixed_dictionaries({"in": st.lists(values, max_size=3)}),
    st.fixed_dictionaries({"contains": values | st.just({"k": {"gt": 1}}) | st.just({})}),
)
wheres = st.recursive(
    st.dictionaries(keys, comparisons, min_size=1, max_size=1),
    lambda inner: st.dictionaries(st.sampled_from(["and", "or", "not"]), st.lists(inner, max_size=2), min_size=1),
    max_leaves=3,
)
times = st.integers(0, 370).map(lambda days: THEN + timedelta(days=days))
narrowings = st.fixed_dictionaries(
    {},
    optional={"tags": st.sampled_from([["x"], ["x", "y"]]), "since": times, "min_importance": st.just(0.5)},
)
queries = st.lists(st.sampled_from(WORDS), min_size=1, max_size=4).map(" ".join)


@settings(max_examples=80)
@given(where=wheres, more=narrowings)
def test_a_filter_keeps_in_the_database_what_it_keeps_in_a_process(filled, where, more):
    everything = {"where": {"and": [where, {"n": {"lt": 80}}]}, "limit": 100, **more}

    found = filled[0].search("kora", **everything)

    assert {hit.id for hit in found} == {hit.id for hit in in_process(filled[0], "kora", **everything)}


@pytest.mark.parametrize("by_meaning", [True, False])
def test_results_and_scores_agree_with_the_exact_ranking(filled, by_meaning):
    memories, same = filled[not by_meaning], []

    @settings(max_examples=25)
    @given(
        query=queries | queries.map("{} in March 2024".format),
        user=st.sampled_from([None, "una", "ivo"]),
        limit=st.sampled_from([1, 10, 60]),
        where=st.none() | wheres,
        more=narrowings,
    )
    def agree(query, more, **arguments):
        found = {hit.id: hit.score for hit in memories.search(query, **arguments, **more)}
        ranking = in_process(memories, query, **arguments | {"limit": 2_000}, **more)
        expected = ranking[: arguments["limit"]]

        assert len(found) == len(expected)
        assert found.keys() <= {hit.id for hit in ranking}
        # Age counts from the newest of the best matches. Where that one is missed, a score is off by age's weight.
        assert found == pytest.approx({hit.id: hit.score for hit in ranking if hit.id in found}, abs=0.04)
        same.extend(found.get(hit.id) == pytest.approx(hit.score, abs=1e-5) for hit in expected)

    agree()
    assert sum(same) / len(same) >= 0.95


@pytest.mark.parametrize("embedder", [WordEmbedder(size=48), None])
def test_no_filter_shortens_a_result_while_another_server_writes(db, monkeypatch, embedder):
    index_from(monkeypatch, 50)
    chance = random.Random(0)
    with Hardwon(db, embedder=embedder) as here, Hardwon(db, embedder=embedder) as there:
        memories, theirs = here.agent().memories, there.agent().memories
        for turn in range(2):
            for user in (None, "una"):
                theirs.add_many(notes(60, f"{turn}{user}", user=user, session=chance.choice([None, "s", "t"])))
            if turn == 0:
                catch_up(theirs)
                with there._database.write() as connection:
                    connection.execute(search_rows.delete().where(search_rows.c.text < "mil"))
            for it in theirs.search("kora mili", user="una", limit=8)[::2]:
                theirs.delete(it.id, user=it.user)
            for it in theirs.search("kora mili", user="una", limit=3):
                theirs.update(it.id, user=it.user, metadata={"n": chance.randrange(60)})

            for keep in ({}, {"where": {"n": {"lt": 6}}}, {"session": "s", "tags": ["x"]}):
                found = {hit.id: hit.metadata for hit in memories.search("kora mili", user="una", **keep)}
                passing = in_process(memories, "kora mili", user="una", limit=999, **keep)
                assert len(found) == min(len(passing), 10)
                assert found == {hit.id: hit.metadata for hit in passing if hit.id in found}


def test_a_server_holds_only_the_small_scopes(filled):
    memories = filled[0]
    memories._env.cache.clear()

    assert len(memories.search("kora", user="una")) == len(memories.search("kora", user="ivo")) == 10
    assert held(memories) == 20


@pytest.mark.parametrize("by_meaning", [True, False])
def test_a_limit_beyond_any_graph_search_is_filled(filled, by_meaning):
    assert len(assert_agree(filled[not by_meaning], " ".join(WORDS[:20]), user="una", limit=5_000)) > 1_000


def test_a_vendors_ranking_is_filled_with_what_shares_no_word(filled):
    env, any_of = filled[1]._env, [Filter(where={"n": 7}), Filter(tags=["x", "y"], min_importance=0.6)]

    ranked = search.rank(env, env.scope("una"), "unheard", any_of, limit=5, own_only=True)

    own = [it for it in filled[1].list(user="una") if it.user and any(keep.accepts(it) for keep in any_of)]
    assert ranked == [(it, 0) for it in sorted(own, key=lambda it: (it.importance, it.at, it.id), reverse=True)[:5]]


def test_a_rare_word_and_the_very_text_are_found_whatever_their_vectors(db, monkeypatch):
    class Blind(WordEmbedder):
        def embed(self, texts):
            return super().embed([text if text.startswith(tuple(WORDS)) else str(len(text)) for text in texts])

    index_from(monkeypatch, 100)
    with Hardwon(db, embedder=Blind(size=512)) as hardwon:
        memories = hardwon.agent().memories
        memories.add_many(
            [*notes(200), {"text": "Order AB-77120 is late"}, {"text": "我每周三晚上去游泳"}, {"text": "the"}]
        )
        catch_up(memories)

        for query, text in [("ab-77120", "Order AB-77120 is late"), ("游泳", "我每周三晚上去游泳"), ("the", "the")]:
            assert assert_agree(memories, query, limit=1)[0].text == text


def test_a_turn_gains_from_its_neighbours_on_the_database_index_and_off_it(agent, monkeypatch):
    index_from(monkeypatch, 50)
    talk = [f"Ada: the {word} crate arrived" for word in WORDS]
    talk[30:32] = ["Ben: which instrument do you play?", "Ada: mostly the cello, since school"]
    agent.memories.add_many([{"text": text, "session": "s"} for text in [*talk, "Ben: where did you go on holiday?"]])
    catch_up(agent.memories)
    agent.memories.add("Ada: two weeks in Portugal", session="s")

    answers = {
        "Which instrument does Ada play?": talk[31],
        "Where did Ada go on holiday?": "Ada: two weeks in Portugal",
    }
    for question, answer in answers.items():
        assert answer in [hit.text for hit in agent.memories.search(question, limit=3, session="s")]
        assert answer in [hit.text for hit in in_process(agent.memories, question, limit=3)]


@pytest.mark.parametrize("size", [1, 4_096, 17_000])
def test_vectors_of_any_size_are_searched(db, monkeypatch, size):
    index_from(monkeypatch, 10)
    with Hardwon(db, embedder=WordEmbedder(size=size)) as hardwon:
        memories = hardwon.agent().memories
        memories.add_many(notes(25))

        assert catch_up(memories) == 25
        assert len(assert_agree(memories, "kora mili", limit=2)) == 2


def _behaviour_tests():
    """Those that search, each with its first set of parameters. The one about paging is slow, and adds nothing here."""
    for name, test in vars(behaviour).items():
        if name.startswith("test_") and "every_page" not in name and "search(" in inspect.getsource(test):
            marks = [mark.args for mark in getattr(test, "pytestmark", []) if mark.name == "parametrize"]
            given = [dict(zip(k, v[0], strict=True)) if isinstance(k, tuple) else {k: v[0]} for k, v in marks]
            yield pytest.param(test, given[0] if given else {}, id=name)


words_only = behaviour.words_only


@pytest.mark.parametrize(("test", "parameters"), list(_behaviour_tests()))
def test_memories_behave_the_same_on_a_database_index(db, monkeypatch, request, test, parameters):
    def caught_up(env, *arguments, ready=search.ready_db_indexes):
        large.catch_up(env)
        used.extend(db_indexes := ready(env, *arguments))
        return db_indexes

    used = []
    index_from(monkeypatch, 1)
    monkeypatch.setattr(search, "ready_db_indexes", caught_up)

    wanted = inspect.signature(test).parameters.keys() - parameters.keys()
    test(**parameters, **{name: request.getfixturevalue(name) for name in wanted})

    assert used or "share_nothing" in test.__name__
