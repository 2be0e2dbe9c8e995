"""Two servers on one database. They are processes of their own, so they can share nothing else."""

import multiprocessing
import socket
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack

import httpx2
import pytest

from hardwon import Hardwon
from tests.server.serving import serve_on
from tests.server.upstreams import scripted_upstream
from tests.server.walking import MCP
from tests.server.world import ask_for_refund

RULE = "Never use bullet points"


@pytest.fixture(scope="module")
def upstream():
    with scripted_upstream() as running:
        yield running


@pytest.fixture(scope="module", params=["sqlite", "postgresql"])
def pair(request, tmp_path_factory, upstream):
    forks = multiprocessing.get_context("forkserver")
    forks.set_forkserver_preload(["benchmarks.killing.warm"])
    with ExitStack() as running:
        if request.param == "sqlite":
            db = tmp_path_factory.mktemp("several") / "test.db"
        else:
            db = running.enter_context(request.getfixturevalue("postgresql_server").scratch())
        hardwon, urls = running.enter_context(Hardwon(db, embedder=None)), []
        for _ in range(2):
            listener = running.enter_context(socket.create_server(("127.0.0.1", 0)))
            process = forks.Process(target=serve_on, args=(listener, db), kwargs={"upstream": upstream.url})
            process.start()
            running.callback(process.join)
            running.callback(process.kill)
            urls.append(f"http://127.0.0.1:{listener.getsockname()[1]}")
        yield hardwon, [running.enter_context(httpx2.Client(base_url=url, timeout=60)) for url in urls]


@pytest.fixture
def tenant(pair, request):
    return pair[0]._as_tenant(request.node.name)


@pytest.fixture
def both(pair, tenant):
    key = tenant.keys.create("test").secret
    for http in pair[1]:
        http.headers["Authorization"] = f"Bearer {key}"
    return pair[1]


def post(http, path, **body):
    answer = http.post(f"/api/v1{path}", json=body)
    assert answer.is_success, answer.text
    return answer.content and answer.json()


def briefings(http, upstream):
    """What una's next task is told: over REST, over MCP and through the proxy."""
    task = "Where is my boat moored?"
    call = {"name": "briefing", "arguments": {"task": task}}
    rpc = {"jsonrpc": "2.0", "id": 1, "method": "tools/call", "params": call}
    http.post("/v1/chat/completions", json={"user": "una", "messages": [{"role": "user", "content": task}]})
    return [
        post(http, "/episodes?user=una", task=task)["briefing"]["text"],
        http.post("/mcp?user=una", json=rpc, headers=MCP).text,
        upstream.sent.pop().briefing,
    ]


def at_once(both, send):
    with ThreadPoolExecutor(8) as pool:
        return list(pool.map(send, both * 4))


def test_a_lesson_and_its_undoing_on_one_server_hold_at_once_on_the_other(both, upstream):
    one, other = both
    post(one, "/lessons", text="Always sign as the harbour office")
    assert [RULE in text for text in briefings(other, upstream)] == [False] * 3

    change = post(one, "/lessons", text=RULE)["change"]["id"]
    assert [RULE in text for text in briefings(other, upstream)] == [True] * 3

    post(one, f"/changes/{change}/undo")
    assert [RULE in text for text in briefings(other, upstream)] == [False] * 3


def test_an_erasure_on_one_server_holds_at_once_on_the_other(both, upstream):
    one, other = both
    remember = {"json": {"text": "The boat is moored at quokka pier"}, "headers": {"Idempotency-Key": "a"}}
    other.post("/api/v1/memories?user=una", **remember)
    post(other, "/lessons?user=una", text="Always sign as narwhal")
    assert [("quokka" in text, "narwhal" in text) for text in briefings(other, upstream)] == [(True, True)] * 3

    post(one, "/erase?user=una")

    assert [("quokka" in text, "narwhal" in text) for text in briefings(other, upstream)] == [(False, False)] * 3
    assert post(other, "/memories/search?user=una", query="boat") == []
    assert other.post("/api/v1/memories?user=una", **remember).status_code == 409


def test_a_key_that_one_server_revokes_is_refused_at_once_by_the_other(both):
    one, other = both
    key = post(one, "/keys", name="short-lived", role="read")
    as_key = {"Authorization": f"Bearer {key['secret']}"}
    assert other.get("/api/v1/agents", headers=as_key).status_code == 200

    one.delete(f"/api/v1/keys/{key['id']}")

    assert other.get("/api/v1/agents", headers=as_key).status_code == 401


def test_an_approval_sent_to_both_servers_at_once_is_decided_once(both, tenant):
    for order in "123":
        runtime, approval = ask_for_refund(tenant.agent(), "una", order)
        path = f"/api/v1/approvals/{approval.id}"

        answers = at_once(both, lambda http, path=path: http.post(f"{path}/decision?user=una", json={"approve": True}))

        assert sorted(answer.status_code for answer in answers) == [200] + [409] * 7
        assert [http.get(f"{path}?user=una").json()["status"] for http in both] == ["approved"] * 2
        assert [step.result for step in runtime.resume(approval.episode, user="una").steps] == ["Refunded."]


def test_one_idempotency_key_sent_to_both_servers_at_once_acts_once(both, tenant):
    for key in "abc":
        begin = {"json": {"task": "Moor the boat", "ref": key}, "headers": {"Idempotency-Key": key}}

        answers = at_once(both, lambda http, begin=begin: http.post("/api/v1/episodes", **begin))

        (episode,) = tenant.agent().episodes.list(ref=key)
        assert [answer.json()["episode"]["id"] for answer in answers] == [episode.id] * 8


def test_opposite_rules_sent_to_both_servers_at_once_leave_one_in_force(both, tenant):
    at_once(both, lambda http: post(http, "/lessons", text=RULE if http is both[0] else "Always use bullet points"))

    assert len(tenant.agent().lessons.list()) == 1
    assert len(tenant.agent().changes()) == 8


def test_a_chat_that_moves_to_the_other_server_is_corrected_on_the_same_episode(both, tenant, upstream):
    messages = [{"role": "user", "content": "List the piers"}]
    first = both[0].post("/v1/chat/completions", json={"user": "una", "messages": messages})
    messages += [{"role": "assistant", "content": "Noted."}, {"role": "user", "content": RULE}]

    both[1].post("/v1/chat/completions", json={"user": "una", "messages": messages})

    (lesson,) = tenant.agent().lessons.list(user="una")
    assert lesson.source.episodes == (first.headers["x-hardwon-episode"],)
    assert RULE in upstream.sent[-1].system
