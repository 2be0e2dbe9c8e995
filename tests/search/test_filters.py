from datetime import UTC, datetime, timedelta
from functools import reduce

import pytest
from hypothesis import given
from hypothesis import strategies as st

from hardwon.records.errors import InputError
from hardwon.records.filters import Filter
from hardwon.records.where import parse
from tests.search.stores import THEN, Store, memory


def matching(where, rows):
    """The positions of the matching rows, on which a search and the plain test must agree."""
    store = Store(None, [memory(id=str(position), metadata=row) for position, row in enumerate(rows)])
    found = sorted(int(hit.id) for hit in store.search("note", limit=99, where=where))
    assert found == [position for position, row in enumerate(rows) if parse(where).holds(row)]
    return found


@pytest.mark.parametrize(
    ("where", "expected"),
    [
        ({"floor": {"gte": 3, "lte": 6}}, [1]),
        ({"and": [{"floor": {"gte": 3}}, {"floor": {"lte": 6}}]}, [1]),
        ({"or": [{"floor": 1}, {"floor": 8}], "not": {"floor": 8}}, [0]),
        ({"not": [{"floor": 1}, {"floor": 8}]}, [1, 3, 4]),
        ({"floor": {"gt": 0}}, [0, 1, 2]),
        ({"floor": {"lt": "9"}}, [3]),
        ({"floor": {"in": [4.0, 8]}}, [1, 2]),
        ({"or": []}, []),
        ({}, [0, 1, 2, 3, 4]),
    ],
)
def test_conditions_combine(where, expected):
    assert matching(where, [{"floor": floor} for floor in (1, 4, 8, "4", True)]) == expected


def test_a_value_matches_only_its_own_type():
    values = [True, False, 0, "false", None, 2.5, 1, [0], [False], ""]
    rows = [*({"paid": value} for value in values), {}]
    assert [matching({"paid": value}, rows) for value in values] == [[position] for position in range(len(values))]


@pytest.mark.parametrize(
    ("where", "expected"),
    [
        ({"tags": {"contains": "red"}}, [0]),
        ({"tags": ["red", "sale"]}, [0]),
        ({"tags": {"ne": ["red", "sale"]}}, [1, 2]),
        ({"colour": {"in": []}}, []),
        ({"title": {"contains": "wood"}}, [1]),
    ],
)
def test_lists_match_by_whole_items_and_strings_by_part(where, expected):
    rows = [{"tags": ["red", "sale"]}, {"tags": ["redwood"], "title": "Redwood"}, {"tags": []}]
    assert matching(where, rows) == expected


def test_a_key_is_taken_as_written_and_contains_looks_inside_an_object():
    keys = ["app.version", "cost centre", "x-trace", "it's", "größe"]
    rows = [*({key: 2} for key in keys), {"app": {"version": 2, "os": "ios"}}]
    assert [matching({key: 2}, rows) for key in keys] == [[0], [1], [2], [3], [4]]
    assert matching({"app": {"contains": {"version": {"gte": 2}}}}, rows) == [5]
    assert matching({"app": {"eq": {"os": "ios", "version": 2}}}, rows) == [5]


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"where": {"floor": {"between": [1, 2]}}}, "unknown operator 'between'"),
        ({"where": {"or": [{}, {"floor": {"$gt": 1}}]}}, "unknown operator '\\$gt'"),
        ({"where": {"floor": {}}}, "no operator"),
        ({"where": {"floor": {"in": "abc"}}}, "takes a list"),
        ({"where": {"floor": {"gt": None}}}, "a number or a string"),
        ({"where": {"floor": float("nan")}}, "finite numbers"),
        ({"where": {"due": THEN}}, "datetime"),
        ({"where": {"and": {"floor": 1}}}, "list of filters"),
        ({"where": {3: 1}}, "keys must be strings"),
        ({"where": []}, "must be a mapping"),
        ({"where": reduce(lambda inner, _: {"not": inner}, range(5_000), {})}, "16 levels"),
        ({"where": {"key": reduce(lambda inner, _: [inner], range(5_000), [])}}, "16 levels"),
        ({"where": {"or": [{"key": 1}] * 300}}, "256 parts"),
        ({"where": {"key": {"in": list(range(20_000))}}}, "10,000 values"),
        ({"tags": "red"}, "list of strings"),
        ({"since": "yesterday"}, "datetime"),
        ({"min_importance": float("nan")}, "from 0 to 1"),
    ],
)
def test_a_bad_filter_is_refused_before_any_row_is_read(arguments, message):
    with pytest.raises(InputError, match=message):
        Filter(**arguments)


def test_times_are_compared_as_instants_with_both_ends_included():
    store = Store(None, [memory(at=datetime.fromisoformat("2025-03-02T01:30+09:00"))])
    instant = datetime(2025, 3, 1, 16, 30, tzinfo=UTC)
    assert store.search("note", until=datetime.fromisoformat("2025-03-01T17:00Z"))
    assert not store.search("note", until=datetime.fromisoformat("2025-03-01T11:00-05:00"))
    assert store.search("note", since=instant, until=instant)
    assert not store.search("note", since=instant + timedelta(microseconds=1))


def test_a_filter_sees_memories_written_since_it_was_last_used():
    store = Store(None, [memory(id="a", metadata={"open": True}), memory(id="b"), memory(id="c")])
    assert [hit.id for hit in store.search("note", where={"open": True})] == ["a"]
    store.add(memory(id="a", metadata={"open": False}), memory(id="d", metadata={"open": True}))
    assert [hit.id for hit in store.search("note", where={"open": True})] == ["d"]


tags = st.lists(st.sampled_from("xy"), max_size=2).map(tuple)
sessions = st.sampled_from([None, "one", "two"])
times = st.integers(0, 2).map(lambda days: THEN + timedelta(days=days))
importances = st.sampled_from([0.1, 0.7])


@given(
    st.lists(st.builds(memory, tags=tags, session=sessions, at=times, importance=importances), max_size=12),
    st.builds(Filter, tags=tags, session=sessions, since=st.none() | times, min_importance=st.none() | importances),
)
def test_the_index_accepts_what_the_filter_accepts(memories, keep):
    assert Store(None, memories).index.accepted_by(keep).tolist() == [keep.accepts(each) for each in memories]
