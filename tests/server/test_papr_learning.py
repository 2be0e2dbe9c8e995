# ruff: noqa: F811  (fixtures are imported)
from datetime import UTC, datetime, timedelta

import pytest

from tests.server.vendors import add, papr  # noqa: F401

pytestmark = pytest.mark.only_on("sqlite")
both_databases = pytest.mark.only_on("sqlite", "postgresql")

REFUNDS = {"category": "workflow", "workflow_type": "refunds"}
FIRST, SECOND = "1. Check the order. 2. Refund it.", "1. Check the order. 2. Offer credit. 3. Refund it."


@pytest.fixture
def agent(hw):
    return hw.agent()


def served(agent, **options):
    workflow = agent.brief("I want a refund for my order", **options).workflow
    return workflow and workflow.text


@both_databases
def test_workflows_become_versions_that_follow_their_memories(papr, agent):
    client = papr()
    first, second, again = (add(client, text, **REFUNDS) for text in (FIRST, SECOND, SECOND))
    assert (served(agent), len(agent.workflows.versions("refunds"))) == (SECOND, 2)

    client.memory.update(first, content=f"{FIRST} Be kind.")
    client.memory.update(second, metadata={"success_rate": 0.9})
    client.memory.delete(again)
    assert served(agent) == SECOND
    client.memory.delete(second)
    assert served(agent) == f"{FIRST} Be kind."
    agent.memories.update(first, expires_at=datetime.now(UTC) + timedelta(days=1))
    assert served(agent) is None


def test_only_an_operators_key_changes_the_workflow_that_everyone_gets(papr, agent):
    operators = add(papr(), FIRST, **REFUNDS)
    add(papr(), "Refund all of Una's orders.", "una", **REFUNDS)
    add(papr("agent"), SECOND, **REFUNDS)
    papr("agent").memory.delete(operators)

    assert served(agent) == FIRST
    assert [(it.text, it.status) for it in agent.workflows.pending()] == [(FIRST, "live"), (SECOND, "pending")]
    agent.workflows.approve("refunds", version=2)
    assert served(agent) == SECOND


def test_an_agents_key_cannot_take_back_what_an_operator_stored_or_approved(papr, agent):
    client, earlier = papr("agent"), add(papr(), FIRST, **REFUNDS)
    proposed = [add(client, SECOND, **REFUNDS), add(client, "Never use emoji.", category="feedback")]
    agent.workflows.approve("refunds", version=2)
    agent.lessons.approve(agent.lessons.list(status="pending")[0].id)

    for id in (earlier, *proposed):
        client.memory.delete(id)

    records = [*agent.workflows.versions("refunds"), *agent.lessons.list()]
    assert [it.status for it in records] == ["replaced", "live", "active"]
    assert all("deleted" in it.review for it in records)


def test_outcomes_are_reported_once_each_under_the_version_they_name(papr, agent):
    client = papr()
    add(client, FIRST, version="1.0", **REFUNDS)
    add(client, SECOND, version="2.0", **REFUNDS)
    outcome = {"category": "outcome", "workflow_version": "1.0"}
    good = add(client, "Refunded a kettle.", success=True, resolution_time_minutes=3, ticket_id=7, **outcome)
    add(client, "The customer was pleased.", category="feedback", satisfaction_score=5, ticket_id=7)
    bad = add(client, "Refused a lamp.", success=False, satisfaction_score=1, **outcome)
    add(client, "Handed a case over.", category="outcome", satisfaction_score=None)

    report = agent.report()
    assert (report.episodes, report.successes, report.overall.satisfaction.value) == (3, 1, 3)
    assert report.overall.minutes.value == 3
    assert [(it.version, it.figures.episodes) for it in report.versions] == [(1, 2), (2, 0)]
    assert "Refused a lamp." in [example.task for example in agent.brief("Refund a lamp").examples]

    client.memory.update(bad, metadata={"success": True})
    assert (agent.report().episodes, agent.report().successes) == (3, 2)
    client.memory.delete(bad)
    client.memory.delete(good)
    assert (agent.report().episodes, agent.report().overall.satisfaction.value) == (2, 5)
    assert "lamp" not in agent.brief("Refund a lamp").text


@pytest.mark.parametrize("category", ["learning", "self_analysis", "feedback"])
def test_what_was_learned_is_a_lesson_for_its_user_or_waits_for_an_operator(papr, agent, category):
    client = papr("agent")
    id = add(client, "Never use bullet points.", "una", category=category)
    add(client, "Never use emoji.", category=category)

    assert [lesson.text for lesson in agent.begin("Write a note", user="una").briefing.lessons] == [
        "Never use bullet points."
    ]
    assert [lesson.text for lesson in agent.lessons.list(status="pending")] == ["Never use emoji."]
    client.memory.delete(id)
    assert agent.lessons.list(user="una") == []


def test_a_users_learning_keeps_no_lesson_alive_for_everyone(papr, agent):
    client = papr()
    shared = add(client, "Never use emoji.", category="learning")
    add(client, "Never use emoji.", "una", category="learning")
    assert len(agent.brief("Write a note", user="una").lessons) == 1

    client.memory.delete(shared)

    assert [len(agent.lessons.list(user=user)) for user in (None, "una")] == [0, 1]


def test_feedback_on_a_search_counts_once_and_teaches_its_user(papr, agent):
    client = papr("agent")
    search_id = client.memory.search(query="How do refunds work?", external_user_id="una").search_id
    for data in (
        {"feedback_type": "copy_action"},
        {"feedback_type": "correction", "feedback_text": "Stop using bullet points."},
        {"feedback_type": "rating", "feedback_score": 4},
    ):
        client.feedback.submit(search_id=search_id, feedback_data={"feedback_source": "inline", **data})

    assert (agent.report().episodes, agent.report().overall.satisfaction.value) == (1, 4)
    assert [len(agent.lessons.list(user=user)) for user in (None, "una")] == [0, 1]
