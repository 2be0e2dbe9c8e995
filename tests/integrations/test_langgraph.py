import asyncio
from typing import TypedDict

import pytest
from langgraph.config import get_store
from langgraph.graph import START, StateGraph
from langgraph.store.memory import InMemoryStore

from hardwon.integrations.langgraph import HardwonStore


class State(TypedDict):
    text: str


def test_a_graph_remembers_by_meaning_and_the_user_can_be_erased(hw, agent):
    def recall(state):
        return {"text": get_store().search(("memories", "una"), query=state["text"], limit=1)[0].key}

    store = HardwonStore(agent, user_at=1)
    store.put(("memories", "una"), "car", {"text": "Leaves the car on level 3"})
    store.put(("memories", "una"), "tea", {"text": "Takes oat milk in tea"})
    store.put(("memories", "una"), "raw", {"text": "Where is my vehicle parked?"}, index=False)
    store.put(("memories", "ivo"), "other", {"text": "Where is my vehicle parked?"})
    graph = StateGraph(State).add_node(recall).add_edge(START, "recall").compile(store=store)

    assert asyncio.run(graph.ainvoke({"text": "Where is my vehicle parked?"})) == {"text": "car"}
    assert "oat milk" in agent.brief("Make me a tea", user="una").text
    assert hw.erase(user="una")["memories"] == 3
    assert store.list_namespaces() == [("memories", "ivo")]


READS = [
    lambda store: store.get(("a", "x"), "1").value,
    lambda store: store.get(("a", "x"), "gone"),
    lambda store: sorted(it.key for it in store.search(("a",))),
    lambda store: sorted(it.key for it in store.search((), filter={"n": {"$gte": 2, "$lt": 4}})),
    lambda store: [it.key for it in store.search(("a",), filter={"deep": {"k": 1}})],
    lambda store: [it.key for it in store.search((), filter={"deep": {"j": {"$gt": 1, "$ne": 3}}})],
    lambda store: [it.key for it in store.search((), filter={"deep": {"list": [1]}})],
    lambda store: sorted(it.key for it in store.search((), filter={"deep": {"$ne": 1}, "deep.k": None})),
    lambda store: [it.key for it in store.search((), query="2", filter={"deep": {"j": {"$lt": 3}}}, limit=1)],
    lambda store: len(store.search((), limit=2, offset=3)),
    lambda store: store.list_namespaces(prefix=("a", "*"), max_depth=2),
    lambda store: store.list_namespaces(suffix=("x",), limit=1, offset=1),
]


@pytest.mark.only_on("sqlite")
def test_it_answers_as_langgraphs_own_store_does(agent):
    stores = (HardwonStore(agent), InMemoryStore())
    for store in stores:
        store.put(("a", "x"), "1", {"n": 0, "old": True})
        store.put(("a", "x"), "1", {"n": 1})
        store.put(("a", "x"), "gone", {"n": 9})
        store.delete(("a", "x"), "gone")
        store.put(("a", "y", "z"), "2", {"n": 2, "deep": {"k": 1, "j": 2, "list": [1, 2]}})
        store.put(("ab", "x"), "3", {"n": 3})
        store.put(("b",), "4", {"n": 4})

    assert [read(stores[0]) for read in READS] == [read(stores[1]) for read in READS]
