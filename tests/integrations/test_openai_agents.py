import asyncio
import json

import agents
import pytest
from openai import AsyncOpenAI

from hardwon import Hardwon, Step
from hardwon.integrations.openai_agents import LearningRunner
from hardwon.testing import call
from tests.integrations.talking import Responses
from tests.providers import ProviderServer

CONFIG = agents.RunConfig(tracing_disabled=True)
REFUNDED = (Step("refund", {"amount": 20}, "refunded 20"),)


def refund(amount: int) -> str:
    return f"refunded {amount}"


@pytest.fixture
def hw(tmp_path):
    with Hardwon(tmp_path / "test.db", embedder=None) as hardwon:
        yield hardwon


@pytest.fixture
def provider():
    with ProviderServer() as server:
        yield server


def run(provider, script, talk, **tool):
    async def main():
        async with AsyncOpenAI(base_url=provider.url, api_key="unused") as client:
            model = agents.OpenAIResponsesModel("m", client)
            await talk(
                agents.Agent("desk", instructions="Be kind.", model=model, tools=[agents.function_tool(refund, **tool)])
            )

    provider.script = script
    asyncio.run(main())


@pytest.mark.parametrize("kept_by", ["session", "provider"])
def test_a_run_is_one_episode_and_the_next_message_teaches(agent, provider, kept_by):
    runner, session = LearningRunner(agent, user=lambda context: context["user"]), agents.SQLiteSession("s1")
    options = {"context": {"user": "una"}, "run_config": CONFIG} | (
        {"session": session} if kept_by == "session" else {}
    )

    async def talk(desk):
        first = await runner.run(desk, "Refund me", **options)
        after = {"previous_response_id": first.last_response_id} if kept_by == "provider" else {}
        await runner.run(desk, "stop using bullet points", **options, **after)
        assert "<briefing>" not in json.dumps(await session.get_items())

    run(provider, [call("refund", amount=20), "- Done", "Sorry."], talk)
    session.close()

    first, second = agent.episodes.list(user="una")
    assert (first.steps, first.reply, first.tokens, second.steps) == (REFUNDED, "- Done", 36, ())
    assert agent.lessons.list(user="una")[0].source.episodes == (first.id,)
    assert "1. stop using bullet points" in provider.requests[2].body["instructions"]


def test_a_run_that_pauses_for_approval_is_one_episode(agent, provider):
    async def talk(desk):
        paused = await LearningRunner(agent).run(desk, "Refund me", run_config=CONFIG)
        (state := paused.to_state()).approve(paused.interruptions[0])
        await LearningRunner(agent).run(desk, state, run_config=CONFIG)

    run(provider, [call("refund", amount=20), "Done."], talk, needs_approval=True)

    assert [(it.steps, it.reply) for it in agent.episodes.list()] == [(REFUNDED, "Done.")]


def test_a_streamed_run_is_checked_and_one_that_fails_keeps_its_steps(agent, provider):
    agent.teach("Never use emoji")
    broken = []
    runner = LearningRunner(agent, on_reply=lambda episode, violations: broken.extend(violations))

    async def talk(desk):
        assert [it async for it in runner.run_streamed(desk, "Hello", run_config=CONFIG).stream_events()]
        with pytest.raises(agents.MaxTurnsExceeded):
            await runner.run(desk, "Refund me", run_config=CONFIG, max_turns=1)

    run(provider, [Responses(None, stream=True).entry("Hi 🎉"), call("refund", amount=20)], talk)

    assert [(it.reply, it.ending, it.steps) for it in agent.episodes.list()] == [
        ("Hi 🎉", "replied", ()),
        (None, "step_limit", REFUNDED),
    ]
    assert len(broken) == 1


@pytest.mark.parametrize("streamed", [False, True])
def test_a_call_that_breaks_a_lesson_is_stopped_for_its_user_alone(agent, provider, streamed):
    lesson = agent.teach("Call `find_order` before calling `refund`", user="una").lesson

    async def talk(desk):
        triage = agents.Agent("triage", model=desk.model, handoffs=[desk])
        for runner in (LearningRunner(agent, user="una"), LearningRunner(agent, user="ben"), agents.Runner):
            if streamed:
                result = runner.run_streamed(triage, "Refund me", run_config=CONFIG)
                assert [it async for it in result.stream_events()]
            else:
                result = await runner.run(triage, "Refund me", run_config=CONFIG)
        assert "refunded 20" in json.dumps(result.to_input_list())

    script = [call("transfer_to_desk"), call("refund", amount=20), "Done."] * 3
    run(provider, list(map(Responses(None, stream=streamed).entry, script)), talk)

    (stopped,), (allowed,) = (list(agent.episodes.list(user=it)) for it in ("una", "ben"))
    assert stopped.steps[1].error.startswith(f"Stopped by the lesson {lesson.id}")
    assert allowed.steps[1:] == REFUNDED
