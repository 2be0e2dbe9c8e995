"""Search rows are only a quicker way to load what the memories' rows say."""

import threading
from datetime import timedelta
from hashlib import sha256
from itertools import count

import numpy as np
import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st
from sqlalchemy import event, select

from hardwon import Hardwon, indexes
from hardwon.search.index import Index
from hardwon.search.ranking import search
from hardwon.search.search_rows import make_search_rows
from hardwon.store.schema.indexes import search_rows
from tests.embedders import WordEmbedder
from tests.search.stores import FACTS, THEN, memory


@pytest.fixture
def hw(db):
    with Hardwon(db, embedder=WordEmbedder()) as hardwon:
        yield hardwon


def search_rows_of(hw):
    with hw._database.read() as connection:
        return connection.execute(select(search_rows).order_by(search_rows.c.id)).all()


def run(hw, statement):
    with hw._database.write() as connection:
        connection.execute(statement)


def afresh(hw, query="peanuts", *, agent="support", **options):
    hw._tenant._cache.clear()
    return hw.agent(agent).memories.search(query, **options)


texts = st.lists(st.sampled_from(["red", "fox", "Ada: hen", "today", "the"]), min_size=1, max_size=3).map(" ".join)
changes = {
    "metadata": st.sampled_from([{}, {"n": 1}, {"n": [2, "é"]}]),
    "tags": st.sampled_from([(), ("x",)]),
    "at": st.integers(0, 2).map(lambda days: THEN + timedelta(days=days)),
}
placing = {"user": st.sampled_from([None, "una", "una", "ivo"]), "session": st.sampled_from([None, "s", "t"])}
steps = st.one_of(
    st.tuples(st.just("add"), st.lists(st.fixed_dictionaries({"text": texts, **placing, **changes}), max_size=5)),
    st.tuples(st.just("update"), st.fixed_dictionaries({"importance": st.floats(0, 1)}, optional={"text": texts})),
    st.tuples(st.sampled_from(["delete", "lose its search row", "restart"]), st.none()),
)
_agents = count()


@settings(max_examples=15, suppress_health_check=[HealthCheck.function_scoped_fixture])
@given(st.lists(st.tuples(steps, st.integers(0, 99)), min_size=4, max_size=10), texts)
def test_after_any_history_a_search_gives_what_an_index_built_from_the_rows_gives(hw, history, query):
    agent = hw.agent(f"a{next(_agents)}")
    memories, encoder = agent.memories, agent._env.encoder
    for (step, values), pick in history:
        stored = list(memories.list(all_users=True))
        one = stored[pick % len(stored)] if stored else None
        if step == "add":
            memories.add_many(values)
        elif step == "restart":
            hw._tenant._cache.clear()
        elif one and step == "update":
            memories.update(one.id, user=one.user, **values)
        elif one and step == "delete":
            memories.delete(one.id, user=one.user)
        elif one:
            run(hw, search_rows.delete().where(search_rows.c.id == one.id))
            hw._tenant._cache.clear()

        # One index for each owner: a user's session does not run on into an agent-wide one of the same name.
        rebuilt, visible = {None: Index(), "una": Index()}, list(memories.list(user="una"))
        for each in visible:
            rebuilt[each.user].put([each], encoder.encode_passages([each.text]))
        hits = memories.search(query, user="una", limit=99)
        assert hits == search([*rebuilt.values()], query, encoder.encode([query])[0], limit=99)
        assert {hit.id: (hit.metadata, hit.at, hit.updated_at) for hit in hits} == {
            each.id: (each.metadata, each.at, each.updated_at) for each in visible
        }


def test_a_first_search_after_ordinary_writes_is_one_read_of_search_rows(hw, agent):
    first, second, *_ = agent.memories.add_many({"text": fact} for fact in FACTS)
    agent.memories.update(first.id, importance=1)
    agent.memories.delete(second.id)
    agent.memories.add("Avoids peanuts")
    statements = []
    event.listen(hw._database.backend.engine, "before_cursor_execute", lambda *call: statements.append(call[2]))

    assert len(afresh(hw, limit=99)) == len(FACTS)
    assert sum("memory_cards" in statement for statement in statements) == 1


