import asyncio

import pytest
from pydantic_ai import Agent, DeferredToolRequests, DeferredToolResults, Tool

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
