import asyncio
import inspect
import re
from datetime import UTC, datetime

import pytest

from hardwon import AsyncHardwon, Case, DatabaseOnlyError, Hardwon, InputError, NotAllowedError, NotFoundError
from hardwon.records.lessons import Check
from hardwon.runtime import Approvals
from tests.server.serving import serving

pytestmark = pytest.mark.only_on("sqlite")
both_databases = pytest.mark.only_on("sqlite", "postgresql")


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
    async def echo(task, briefing):
        return task

    async def use():
        async with AsyncHardwon(server.url, api_key=server.key()) as hardwon:
            agent = hardwon.agent("support")
            await agent.memories.add("Parks on level 3", user="una")
            episode = await agent.begin("Where do I park?", user="una")
            await episode.finish("Level 3")
            assert await agent.workflows.list() == []
            assert (await hardwon.prune(days=0)).episodes == 1
            assert (await agent.evaluate([Case("Hello", "Hello")], solve=echo)).passed
            return [it.text async for it in agent.memories.list(user="una")], episode.reply

    assert asyncio.run(use()) == (["Parks on level 3"], "Level 3")


def test_no_call_of_a_client_is_left_to_the_local_code(server, remote):
    hardwon = Hardwon(server.url, api_key=server.key())
    parts = [part for name, part in vars(remote).items() if not name.startswith("_") and name != "name"]
    inherited = {
        f"{type(handle).__name__}.{name}"
        for handle in (hardwon._tenant, hardwon.keys, remote, remote.begin("Hello"), *parts)
        for name, _ in inspect.getmembers(type(handle), inspect.isfunction)
        if not name.startswith("_") and name not in vars(type(handle))
    }
    hardwon.close()

    # These only call others.
    assert inherited == {"RemoteEpisode.draft", "RemoteJobs.get", "RemoteKeys.revoke"}


def test_every_argument_of_a_call_is_one_that_its_route_takes(server, remote):
    document, lacking, routed = server.app.openapi(), set(), 0
    with Hardwon(server.url, api_key=server.key()) as hardwon:
        parts = [part for name, part in vars(remote).items() if not name.startswith("_") and name != "name"]
        handles = (hardwon._tenant, hardwon.keys, remote, remote.begin("Hello"), *parts)
    for handle in handles:
        for call in filter(inspect.isfunction, vars(type(handle)).values()):
            verb, _, path = inspect.getclosurevars(call).nonlocals.get("request", "").partition(" ")
            if path:
                operation = document["paths"][f"/api/v1{'/episodes/{id}' * (handle is handles[3])}{path}"][verb.lower()]
                bodies = re.findall(r"schemas/(\w+)", str(operation.get("requestBody")))
                taken = {it["name"] for it in operation["parameters"]}
                taken |= {name for it in bodies for name in document["components"]["schemas"][it]["properties"]}
                lacking |= set(inspect.signature(call).parameters) - taken
                routed += 1

    assert routed > 60
    assert lacking == {"self", "progress"}


def test_the_runtime_says_that_it_needs_the_database(remote):
    with pytest.raises(DatabaseOnlyError, match="needs the database itself"):
        Approvals(remote).list()


def test_a_subclass_takes_a_url_too(server):
    class Ours(Hardwon):
        def count(self):
            return len(self.agents())

    with Ours(server.url, api_key=server.key(tenant="acme")) as ours:
        assert (ours.tenant, ours.count()) == ("acme", 0)


def test_lessons_and_their_changes_are_the_same_over_http(remote, agent):
    taught = remote.teach("Be kind", user="una").lesson
    edited = remote.lessons.edit(taught.id, user="una", text="Be very kind").lesson
    proposed = remote.lessons.propose("Quote prices in euros", pending=True)
    remote.lessons.approve(proposed.id, reason="Right")
    both = remote.lessons.retire_many([edited.id, proposed.id], all_users=True)
    assert remote.lessons.list(all_users=True) == []
    remote.undo(both.id)
    remote.lessons.retire(proposed.id)

    assert [it.id for it in remote.lessons.list(user="una")] == [edited.id]
    assert remote.changes(all_users=True) == agent.changes(all_users=True)
    for name in ("get", "history", "effect"):
        assert getattr(remote.lessons, name)(proposed.id) == getattr(agent.lessons, name)(proposed.id)
    assert remote.lessons.cases(all_users=True) == agent.lessons.cases(all_users=True)
    assert remote.lessons.doubted(all_users=True) == []


