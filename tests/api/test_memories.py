import re
import time
from datetime import UTC, datetime, timedelta, timezone

import pytest
from hypothesis import given
from hypothesis import strategies as st

from hardwon import Hardwon, InputError, NotAllowedError, NotFoundError
from tests.embedders import WordEmbedder


def texts(memories):
    return [memory.text for memory in memories]


@pytest.fixture
def words_only(db):
    with Hardwon(db, embedder=None) as hardwon:
        yield hardwon.agent("support").memories


def test_a_memory_is_found_by_its_meaning(agent):
    agent.memories.add_many([{"text": "Takes oat milk in tea"}, {"text": "Leaves the car on level 3"}])

    assert texts(agent.memories.search("where is the vehicle parked?", limit=1)) == ["Leaves the car on level 3"]


def test_only_an_identical_add_gives_back_the_stored_memory(agent):
    first = agent.memories.add("Invoice 2041 was for 380 euros", metadata={"a": 1, "b": True})
    again = agent.memories.add("Invoice 2041 was for 380 euros", metadata={"b": True, "a": 1})
    others = agent.memories.add_many(
        [
            {"text": "Invoice 2042 was for 830 euros", "metadata": {"a": 1, "b": True}},
            {"text": first.text, "metadata": {"a": 1, "b": 1}},
            {"text": first.text, "metadata": first.metadata, "session": "s1"},
            {"text": first.text, "metadata": first.metadata, "user": "una"},
            {"text": "Room 12 has a projector"},
            {"text": "Room 12 has no projector"},
            {"text": "Room 12 has no projector"},
        ]
    )

    assert (first.duplicate, again.duplicate, again.id) == (False, True, first.id)
    assert [memory.duplicate for memory in others] == [False] * 6 + [True]
    assert len(list(agent.memories.list(all_users=True))) == 7


@pytest.mark.parametrize(
    ("where", "floors"),
    [
        ({"floor": {"gte": 3, "lte": 6}}, [4]),
        ({"and": [{"floor": {"gte": 3}}, {"floor": {"lte": 6}}]}, [4]),
        ({"and": [{"or": [{"floor": 1}, {"floor": 8}]}, {"not": {"floor": 8}}]}, [1]),
        ({"or": [{"floor": 1}, {"floor": 9}]}, [1]),
        ({"floor": {"in": []}}, []),
    ],
)
def test_a_filter_means_the_same_in_search_and_list_and_stays_in_scope(words_only, where, floors):
    words_only.add_many([{"text": "parking", "user": "una", "metadata": {"floor": floor}} for floor in (1, 4, 8)])
    words_only.add("parking", user="ivo", metadata={"floor": 9})

    for found in (words_only.search("parking", user="una", where=where), words_only.list(user="una", where=where)):
        assert [memory.metadata["floor"] for memory in found] == floors


def test_an_unknown_operator_is_named(words_only):
    with pytest.raises(InputError, match="between"):
        words_only.list(where={"floor": {"between": [1, 2]}})


def test_values_keep_their_types_through_the_store(words_only):
    values = [True, False, 0, "false", None, 2.5, ["red", "sale"]]
    words_only.add_many([{"text": "bill", "metadata": {"paid": value}} for value in values])

    for value in values:
        assert [repr(hit.metadata["paid"]) for hit in words_only.search("bill", where={"paid": value})] == [repr(value)]


@pytest.mark.parametrize("key", ["app.version", "cost centre", "x-trace", "it's", "größe"])
def test_any_key_can_be_stored_and_filtered(words_only, key):
    words_only.add_many([{"text": "one", "metadata": {key: 1}}, {"text": "two", "metadata": {key: 2}}])

    assert texts(words_only.list(where={key: 2})) == ["two"]


def test_a_user_reaches_only_their_own_and_agent_wide_memories(words_only):
    boats = words_only.add_many([{"text": f"boat boat {number}", "user": "ivo"} for number in range(300)])
    words_only.add_many([{"text": f"once saw a boat in harbour {number}", "user": "una"} for number in range(2)])
    shared = words_only.add("office hours")

    assert {hit.user for hit in words_only.search("boat", user="una", limit=2)} == {"una"}
    assert len(list(words_only.list(user="una"))) == 3
    assert texts(words_only.list()) == ["office hours"]
    assert texts(words_only.list(user="Una")) == ["office hours"]
    for user in ("una", None):
        for call in (words_only.get, words_only.delete, lambda id, user: words_only.update(id, user=user, text="x")):
            with pytest.raises(NotFoundError):
                call(boats[0].id, user=user)
    with pytest.raises(NotAllowedError):
        words_only.delete(shared.id, user="una")
    with pytest.raises(InputError, match="user is empty"):
        words_only.search("boat", user="")


