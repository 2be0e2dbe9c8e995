import asyncio
import inspect

import pytest

from hardwon import AsyncHardwon, Hardwon, InputError, NotAllowedError, NotFoundError, Step
from hardwon.api import asynchronous

TICKETS = {
    "I was charged twice this month": "billing",
    "Why is my invoice higher than usual?": "billing",
    "I cannot log in to my account": "access",
    "The password reset mail never came": "access",
}


def solve(agent, task, answer, *, user=None, share=None):
    episode = agent.begin(task, user=user)
    episode.finish(episode.briefing.suggestion.answer if episode.briefing.suggestion else "no idea")
    episode.outcome(expected=answer, share=share)
    return episode


def test_an_empty_agent_has_an_empty_briefing(agent):
    briefing = agent.begin("Anything", metadata={"channel": "mail"}).briefing

    assert (briefing.text, briefing.suggestion, briefing.left_out) == ("", None, 0)
    assert briefing.metadata == {"channel": "mail"}


def test_right_answers_become_a_suggestion_with_its_precedents(agent):
    for task, answer in TICKETS.items():
        solve(agent, task, answer)

    suggestion = agent.brief("You took the payment from my card two times").suggestion

    assert suggestion.answer == "billing"
    assert suggestion.examples[0].task == "I was charged twice this month"


def test_a_briefing_shows_a_similar_success_and_a_similar_failure(agent):
    for task, reply, success in [("Cancel my gym plan", "Done.", True), ("Cancel my pool plan", "No.", False)]:
        episode = agent.begin(task)
        episode.finish(reply)
        episode.outcome(success=success)
    solve(agent, "What is the boiling point of lead?", "1749")

    briefing = agent.brief("Cancel my sauna plan")

    assert {(example.reply, example.success) for example in briefing.examples} == {("Done.", True), ("No.", False)}
    assert 'Failed reply: "No."' in briefing.text


def test_a_corrected_outcome_unlearns_the_old_one_here_and_in_other_processes(agent, db):
    episode = solve(agent, "I was charged twice", "typo")
    with Hardwon(db) as other:
        assert other.agent("support").brief("I was charged twice").suggestion.answer == "typo"

        agent.episodes.get(episode.id).outcome(expected="billing")

        for reader in (agent, other.agent("support")):
            briefing = reader.brief("I was charged twice")
            assert (briefing.suggestion.answer, "typo" in briefing.text) == ("billing", False)


@pytest.mark.parametrize(
    ("share", "suggested", "shown"), [(None, False, False), ("answer", True, False), ("example", True, True)]
)
def test_a_users_episode_helps_others_only_as_far_as_it_is_shared(agent, share, suggested, shown):
    episode = solve(agent, "My zebra card was charged twice", "billing", user="ivo", share=share)

    for user in ("una", None):
        other = agent.begin("My card was charged twice", user=user)
        assert (other.briefing.suggestion is not None) == suggested
        assert ("zebra" in repr(other.briefing)) == ("zebra" in repr(other.why())) == shown
    assert "zebra" in agent.brief("My card was charged twice", user="ivo").text

    episode.outcome(expected="billing")
    assert agent.brief("My card was charged twice", user="una").suggestion is None
    assert "zebra" not in repr(other.why())
    assert "zebra" in agent.brief("My card was charged twice", user="ivo").text


def test_an_episode_reads_back_whole(agent):
    agent.memories.add("Order 7 was a blue kettle", user="una")
    agent.teach("Never use emoji")
    episode = agent.begin("Refund order 7", user="una", session="s1", ref="T-7", context="mail")
    episode.step("look_up", arguments={"order": 7}, result={"paid": float("inf"), "items": {1}})
    episode.finish("Refunded.", tokens=12, cost=0.5)
    episode.outcome(score=0.9, metadata={"satisfaction": 5, "minutes": 3})

    (found,) = agent.episodes.list(user="una", ref="T-7")

    assert (found.id, found.session, found.context, found.reply) == (episode.id, "s1", "mail", "Refunded.")
    assert found.steps == (Step("look_up", {"order": 7}, {"paid": "Infinity", "items": "{1}"}),)
    assert (found.success, found.tokens, found.result.metadata) == (True, 12, {"satisfaction": 5, "minutes": 3})
    assert "blue kettle" in found.briefing.text
    assert found.briefing.text == episode.briefing.text


def test_a_preview_records_nothing(agent, hw):
    agent.brief("Anything")

    assert (list(agent.episodes.list(all_users=True)), hw.agents()) == ([], [])


def test_another_users_episode_is_unknown_and_an_agent_wide_one_is_read_only(agent):
    private, shared = agent.begin("Mine", user="ivo"), agent.begin("Ours")

    for user in ("una", None):
        with pytest.raises(NotFoundError):
            agent.episodes.get(private.id, user=user)
    with pytest.raises(NotAllowedError):
        agent.episodes.get(shared.id, user="una").feedback("Never use emoji")
    assert [episode.task for episode in agent.episodes.list(user="una")] == ["Ours"]


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({}, "needs success"),
        ({"score": 5}, "from 0 to 1"),
        ({"success": "false"}, "True or False"),
        ({"success": True, "share": "all"}, "share must"),
    ],
)
def test_a_bad_outcome_is_refused(agent, arguments, message):
    episode = agent.begin("Task")

    with pytest.raises(InputError, match=message):
        episode.outcome(**arguments)
    assert agent.episodes.get(episode.id).result is None


def test_a_workflow_is_served_by_name_or_when_relevant(agent):
    agent.workflows.save("refunds", "1. Find the order\n2. Pay the money back")
    agent.workflows.save("refunds", "1. Find the order\n2. Ask for approval\n3. Pay the money back")
    agent.workflows.propose("refunds", "1. Refuse")

    assert agent.begin("Hello", workflow="refunds").briefing.workflow.version == 2
    assert "Ask for approval" in agent.brief("Refund order 7").text
    assert agent.brief("Write a poem about autumn").workflow is None
    with pytest.raises(NotFoundError, match="The live ones are: refunds"):
        agent.begin("Hello", workflow="returns")


def test_the_loop_can_be_awaited(db):
    async def write(briefing):
        return "Fine." if "last draft" in briefing else "Fine 🎉"

    async def run():
        async with AsyncHardwon(db) as hardwon:
            agent = hardwon.agent("support")
            await asyncio.gather(*(agent.memories.add(f"note {n}") for n in range(5)))
            await agent.teach("Never use emoji")
            episode = await agent.begin("I was charged twice")
            drafted = await episode.draft(write)
            await episode.outcome(expected="billing")

            assert (drafted.tries, episode.reply) == (2, "Fine.")
            assert (await agent.brief("Charged twice")).suggestion.answer == "billing"
            assert len(await agent.memories.list()) == len([it async for it in agent.memories.list()]) == 5

    asyncio.run(run())


@pytest.mark.parametrize("twin", [it for name, it in vars(asynchronous).items() if name.startswith("Async")])
def test_every_call_has_an_awaitable_twin_with_the_same_arguments(twin):
    blocking = getattr(asynchronous, twin.__name__.removeprefix("Async"))

    for name, method in inspect.getmembers(blocking, inspect.isfunction):
        if not name.startswith("_"):
            assert list(inspect.signature(getattr(twin, name)).parameters) == list(inspect.signature(method).parameters)
