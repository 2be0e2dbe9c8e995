from datetime import UTC, datetime, timedelta

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from hardwon.embedding.embedder import unit
from hardwon.records.errors import EmbedderChangedError
from hardwon.search.index import Index
from hardwon.search.ranking import RELEVANT, search
from tests.search.stores import FACTS, THEN, Store, memory

QUESTIONS = {
    "where is my car parked": FACTS[0],
    "any food allergies?": FACTS[1],
    "Book a flight to Oslo": FACTS[4],
    "what pet do they own": FACTS[3],
    "The customer wants 350 euros back": FACTS[9],
}


@pytest.fixture(params=["hybrid", "words only"])
def either(request, encoder):
    return encoder if request.param == "hybrid" else None


@pytest.mark.parametrize("session", [None, "one"])
def test_a_question_finds_its_fact_and_little_else_is_relevant(encoder, session):
    store = Store(encoder, [memory(fact, session=session) for fact in FACTS])
    for question, fact in QUESTIONS.items():
        relevant = store.texts(question, min_score=RELEVANT)
        assert relevant[0] == fact
        assert len(relevant) <= 2


@pytest.mark.parametrize("size", [1, 5, 10_000])
def test_an_unrelated_task_finds_nothing_relevant_in_a_store_of_any_size(encoder, size):
    index = Index()
    vectors = encoder.encode_passages(FACTS)
    index.put([memory(FACTS[row % 10]) for row in range(size)], [vectors[row % 10] for row in range(size)])

    def relevant(task):
        return [hit.text for hit in search([index], task, encoder.encode([task])[0], limit=1, min_score=RELEVANT)]

    for task in ("Explain how volcanoes form", "Translate this poem into Spanish", "Who won the 1998 World Cup?"):
        assert relevant(task) == []
    assert relevant("Which garage do I park in?") == [FACTS[0]]


def test_the_exact_text_is_first_and_the_last_to_be_cut(either):
    exact = "Bicycle tyre pressure is 5 bar"
    rival = memory("The bicycle tyre pressure is 5 bar!", importance=1, at=THEN + timedelta(days=400))
    store = Store(either, [memory(exact, importance=0), rival, *FACTS])
    everything = store.search(exact, limit=1000)
    for threshold in (0, 0.1, 0.5, 0.9):
        assert store.search(exact, limit=1000, min_score=threshold) == [h for h in everything if h.score >= threshold]
    assert store.texts(exact, min_score=1) == [exact]
    assert len(everything) == (12 if either else 2)


def test_a_rare_identifier_beats_texts_that_are_merely_alike(encoder):
    orders = [f"Order KX-{number} was delayed at customs" for number in range(4400, 4420)]
    store = Store(encoder, [*orders, "Sent a voucher for KX-4471"])
    assert store.texts("KX-4471")[0] == "Sent a voucher for KX-4471"


def test_the_end_of_a_long_text_is_found_and_a_long_query_works(either):
    long = "The committee reviewed the budget and adjourned. " * 120 + "The sauce needs tamarind."
    store = Store(either, [long, *FACTS])
    assert store.texts("tamarind")[0] == long
    assert store.texts(long * 30 + " ".join(map(str, range(5_000))))[0] == long


def test_of_equals_the_more_important_and_then_the_newer_leads(either):
    later = THEN + timedelta(days=90)
    store = Store(either, [memory("Parks on level 5", at=later), memory("Parks on level 3"), *FACTS[1:]])
    assert store.texts("parking level")[:2] == ["Parks on level 5", "Parks on level 3"]
    store.add(memory("Parks on level 2", importance=0.9), memory("Likes jazz", importance=1, at=later))
    assert store.texts("parking level")[:3] == ["Parks on level 2", "Parks on level 5", "Parks on level 3"]