def test_tenants_and_agents_share_nothing(db):
    with Hardwon(db, embedder=None) as one, Hardwon(db, embedder=None, tenant="other") as other:
        memory = one.agent("a").memories.add("secret plan", user="una")
        other.erase(user="una")

        assert one.agent("a").memories.get(memory.id, user="una") == memory
        for stranger in (one.agent("b"), other.agent("a")):
            assert stranger.memories.search("secret", user="una") == []
            with pytest.raises(NotFoundError):
                stranger.memories.get(memory.id, user="una")


def test_an_update_keeps_what_it_does_not_name_and_metadata_cannot_change_the_owner(words_only):
    memory = words_only.add("Flies to Oslo", user="una", metadata={"topic": "travel"}, tags=["trip"])
    assert texts(words_only.search("Oslo", user="una")) == ["Flies to Oslo"]

    updated = words_only.update(memory.id, user="una", text="Sails to Bergen")
    assert (updated.metadata, updated.tags) == ({"topic": "travel"}, ("trip",))
    assert words_only.search("Oslo", user="una") == []
    assert texts(words_only.search("Bergen", user="una")) == ["Sails to Bergen"]

    forged = words_only.update(memory.id, user="una", metadata={"user": "ivo", "id": "x", "created_at": "1999-01-01"})
    assert (forged.id, forged.user, forged.created_at) == (memory.id, "una", memory.created_at)
    assert list(words_only.list(user="ivo")) == []


def test_listing_and_deleting_reach_every_page(words_only):
    added = words_only.add_many([{"text": f"note {number}", "user": "una"} for number in range(1_250)])
    words_only.add_many([{"text": f"note {number}", "user": "ivo"} for number in range(5)])
    assert len(words_only.search("note", user="una", limit=2_000)) == 1_250

    assert list(words_only.list(user="una")) == added
    assert words_only.delete_all(user="una", where={"colour": {"in": []}}) == 0
    assert words_only.delete_all(user="una") == 1_250
    assert words_only.search("note", user="una") == []
    assert len(list(words_only.list(user="ivo"))) == 5
    for nothing in (None, {}, {"and": []}, {"and": [{}, {}]}):
        with pytest.raises(InputError, match="needs a user or a filter"):
            words_only.delete_all(where=nothing)


@pytest.mark.parametrize(
    ("text", "query"),
    [
        ("我每周三晚上去游泳", "游泳"),
        ("来週の会議は大阪で行います", "大阪"),
        ("Отчёт нужен к пятнице", "отчёт"),
        ("Meet at five o'clock", "o'clock"),
        ("The bug is in src/app.py", "src/app.py"),
        ("Writes C++ at work", "C++"),
        ("Add salt and pepper", "salt AND"),
        ("The draft is ready", "(draft"),
    ],
)
def test_words_are_found_in_any_script_and_are_never_syntax(words_only, text, query):
    words_only.add_many([{"text": text}, *({"text": f"filler number {number}"} for number in range(10))])

    assert words_only.search(query)[0].text == text


@pytest.mark.parametrize("zone", ["UTC", "Asia/Tokyo", "America/New_York"])
def test_times_are_compared_as_instants_in_every_zone(words_only, monkeypatch, request, zone):
    request.addfinalizer(time.tzset)
    with monkeypatch.context() as patch:
        patch.setenv("TZ", zone)
        time.tzset()
        memory = words_only.add("call", at=datetime(2025, 3, 2, 1, 30, tzinfo=timezone(timedelta(hours=9))))
        naive = words_only.add("other", at=datetime.fromisoformat("2025-06-01T12:00"))

        assert texts(words_only.search("call", until=datetime(2025, 3, 1, 17, tzinfo=UTC))) == ["call"]
        assert words_only.search("call", until=datetime.fromisoformat("2025-03-01T11:00-05:00")) == []
        assert words_only.get(memory.id).at.isoformat() == "2025-03-01T16:30:00+00:00"
        assert words_only.get(naive.id).at.isoformat() == "2025-06-01T12:00:00+00:00"


def test_an_expired_memory_is_gone_from_every_read(words_only):
    memory = words_only.add("door code 4412", expires_at=datetime.now(UTC) - timedelta(seconds=1))

    assert words_only.search("door") == list(words_only.list()) == []
    with pytest.raises(NotFoundError):
        words_only.get(memory.id)
    assert not words_only.add("door code 4412").duplicate


