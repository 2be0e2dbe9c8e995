import asyncio
import json

import pytest
from pydantic_ai import Agent, DeferredToolRequests, DeferredToolResults, Tool
from pydantic_ai.messages import TextContent
from pydantic_ai.ui.vercel_ai import VercelAIAdapter

from hardwon import Step
from hardwon.integrations.pydantic_ai import Learning
from hardwon.testing import ScriptedModel, call

pytestmark = pytest.mark.only_on("sqlite")
both_databases = pytest.mark.only_on("sqlite", "postgresql")


def refund(amount: int) -> str:
    return f"refunded {amount}"


@both_databases
def test_a_correction_in_one_conversation_shapes_the_next_for_that_user_only(agent):
    model = ScriptedModel(["- a\n- b", "Sorry.", "- c\n- d", "C and d.", "- e\n- f"])
    writer = Agent(model, deps_type=str, capabilities=[Learning(agent, user=lambda ctx: ctx.deps)])
    first = writer.run_sync("List two letters", deps="una")
    writer.run_sync("stop using bullet points", deps="una", message_history=first.all_messages())

    assert writer.run_sync("Two more", deps="una").output == "C and d."
    assert "1. stop using bullet points" in model.requests[2].instructions
    assert writer.run_sync("Two more", deps="ivo").output == "- e\n- f"
    assert [it.reply for it in agent.episodes.list(user="una")] == ["- a\n- b", "Sorry.", "C and d."]


def test_a_stubborn_model_is_mended_or_reported_and_never_fails_the_run(agent):
    agent.teach("Never use emoji")
    agent.teach("Keep replies under 3 words")
    broken = []
    learning = Learning(agent, tries=5, on_reply=lambda episode, violations: broken.extend(violations))

    result = Agent(ScriptedModel(["One two three four 🎉"], repeat=True), capabilities=[learning]).run_sync("Count")

    assert (result.output, [it.lesson.text for it in broken]) == ("One two three four", ["Keep replies under 3 words"])


def test_a_streamed_run_is_recorded_as_it_was_shown(agent):
    agent.teach("Never use emoji")

    async def run():
        async with Agent(ScriptedModel(["Hi 🎉"]), capabilities=[Learning(agent)]).run_stream("Hello") as stream:
            return await stream.get_output()

    assert asyncio.run(run()) == next(agent.episodes.list()).reply == "Hi 🎉"


def test_a_run_that_pauses_for_approval_is_one_episode(agent):
    desk = Agent(
        ScriptedModel([call("refund", amount=20), "Done."]),
        tools=[Tool(refund, requires_approval=True)],
        output_type=[str, DeferredToolRequests],
        capabilities=[Learning(agent)],
    )
    paused = desk.run_sync("Refund me")
    approved = DeferredToolResults(approvals={paused.output.approvals[0].tool_call_id: True})
    desk.run_sync(message_history=paused.all_messages(), deferred_tool_results=approved)

    (episode,) = agent.episodes.list()
    assert (episode.reply, episode.steps) == ("Done.", (Step("refund", {"amount": 20}, "refunded 20"),))


def test_a_crash_leaves_its_episode_with_the_steps_so_far(agent):
    desk = Agent(
        ScriptedModel([call("refund", amount=5), RuntimeError("down")]), tools=[refund], capabilities=[Learning(agent)]
    )

    with pytest.raises(RuntimeError, match="down"):
        desk.run_sync("Refund me")

    (episode,) = agent.episodes.list()
    assert (episode.ending, [step.result for step in episode.steps]) == ("crashed", ["refunded 5"])


@pytest.mark.parametrize(
    ("result", "recorded"),
    [("a\0b", "Not recorded"), ("a" * 1_000_001, "Not recorded"), (b"\xff\xd8", "_9g=")],
    ids=["nul", "long", "bytes"],
)
def test_an_odd_tool_result_does_not_cost_the_reply(agent, result, recorded):
    tool = Tool(lambda: result, name="fetch")
    reader = Agent(ScriptedModel([call("fetch"), "Done."]), tools=[tool], capabilities=[Learning(agent)])

    assert reader.run_sync("Fetch it").output == "Done."
    (episode,) = agent.episodes.list()
    assert episode.steps[0].result.startswith(recorded)


def test_a_web_clients_message_and_a_prompt_of_parts_are_learned_from(agent):
    writer = Agent(ScriptedModel(["Noted."], repeat=True), capabilities=[Learning(agent, user="una")])
    said = {"id": "1", "role": "user", "parts": [{"type": "text", "text": "From now on, never use emoji"}]}
    body = json.dumps({"id": "chat", "trigger": "submit-message", "messages": [said]}).encode()

    async def chat():
        return [it async for it in VercelAIAdapter(writer, VercelAIAdapter.build_run_input(body)).run_stream()]

    asyncio.run(chat())
    writer.run_sync([TextContent("From now on, never use bullet points")])

    assert [it.reply for it in agent.episodes.list(user="una")] == ["Noted.", "Noted."]
    assert len(agent.lessons.list(user="una")) == 2


def test_what_is_chosen_for_one_task_follows_the_history_and_does_not_stay_in_it(agent):
    agent.teach("Never use emoji")
    agent.memories.add("The boat is moored at pier 9")
    model = ScriptedModel(["At 9."])

    result = Agent(model, capabilities=[Learning(agent)]).run_sync("Where is the boat moored?")

    (sent,) = model.requests[0].messages
    assert ("emoji" in sent.instructions, "pier" in sent.instructions, "pier" in sent.parts[-1].content) == (
        True,
        False,
        True,
    )
    assert b"pier" not in result.all_messages_json()


def test_a_call_that_breaks_a_rule_is_not_run_and_the_model_is_told_why(agent):
    def look_up() -> str:
        return "paid"

    rule = agent.teach("Always call look_up before calling `refund`").lesson
    model = ScriptedModel([call("refund", amount=1), call("look_up"), call("refund", amount=2), "Done."])

    Agent(model, tools=[refund, look_up], capabilities=[Learning(agent)]).run_sync("Hello")

    stopped, *rest = next(agent.episodes.list()).steps
    assert stopped.error.startswith(f"Stopped by the lesson {rule.id}: Always call look_up")
    assert [it.result for it in rest] == ["paid", "refunded 2"]
