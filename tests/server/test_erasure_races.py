"""Work that began before an erasure must not bring the user's words back after it."""

import threading

import pytest

from hardwon import Case, Hardwon, NotFoundError
from hardwon.improve.proposals import Proposal
from hardwon.runtime import Context, Runtime, ToolCall
from hardwon.server.proxy.learner import Background
from tests.server.serving import serving
from tests.server.upstreams import scripted_upstream
from tests.server.vendors import rows_of


@pytest.fixture
def hw(db):
    with Hardwon(db, embedder=None) as hardwon:
        yield hardwon


def test_the_proxy_learns_nothing_from_a_user_who_was_erased_while_their_message_waited(hw, monkeypatch, caplog):
    erased, start = threading.Event(), Background.start
    monkeypatch.setattr(Background, "start", lambda self, work: start(self, lambda: erased.wait(30) and work()))
    said = ["List the piers", "- North\n- South", "Never use the word quokka. " + "It was a long day. " * 20]
    messages = [{"role": role, "content": text} for role, text in zip(["user", "assistant", "user"], said, strict=True)]
    # With a model, a reply does not wait for its message to be read.
    with Hardwon(":memory:", model="test", embedder=None) as modelled:
        hw._tenant._model = modelled._tenant._model

    with scripted_upstream() as upstream, serving(hw, upstream=upstream.url) as server:
        for user in ("una", "ivo"):
            server.http().post("/v1/chat/completions", json={"user": user, "messages": messages})
        hw.erase(user="una")
        erased.set()

    assert rows_of(hw, "una") == {}
    assert rows_of(hw, "ivo")["feedback"] == 1
    assert caplog.text == ""


@pytest.mark.parametrize("call", [ToolCall("remember", {"name": "boat", "value": "quokka"}), ToolCall("note")])
def test_a_tool_stores_nothing_for_a_user_who_was_erased_while_the_model_thought(hw, agent, call):
    def note(context: Context) -> str:
        """Keep the message."""
        return context.agent.memories.add(context.message, user=context.user).id

    def policy(context):
        hw.erase(user="una")
        return call

    with pytest.raises(NotFoundError):
        Runtime(agent, policy, tools=[note]).send("My boat is quokka", user="una")

    assert rows_of(hw, "una") == {}


@pytest.mark.parametrize("workflow", [None, "mooring"])
def test_nothing_is_proposed_from_a_user_who_was_erased_while_the_proposer_thought(hw, agent, workflow, tmp_path):
    episode = agent.begin("Moor the boat quokka", user="una")

    def proposer(evidence):
        hw.erase(user="una")
        return [
            Proposal("Ask how long the boat is", workflow=workflow, reason="As quokka showed", episodes=[episode.id])
        ]

    cases = [Case(f"Task {number}", "right") for number in range(12)]
    agent.improve(cases=cases, solve=lambda task, briefing: "wrong", proposer=proposer, tries=1)

    hw.export(tmp_path / "all.jsonl")
    assert "quokka" not in (tmp_path / "all.jsonl").read_text()
