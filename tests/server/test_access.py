"""Every route, tool and field is walked with each kind of key. One that is added later is walked too."""

import pytest

from hardwon import Hardwon
from hardwon.apps.desk import Handovers
from hardwon.runtime import Approvals
from tests.server.serving import serving
from tests.server.walking import every_call
from tests.server.world import IVOS, TENANTS, records, seed


@pytest.fixture(scope="module")
def server(tmp_path_factory):
    with (
        Hardwon(tmp_path_factory.mktemp("access") / "test.db", embedder=None) as hardwon,
        serving(hardwon, requests_per_second=10**6) as running,
    ):
        yield running


@pytest.fixture
def owner(server, request):
    """A tenant for each test."""
    return server.hardwon._as_tenant(request.node.name)


@pytest.fixture
def world(owner):
    return seed(owner)


@pytest.fixture
def calls(server, world):
    found = every_call(server.app, server.http(), world.ids)
    # What deletes, overwrites or crowds out the seeded records goes last, so that the rest finds them.
    last = ("erase", "delete", "forget", "put ", "patch ", "store")
    return sorted(found, key=lambda call: [word in call.name.lower() for word in last])


def walk(http, calls, private=()):
    """The calls whose answers hold something private that the call did not send."""
    revealing = set()
    for call in calls:
        answer = call.send(http)
        assert answer.status_code != 500, call
        assert answer.status_code != 401, call
        if any(word in answer.text and word not in repr(call) for word in private):
            revealing.add(call.name)
    return revealing


def decisions(hardwon):
    """What only an operator of every user can change."""
    agent = hardwon.agent()
    return (
        agent.lessons.list(),
        agent.workflows.list(),
        Approvals(agent).list(status="all", all_users=True),
        Handovers(agent).list(status="all", all_users=True),
        [key for key in hardwon.keys.list() if key.user != "una"],
    )


def test_nothing_answers_without_a_valid_key(server, owner, calls):
    revoked = server.http(tenant=owner.tenant)
    owner.keys.revoke(owner.keys.list()[-1].id)
    one_each = {call.name: call for call in calls}.values()

    for http in (server.http(None), revoked):
        assert [call.name for call in one_each if call.send(http).status_code != 401] == []


def test_another_tenant_sees_and_changes_nothing(server, owner, world, calls):
    before = records(owner), owner.keys.list()

    assert walk(server.http(tenant="another"), calls, [TENANTS, *world.private]) == set()
    assert (records(owner), owner.keys.list()) == before


def test_another_agents_operator_sees_and_changes_nothing(server, owner, world, calls):
    before, key = records(owner, agent="default"), owner.keys.list()[0]

    assert walk(server.http(tenant=owner.tenant, agent="another"), calls, [TENANTS, *world.private]) == set()
    assert records(owner, agent="default") == before
    assert [it for it in owner.keys.list() if it.agent != "another"] == [key]


def test_a_read_key_changes_nothing(server, owner, calls):
    http = server.http("read", tenant=owner.tenant)
    before = records(owner), owner.keys.list()

    assert {"POST /api/v1/memories/search", "tool search"} <= walk(http, calls, [IVOS])
    assert (records(owner), owner.keys.list()) == before


def test_an_agents_key_decides_nothing_and_erases_nobody(server, owner, world, calls):
    http = server.http("agent", tenant=owner.tenant)
    before = decisions(owner)

    walk(http, calls)

    assert decisions(owner) == before
    assert owner.agent().episodes.get(world.ids["episode"][0], user="ivo")


def test_one_users_operator_reaches_no_other_user_and_nothing_agent_wide(server, owner, world, calls):
    def others():
        return decisions(owner), records(owner, user="ivo"), list(owner.agent().memories.list())

    http, before = server.http(tenant=owner.tenant, user="una"), others()

    # Erasing herself erases her key.
    erasing = [call for call in calls if "erase" in call.name or call.name.startswith("DELETE /v1/user")]
    assert walk(http, [call for call in calls if call not in erasing], world.private) == set()
    for call in erasing:
        call.send(server.http(tenant=owner.tenant, user="una"))
    assert others() == before


def test_the_same_walk_with_the_right_key_reveals_and_changes_much(server, owner, calls):
    before = decisions(owner)

    revealing = walk(
        server.http(tenant=owner.tenant), [call for call in calls if "erase" not in call.name], [IVOS, TENANTS]
    )

    for surface in ("GET /api/v1/", "tool ", "field ", "POST /v1/memory/recall", "POST /v1/memory/search with"):
        assert any(name.startswith(surface) for name in revealing), (surface, sorted(revealing))
    assert [old for old, new in zip(before, decisions(owner), strict=True) if old == new] == []
    assert len(revealing) > 35, sorted(revealing)


def test_a_failed_erasure_names_no_other_agent(server, owner):
    owner.agent("payroll").teach("Be brief")

    answer = server.http(tenant=owner.tenant, agent="desk").post("/api/v1/erase", params={"user": "una"}, json={})
    named = server.http(tenant=owner.tenant, agent="desk").post("/api/v1/erase?user=una&agent=desk", json={})

    assert (answer.status_code, named.status_code) == (403, 404)
    assert "payroll" not in answer.text + named.text


def test_a_version_that_waits_is_refused_when_its_parent_is_no_longer_live(server, owner):
    for text in ("1. Ask", "1. Ask first"):
        owner.agent().workflows.save("returns", text)
    http = server.http("agent", tenant=owner.tenant)

    stale, fresh = (
        http.post("/api/v1/workflows", json={"name": "returns", "text": "1. Pay", "parent": n}) for n in (1, 2)
    )

    assert (stale.status_code, fresh.json()["status"]) == (409, "pending")