def test_an_answer_gains_from_the_question_before_it_in_its_session(encoder):
    question, answer = "Ada: Where did you go on your honeymoon?", "Ben: We spent two weeks in Portugal."
    rival = "Ben: I go swimming on Mondays."
    query = "Where did Ben go on his honeymoon?"
    apart = Store(encoder, [question, answer, rival, *FACTS]).texts(query)
    together = Store(encoder, [memory(question, session="s"), memory(answer, session="s"), rival, *FACTS]).texts(query)
    assert apart.index(rival) < apart.index(answer)
    assert together.index(answer) < together.index(rival)


def test_a_date_in_the_query_favours_memories_from_then(either):
    months = {3: "Cooked a mushroom risotto", 6: "Cooked a lentil curry", 9: "Cooked a fish pie"}
    store = Store(either, [memory(text, at=THEN.replace(month=month)) for month, text in months.items()])
    assert store.texts("What did I cook in March?")[0] == months[3]
    assert store.texts("What did I cook on 14 June 2025?")[0] == months[6]


def test_an_expired_memory_never_shows(either):
    now = datetime.now(UTC)
    codes = [memory("Door code 1", expires_at=now), memory("Door code 2", expires_at=now + timedelta(hours=1))]
    assert Store(either, codes[:1]).texts("Door code 1") == []
    assert Store(either, codes).texts("Door code 1") == ["Door code 2"]


def test_a_filter_applies_before_the_limit(encoder):
    store = Store(encoder, [*FACTS, memory("Likes jazz", tags=("music",))])
    assert store.texts("parking", limit=1, tags=["music"]) == ["Likes jazz"]


def test_changing_a_hit_does_not_change_the_index():
    store = Store(None, [memory(metadata={"sizes": [1]})])
    store.search("note")[0].metadata["sizes"].append(2)
    assert store.search("note")[0].metadata == {"sizes": [1]}


def test_two_indexes_score_as_one(encoder):
    memories = [memory(fact) for fact in FACTS]
    parts = [Store(encoder, part).index for part in (memories[:2], [], memories[2:])]
    query = "The manager needs invoices for parking"
    assert search(parts, query, encoder.encode([query])[0], limit=10) == Store(encoder, memories).search(query)


def test_a_vector_of_another_size_is_refused(encoder):
    with pytest.raises(EmbedderChangedError, match="3 and 384 dimensions"):
        search([Store(encoder, FACTS[:1]).index], "parking", np.ones(3, np.float32), limit=1)


def _vectors(text):
    """One passage for each word, so that rows differ in their number of passages."""
    rows = [np.random.default_rng(list(word.encode())).random(8, np.float32) - 0.3 for word in text.split()]
    return unit(np.stack(rows))


ids = st.sampled_from("abcdefgh")
texts = st.lists(st.sampled_from(["red", "green", "fox", "hen"]), min_size=1, max_size=3).map(" ".join)
times = st.integers(0, 2).map(lambda days: THEN + timedelta(days=days))
memories = st.builds(memory, texts, id=ids, session=st.sampled_from([None, "s", "t"]), at=times)


@given(st.lists(st.tuples(st.lists(memories, max_size=6), st.lists(ids, max_size=4)), max_size=8), texts)
def test_after_any_writes_an_index_answers_like_a_fresh_one_and_a_limit_gives_a_prefix(steps, query):
    index, fresh, kept = Index(), Index(), {}
    for written, removed in steps:
        index.put(written, [_vectors(each.text) for each in written])
        index.remove(removed)
        kept = {key: each for key, each in (kept | {each.id: each for each in written}).items() if key not in removed}
    fresh.put([kept[key] for key in sorted(kept)], [_vectors(kept[key].text) for key in sorted(kept)])

    vector = _vectors(query)[0]
    hits = search([fresh], query, vector, limit=100)
    assert len(hits) == len(index) == len(kept)
    assert all(0 <= hit.score <= 1 for hit in hits)
    for limit in (0, 1, 2, 5, 100):
        assert search([index], query, vector, limit=limit) == hits[:limit]
