from datetime import UTC, datetime

import pytest

from hardwon import Hardwon, InputError, NotAllowedError, NotFoundError


@pytest.fixture
def remote(server):
    with Hardwon(server.url, api_key=server.key()) as hardwon:
        yield hardwon.agent("support")


def test_memories_are_the_same_over_http(remote, agent):
    memory = remote.memories.add(
        "Parks on level 3", user="u/na", metadata={"floor": 3}, at=datetime(2025, 1, 1, tzinfo=UTC)
    )
    remote.memories.add_many({"text": f"note {number}"} for number in range(3))
    where = {"floor": {"gte": 2}}

    assert remote.memories.get(memory.id, user="u/na") == memory == agent.memories.get(memory.id, user="u/na")
    assert remote.memories.search("car", user="u/na", where=where) == agent.memories.search(
        "car", user="u/na", where=where
    )
    assert list(remote.memories.list(user="u/na", where=where)) == [memory]
    assert remote.memories.update(memory.id, user="u/na", tags=["car"]).tags == ("car",)
    with pytest.raises(NotFoundError):
        remote.memories.delete(memory.id, user="ivo")
    with pytest.raises(InputError, match="colour"):
        remote.memories.add("x", colour="red")
    remote.memories.delete(memory.id, user="u/na")
    assert len(list(remote.memories.list(all_users=True))) == 3


def test_the_loop_is_the_same_over_http(remote, agent):
    episode = remote.begin("I was charged twice", user="una", ref="T-1")
    episode.step("look_up", arguments={"id": 7}, result={1})
    episode.finish("- a\n- b")
    episode.outcome(expected="billing")
    learned = episode.feedback("stop using bullet points", key="k")

    later = remote.begin("Charged two times", user="una")
    drafted = later.draft(lambda briefing: "- c\n- d", tries=2)

    assert learned == agent.episodes.get(episode.id, user="una").feedback("stop using bullet points", key="k")
    assert later.briefing == agent.brief("Charged two times", user="una")
    assert (drafted.reply, drafted.tries, later.reply) == ("C. D.", 2, "C. D.")
    assert later.why() == agent.episodes.get(later.id, user="una").why()
    assert [it.steps[0].result for it in remote.episodes.list(user="una", ref="T-1")] == ["{1}"]


def test_a_wrong_key_is_named(server):
    with Hardwon(server.url, api_key="wrong") as hardwon, pytest.raises(NotAllowedError, match="unknown"):
        hardwon.agent().brief("Hello")