def test_no_search_row_outlives_its_memory_or_its_words(hw, agent):
    edited, deleted, _ = agent.memories.add_many({"text": f"quillfrost {n}", "user": "uvw"[n]} for n in range(3))
    agent.memories.update(edited.id, user="u", text="plain")
    agent.memories.delete(deleted.id, user="v")
    hw.erase(user="w")

    (search_row,) = search_rows_of(hw)
    assert (search_row.text, search_row.terms) == ("plain", make_search_rows([memory("plain")], [None]).terms[0])


@pytest.mark.parametrize(
    "spoil",
    [
        search_rows.delete(),
        search_rows.update().values(recipe=0, terms=b""),
        search_rows.update().values(embedder="another/8", codes=b""),
    ],
)
def test_cards_that_are_missing_or_of_another_make_are_made_again(hw, agent, spoil):
    agent.memories.add_many({"text": fact} for fact in FACTS)
    hits, search_rows = afresh(hw), search_rows_of(hw)
    run(hw, spoil)

    assert afresh(hw) == hits
    assert search_rows_of(hw) == search_rows


def test_a_search_that_cannot_save_search_rows_does_not_wait_for_the_writer(db, hw, agent):
    agent.memories.add("Is allergic to peanuts")
    run(hw, search_rows.delete())

    with Hardwon(db, embedder=None) as other, other._database.write():
        assert len(afresh(hw)) == 1
    assert search_rows_of(hw) == []


@pytest.mark.only_on("sqlite")
def test_a_database_that_refuses_writes_is_still_searched(hw, agent):
    agent.memories.add("Is allergic to peanuts")
    run(hw, search_rows.delete())
    event.listen(hw._database.backend.engine, "checkout", lambda raw, *_: raw.execute("PRAGMA query_only=1"))

    assert len(afresh(hw)) == 1
    assert search_rows_of(hw) == []


def test_a_search_row_is_not_saved_for_a_user_who_was_erased_while_it_was_made(db, hw, agent):
    agent.memories.add("Parks on level 3")
    with Hardwon(db, embedder=None) as other:
        other.agent("support").memories.add("quillfrost", user="una")
        agent._env.encoder.embedder.before = lambda texts: "quillfrost" in texts and other.erase(user="una")
        afresh(hw, user="una")

    assert [search_row.text for search_row in search_rows_of(hw)] == ["Parks on level 3"]


@pytest.mark.only_on("sqlite")
def test_loading_one_user_keeps_no_other_waiting(hw, agent):
    loading, done = threading.Event(), threading.Event()
    env, state = agent._env, agent._env.state(None)
    family = (env.tenant, env.agent, "memories")
    other = next(u for u in "abcdefgh" if env.cache.user_lock(family, u) is not env.cache.user_lock(family, "una"))
    waited = []

    def catch_up(index, env, scope, *_):
        if scope.user == "una":
            loading.set()
            waited.append(done.wait(5))

    def use(user):
        with indexes.current(env, indexes.Kind("memories", "memories", lambda _: Index(), catch_up), user, state):
            pass

    (slow := threading.Thread(target=use, args=["una"])).start()
    loading.wait(5)
    use(other)
    done.set()
    slow.join()
    assert waited == [True]


def test_the_bytes_of_a_search_row_change_only_with_its_format():
    """If this fails, raise `_FORMAT` in search/search_rows.py, or stores will hold rows that no query matches."""
    text = "Ada: Yesterday I wasn't running C++ in src/app.py, café Отчёты 游泳 ☕ running"
    search_row = make_search_rows([memory(text, id="a", tags=("x",))], [np.array([[0.6, -0.8]], np.float32)])
    assert sha256(f"Cards{repr(search_row).removeprefix('SearchRows')}".encode()).hexdigest()[:16] == "317028879c219c6b"
