"""Working memory."""

import pytest
from hypothesis import given
from hypothesis import strategies as st

from hardwon import Hardwon
from hardwon.runtime import Bounds, Runtime, Tool, memory
from hardwon.testing import ScriptedModel, call
from tests.traces import stored_bytes


@pytest.mark.parametrize(
    ("message", "facts"),
    [
        ("My budget is 500", {"budget": "500"}),
        ("Hi, my name is Una and my order number is A-17.", {"name": "Una", "order number": "A-17"}),
        ("Actually, my budget is now $1,200.50. Thanks!", {"budget": "$1,200.50"}),
        ("Remember that our flight: BA 12", {"flight": "BA 12"}),
        ("My budget is 500, what can I buy?", {"budget": "500"}),
        ("What is 20 percent of my budget?", {}),
        ("If my budget is 900, is that enough?", {}),
        ("My budget is 500?", {}),
        ("My budget is not 500", {}),
    ],
)
def test_plain_statements_are_facts_and_questions_are_not(message, facts):
    assert memory.stated_facts(message) == facts


@given(st.dictionaries(st.text(max_size=80), st.text(max_size=400), max_size=30))
def test_any_facts_fit_their_limits(new):
    facts = memory.with_facts({"budget": "500"}, new)

    assert all(0 < len(name) <= 60 and 0 < len(value) <= 300 and "\x00" not in value for name, value in facts.items())


def test_facts_outlast_the_history_and_a_restart_while_the_prompt_stays_small(db, agent):
    model = ScriptedModel([call("remember", name="Hotel", value="Ribeira"), *["Noted. " * 20] * 26])
    bounds = Bounds(history_tokens=300)
    runtime = Runtime(agent, model, bounds=bounds)
    runtime.send("My budget is 400", user="una")
    runtime.send("My budget is 500", user="una")
    for turn in range(23):
        runtime.send(f"Tell me about day {turn}", user="una")

    with Hardwon(db, embedder=None) as again:
        Runtime(again.agent("support"), model, bounds=bounds).send("What is left?", user="una")

    assert "- hotel: Ribeira\n- budget: 500" in model.instructions[-1]
    assert model.requests[-1].prompts[-2:] == ("Tell me about day 22", "What is left?")
    assert len(model.requests[-1].prompts) == len(model.requests[12].prompts) < 8


def test_of_too_many_facts_the_one_asked_about_is_shown(agent):
    model = ScriptedModel(["Noted."], repeat=True)
    runtime = Runtime(agent, model)
    runtime.send("My budget is 500. " + " ".join(f"My item {n} is on shelf {n}." for n in range(300)))

    runtime.send("What is my budget?")

    assert "- budget: 500" in model.instructions[-1]
    assert len(model.instructions[-1]) < 3_000


@pytest.mark.parametrize(("first", "second"), [("una", "ben"), ("una", None), (None, "una")])
def test_a_session_of_the_same_name_shows_another_user_nothing(agent, first, second):
    model = ScriptedModel(["Noted."], repeat=True)
    runtime = Runtime(agent, model)
    runtime.send("My locker is 4711", user=first, session="s")

    reply = runtime.send("Hello", user=second, session="s")

    assert "4711" not in str(model.requests[1].messages[0].parts) + model.instructions[1]
    assert (model.requests[1].prompts, reply.learned) == (("Hello",), None)


def test_sessions_and_approvals_move_with_an_export_and_go_with_the_user(tmp_path, db, hw, agent):
    tools = [Tool(lambda to: f"Sent to {to}", name="post", approval=True)]
    waiting = Runtime(agent, ScriptedModel([call("post", to="Quillon")]), tools=tools).send(
        "My street is Quillon", user="una"
    )
    hw.export(tmp_path / "all.jsonl")

    hw.erase(user="una")

    assert b"Quillon" not in stored_bytes(db)
    hw.import_(tmp_path / "all.jsonl")
    runtime = Runtime(agent, ScriptedModel(["Posted."]), tools=tools)
    assert runtime.decide(waiting.approvals[0], approve=True).steps[0].result == "Sent to Quillon"
    assert runtime.session(user="una").facts == {"street": "Quillon"}


def test_a_rule_in_a_first_message_is_in_force_at_once_and_judges_no_reply(agent):
    model = ScriptedModel(["Noted 🎉", "Noted.", "Sorry."])
    runtime = Runtime(agent, model)

    reply = runtime.send("Never use emoji.", user="una", session="first")
    complaint = runtime.send("That is wrong, try again.", user="una", session="second")

    assert (reply.text, reply.learned.lesson.user) == ("Noted.", "una")
    assert all("Never use emoji" in instructions for instructions in model.instructions)
    assert [it.id for it in agent.episodes.get(reply.episode, user="una").briefing.lessons] == [reply.learned.lesson.id]
    assert complaint.learned is None
    assert [agent.episodes.get(it.episode, user="una").result for it in (reply, complaint)] == [None, None]