def test_workflows_are_the_same_over_http(remote, agent):
    remote.workflows.save("re/funds", "1. Look")
    second, third = (remote.workflows.propose("re/funds", text, pending=True) for text in ("1. Ask", "1. Pay"))
    assert remote.workflows.pending() == [second, third]
    remote.workflows.reject("re/funds", version=3)
    remote.workflows.approve("re/funds", version=2)

    for name in ("get", "versions", "diff", "results"):
        assert getattr(remote.workflows, name)("re/funds") == getattr(agent.workflows, name)("re/funds")
    remote.workflows.rollback("re/funds")
    assert [it.version for it in remote.workflows.list()] == [1]


@pytest.mark.only_on("sqlite")
def test_history_is_replayed_and_reported_over_http(remote, agent, tmp_path):
    (file := tmp_path / "März 1.csv").write_text("task,expected\n" + "".join(f"card {n},cards\n" for n in range(6)))

    assert remote.replay(file, test=file).rows == 6
    assert remote.report(keep=False).overall == agent.report(keep=False).overall
    assert remote.reflect().lessons == ()
    job = remote.jobs.reflect()
    assert remote.jobs.get(job.id, wait=1) == job == next(remote.jobs.list())
    assert remote.trials.list() == remote.trials.cycles() == []


@both_databases
def test_a_tenant_is_exported_imported_and_given_keys_over_http(server, remote, tmp_path):
    remote.memories.add("Parks on level 3", user="una")
    with Hardwon(server.url, api_key=server.key()) as hardwon:
        assert hardwon.export(tmp_path / "a") == server.hardwon.export(tmp_path / "b")
        assert hardwon.erase(user="una")["memories"] == hardwon.import_(tmp_path / "a")["memories"] == 1
        made = hardwon.keys.create("una's", role="agent", user="una")
        hardwon.keys.revoke("una's")
        assert [it.user for it in hardwon.keys.list() if it.revoked_at] == [made.user] == ["una"]


@pytest.mark.parametrize("how", ["backup", "move"])
def test_a_copy_holds_the_keys_whole_tenant_and_no_other(server, agent, tmp_path, how):
    agent.memories.add("Another tenant's")
    with Hardwon(server.url, api_key=server.key(tenant="acme")) as hardwon:
        hardwon.agent().memories.add("Parks on level 3", user="una")
        assert getattr(hardwon, how)(tmp_path / "copy.db")["memories"] == 1
    with (
        Hardwon(server.url, api_key=server.key(agent="support")) as limited,
        pytest.raises(NotAllowedError, match="lack"),
    ):
        getattr(limited, how)(tmp_path / "part.db")

    with Hardwon(tmp_path / "copy.db", tenant="acme") as copy:
        assert [it.text for it in copy.agent().memories.search("car", user="una")] == ["Parks on level 3"]


def test_pruning_counts_first_and_keeps_to_the_keys_agent(server, hw, agent):
    for name in ("support", "other"):
        hw.agent(name).begin("Hello", at=datetime(2020, 1, 1, tzinfo=UTC))
    with Hardwon(server.url, api_key=server.key(agent="support")) as hardwon:
        assert hardwon.prune(days=0) == hw.prune(days=0, agent="support") == hardwon.prune(days=0, dry_run=False)

    assert [len(list(hw.agent(name).episodes.list())) for name in ("support", "other")] == [0, 1]


def test_mem0s_memories_go_to_the_chosen_agent_and_user(server, agent, tmp_path):
    (file := tmp_path / "mem0.json").write_text('{"results": [{"id": "m1", "memory": "Likes tea"}]}')
    with Hardwon(server.url, api_key=server.key()) as hardwon:
        assert hardwon.import_(file, agent="support", user="una") == {"memories": 1}

    assert [(it.text, it.user) for it in agent.memories.list(all_users=True)] == [("Likes tea", "una")]