def test_a_rising_threshold_only_removes_results_and_there_is_no_hidden_cap(agent):
    exact = "Bicycle tyre pressure is 5 bar"
    agent.memories.add_many([{"text": exact}, *({"text": f"The choir meets in hall {n}"} for n in range(30))])

    found = [texts(agent.memories.search(exact, limit=1_000, min_score=cut)) for cut in (0, 0.2, 0.6)]

    assert (len(found[0]), found[0][0], found[2]) == (31, exact, [exact])
    assert found[1] == found[0][: len(found[1])]
    assert agent.memories.search(exact, limit=0) == []
    with pytest.raises(InputError, match="limit"):
        agent.memories.search(exact, limit=-1)


def test_a_long_text_is_kept_whole_and_found_by_its_last_sentence(db):
    def refuse_long(batch):
        assert max(map(len, batch)) <= 2_000

    long = "Plain filler words go here. " * 7_140 + "The secret is tamarind."
    with Hardwon(db, embedder=WordEmbedder(size=64, before=refuse_long)) as hardwon:
        agent = hardwon.agent()
        agent.memories.add_many([{"text": long}, {"text": "Buy apples"}])

        assert agent.memories.search("tamarind")[0].text == long
        assert agent.memories.search(long)[0].text == long
        assert agent.begin(long).briefing.tokens <= 800
        assert "secret is tamarind" in agent.brief("The secret is tamarind.").text


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"text": ""}, "text is empty"),
        ({"text": 7}, "must be text"),
        ({"text": "a\x00b"}, "cannot be stored"),
        ({"text": "a\ud800"}, "cannot be stored"),
        ({"text": "a" * 250_001}, "the limit is 250,000"),
        ({"text": "a", "tags": "red"}, "list of texts"),
        ({"text": "a", "importance": float("nan")}, "from 0 to 1"),
        ({"text": "a", "importance": 10**400}, "from 0 to 1"),
        ({"text": "a", "metadata": {"n": 10**5_000}}, "too large"),
        ({"text": "a", "at": "2025-01-01"}, "must be a datetime"),
        ({"text": "a", "metadata": {"when": datetime.now(UTC)}}, "metadata['when']"),
        ({"text": "a", "metadata": {1: 2}}, "A key of metadata"),
        ({"text": "a", "colour": "red"}, "'colour' is not one of"),
    ],
)
def test_one_bad_item_is_named_and_nothing_is_stored(words_only, arguments, message):
    with pytest.raises(InputError, match=f"Item 1: .*{re.escape(message)}"):
        words_only.add_many([{"text": "fine"}, arguments])

    assert list(words_only.list()) == []


storable = st.text(st.characters(exclude_categories=["Cs"], exclude_characters="\x00"))
json_values = st.recursive(
    st.none() | st.booleans() | st.integers() | st.floats(allow_nan=False, allow_infinity=False) | storable,
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(storable, inner, max_size=3),
    max_leaves=6,
)


@given(text=storable.filter(str.strip), metadata=st.dictionaries(storable, json_values, max_size=3))
def test_whatever_is_stored_reads_back_unchanged(text, metadata):
    with Hardwon(":memory:", embedder=None) as hardwon:
        memories = hardwon.agent().memories
        stored = memories.get(memories.add(text, metadata=metadata).id)

    assert (stored.text, repr(stored.metadata)) == (text, repr(metadata))


def test_delete_all_leaves_no_expired_memory_behind(hw, agent, tmp_path):
    agent.memories.add("Parks on level 3", user="una", expires_at=datetime(2001, 1, 1, tzinfo=UTC))

    assert agent.memories.delete_all(user="una") == 1
    assert hw.export(tmp_path / "rest.jsonl") == 0


def test_a_time_with_no_zone_is_utc_in_a_filter_too(agent):
    noon = datetime.fromisoformat("2025-03-01T12:00")
    memory = agent.memories.add("Parks on level 3", at=noon)

    assert list(agent.memories.list(since=noon, until=noon)) == [memory]
    assert agent.memories.search("parks", until=noon.replace(hour=11)) == []


def test_copied_metadata_cannot_hide_a_memory_from_briefings(agent):
    agent.memories.add("The kettle ships from Leeds", metadata={"hardwon.mirrored": True})

    assert "Leeds" in agent.brief("Where does the kettle ship from?").text
