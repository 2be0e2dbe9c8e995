"""The database goes away, and comes back."""

import asyncio
import logging
import shutil
from contextlib import contextmanager

import pytest

from hardwon import Hardwon, StoreError
from hardwon.api.episodes import Episode
from hardwon.runtime import Context, Runtime, Tool, ToolCall
from hardwon.server.http import idempotency
from hardwon.store.engine.database import Database
from hardwon.store.tables import answers, memories
from tests import postgres
from tests.server.serving import serving
from tests.server.upstreams import scripted_upstream
from tests.server.walking import every_call
from tests.server.world import seed

AWAY = "The database is busy or out of reach. Try again; the server's log has the details."
SHAPES = {
    "/api/v1/memories": {"code": "StoreError", "message": AWAY},
    "/graphql": {"errors": [{"message": AWAY, "extensions": {"code": "StoreError"}}]},
    "/mcp": {"jsonrpc": "2.0", "id": None, "error": {"code": -32603, "message": AWAY, "data": {"code": "StoreError"}}},
    "/v1/chat/completions": {"error": {"message": AWAY, "type": "server_error", "param": None, "code": "StoreError"}},
    "/v1/memory/store": {"error": AWAY, "code": "SERVICE_UNAVAILABLE"},
    "/v1/memory": {"code": 503, "status": "error", "error": AWAY},
}


@pytest.fixture
def hw(db):
    with Hardwon(db, embedder=None) as hardwon:
        yield hardwon


@pytest.fixture
def cluster(postgresql_server):
    if not shutil.which("initdb"):
        pytest.skip(postgres.HOW)
    with postgres.cluster(**postgres.QUICK) as running:
        yield running


def test_the_server_and_the_library_say_so_while_the_database_is_away_and_then_recover(cluster, caplog):
    with Hardwon(cluster.url, embedder=None) as hardwon, serving(hardwon) as server:
        http, agent = server.http(), hardwon.agent()
        agent.memories.add("The boat is blue")
        assert agent.memories.search("boat")

        cluster.stop()
        refused = {path: http.post(path, json={}) for path in SHAPES}
        others = [http.get(path) for path in ("/health", "/health/ready", "/dashboard/") * 5]
        live = http.get("/health/live")
        for call in (agent.memories.add, agent.memories.search, agent.begin, agent.teach):
            with pytest.raises(StoreError, match="cannot be used") as raised:
                call("The boat is red")
            assert cluster.password not in str(raised.value)
        cluster.start()

        assert {path: answer.json() for path, answer in refused.items()} == SHAPES
        for answer in [*refused.values(), *others]:
            assert (answer.status_code, answer.headers["retry-after"]) == (503, "1"), answer.url
            assert str(cluster.port) not in answer.text
        assert live.status_code == 200
        assert 1 <= len([it for it in caplog.records if it.levelno >= logging.WARNING]) <= 3
        assert "File " not in caplog.text
        assert cluster.password not in caplog.text
        assert http.get("/health").status_code == 200
        assert http.post("/api/v1/memories", json={"text": "The boat is old"}).status_code == 200
        assert {hit.text for hit in agent.memories.search("boat")} == {"The boat is blue", "The boat is old"}


@pytest.mark.only_on("postgresql")
def test_no_route_waits_for_postgresql_on_the_event_loop(hw, monkeypatch):
    read, on_loop, reads = Database.read, set(), []

    def watched(database):
        reads.append(asyncio._get_running_loop())
        return read(database)

    with scripted_upstream() as upstream, serving(hw, upstream=upstream.url) as server:
        http = server.http()
        calls = {call.name: call for call in every_call(server.app, http, seed(hw).ids) if "/apps/" not in call.name}
        calls["POST /v1/chat/completions"].json = {"messages": [{"role": "user", "content": "Moor the boat"}]}
        monkeypatch.setattr(Database, "read", watched)
        for number, call in enumerate(calls.values()):
            reads.clear()
            http.headers["Idempotency-Key"] = str(number)
            call.send(http)
            on_loop |= {call.name} if any(reads) else set()
            assert reads or not call.path.startswith(("/api/", "/v1/")), call.name

    assert on_loop == set()


@contextmanager
def failing(monkeypatch, owner, name):
    def fail(*arguments, **options):
        raise StoreError("The connection was lost.")

    with monkeypatch.context() as patch:
        patch.setattr(owner, name, fail)
        yield


@pytest.mark.only_on("sqlite")
def test_a_repeat_after_a_503_acts_only_if_the_first_request_cannot_have_written(server, hw, monkeypatch):
    http, episode = server.http(), hw.agent().begin("Moor the boat")
    add = {"url": "/api/v1/memories", "json": {"text": "Blue"}, "headers": {"Idempotency-Key": "a"}}
    rate = {
        "url": f"/api/v1/episodes/{episode.id}/feedback",
        "json": {"rating": 1},
        "headers": {"Idempotency-Key": "b"},
    }

    with failing(monkeypatch, memories, "insert"), failing(monkeypatch, Episode, "_reload"):
        assert [http.post(**call).status_code for call in (add, rate)] == [503, 503]

    assert [http.post(**call).status_code for call in (add, rate)] == [200, 409]
    assert len(episode.feedback_given()) == 1


@pytest.mark.only_on("sqlite")
def test_a_write_is_acknowledged_even_if_its_answer_cannot_be_kept(server, hw, monkeypatch):
    http = server.http()
    begin = {"url": "/api/v1/episodes", "json": {"task": "Moor the boat"}, "headers": {"Idempotency-Key": "a"}}
    monkeypatch.setattr(idempotency, "_PAUSES", ())

    with failing(monkeypatch, answers, "settle"):
        assert http.post(**begin).status_code == 200

    assert http.post(**begin).status_code == 409
    assert len(list(hw.agent().episodes.list())) == 1


@pytest.mark.only_on("sqlite")
@pytest.mark.parametrize(("commits", "status"), [(False, "failed"), (True, "unknown")])
def test_an_approved_call_that_loses_the_database_has_failed_only_if_it_cannot_have_written(agent, commits, status):
    def refund(context: Context) -> str:
        """Pay money back."""
        if commits:
            context.agent.memories.add("Refunded")
        raise StoreError("The connection was lost.")

    runtime = Runtime(
        agent, lambda it: "Done." if it.steps else ToolCall("refund"), tools=[Tool(refund, approval=True)]
    )
    (approval,) = runtime.send("Refund me").approvals

    runtime.decide(approval, approve=True)

    assert runtime.approvals.get(approval.id).status == status
