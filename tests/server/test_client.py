import asyncio
from datetime import UTC, datetime

import pytest

from hardwon import AsyncHardwon, Hardwon, HardwonError, InputError, NotAllowedError, NotFoundError
from hardwon.records.lessons import Check
from tests.server.serving import serving


@pytest.fixture
def remote(server):
    with Hardwon(server.url, api_key=server.key()) as hardwon:
        yield hardwon.agent("support")


@pytest.mark.only_on("sqlite")
def test_a_broken_query_and_a_second_add_work_over_http(remote):
    remote.memories.add("The team lunch is on Friday", importance=0.9)
    again = remote.memories.add("The team lunch is on Friday", tags=["food"])

    assert (again.importance, again.tags) == (0.9, ("food",))
    assert remote.memories.search("team lunch \ud83d")[0].id == again.id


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


def test_what_the_library_refuses_the_client_refuses(remote, agent):
    for arguments in (
        {"metadata": {"on": datetime(2025, 1, 1, tzinfo=UTC)}},
        {"metadata": {"sizes": {1, 2}}},
        {"metadata": {1: "one"}},
        {"at": "2025-01-01"},
        {"user": 7},
        {"tags": "car"},
        {"importance": True},
        {"session": b"s"},
    ):
        for handle in (agent, remote):
            with pytest.raises(InputError, match=next(iter(arguments))):
                handle.memories.add("Parks", **arguments)


def test_a_list_past_the_servers_limits_is_added_whole_or_if_one_is_bad_not_at_all():
    items = [{"text": f"note {number}"} for number in range(1_100)] + [{"text": it * 200_000} for it in "abcdef"]
    with (
        Hardwon(":memory:", embedder=None) as local,
        serving(local, max_body_bytes=2**20) as server,
        Hardwon(server.url, api_key=server.key()) as hardwon,
    ):
        with pytest.raises(InputError, match="Item 1106"):
            hardwon.agent().memories.add_many([*items, {"text": ""}])
        assert local.agents() == []
        assert [it.text for it in hardwon.agent().memories.add_many(items)] == [it["text"] for it in items]


def test_listed_episodes_take_calls(remote):
    remote.teach("Be kind", checks=[Check("emoji", {"max": 0})])
    remote.begin("Hello", user="una")

    for scope in ({"user": "una"}, {"all_users": True}):
        (episode,) = remote.episodes.list(**scope)
        episode.finish("Hi")
        assert len(episode.check("Hi \N{GRINNING FACE}")) == len(episode.briefing.lessons)
        assert episode.why().reply == "Hi"


def test_the_client_can_be_awaited(server):
    async def use():
        async with AsyncHardwon(server.url, api_key=server.key()) as hardwon:
            agent = hardwon.agent("support")
            await agent.memories.add("Parks on level 3", user="una")
            episode = await agent.begin("Where do I park?", user="una")
            await episode.finish("Level 3")
            with pytest.raises(HardwonError, match="REST"):
                await agent.workflows.list()
            return [it.text async for it in agent.memories.list(user="una")], episode.reply

    assert asyncio.run(use()) == (["Parks on level 3"], "Level 3")
