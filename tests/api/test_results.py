"""Each result is defined once, and nothing that was given or written is lost unannounced."""

import asyncio
from datetime import UTC, datetime, timedelta
from unicodedata import normalize

import pytest
from openai import AsyncOpenAI, OpenAI
from pydantic_ai import Agent
from pydantic_ai.models.openai import OpenAIChatModel
from pydantic_ai.providers.openai import OpenAIProvider

from hardwon import AsyncHardwon, Case
from hardwon.improve.report import as_html
from hardwon.integrations.openai import wrap
from hardwon.integrations.pydantic_ai import Learning
from hardwon.llm import LanguageModel
from hardwon.records.answers import same_answer
from hardwon.runtime import Runtime
from hardwon.store.tables import memories as stored
from tests.providers import CutOff, ProviderServer, Status

sqlite = pytest.mark.only_on("sqlite")
FIRST = "It costs five euros in all."


@pytest.mark.parametrize(
    ("one", "other", "same"),
    [
        ("billing", " Billing.", True),
        ("billing", "ｂｉｌｌｉｎｇ", True),
        ("4", "<think>Is it 5?</think>\n4", True),
        ("5", "-5", False),
        ("5", "5!", False),
        ("22", "2²", False),
        ("C", "C++", False),
    ],
)
def test_answers_are_compared_in_one_form(one, other, same):
    assert same_answer(one, other) is same


@sqlite
def test_a_number_is_found_only_whole_and_outside_reasoning(agent):
    def passes(reply):
        return agent.evaluate([Case("2+3?", contains=["5"])], solve=lambda task, briefing: reply).passed

    assert not any(map(passes, ["-5", "x = −5", "-$5", "15", "5.5", "0.5", ".5", "5,000", "<think>5?</think>6"]))
    assert all(map(passes, ["5", "It is 5.", "5.00", "3-5", "- 5", "$5", "(5)"]))


def test_three_stars_are_no_result_anywhere(agent):
    for stars in (5, 3):
        episode = agent.begin(f"Task {stars}")
        episode.finish("Done")
        episode.feedback(rating=stars)

    success = agent.report(keep=False).overall.success
    assert [it.success for it in agent.episodes.list()] == [True, None]
    assert (success.value, success.count) == (1, 1)


def test_adding_a_memory_again_applies_what_is_given(agent):
    then, later = datetime(2024, 1, 1, tzinfo=UTC), datetime.now(UTC) + timedelta(days=1)
    first = agent.memories.add("Parks on level 3", importance=0.9)
    again = agent.memories.add(first.text, tags=["car"], at=then, expires_at=later)

    assert (again.id, again.duplicate) == (first.id, True)
    assert (again.importance, again.tags, again.at, again.expires_at) == (0.9, ("car",), then, later)
    assert [hit.id for hit in agent.memories.search("parking", tags=["car"])] == [first.id]

    *_, last = agent.memories.add_many([{"text": first.text, "importance": 0.5}, {"text": first.text}])
    assert agent.memories.get(first.id) == last
    assert (last.importance, last.tags, last.expires_at) == (0.5, ("car",), None)


@pytest.mark.parametrize("form", ["NFC", "NFD"])
def test_composed_and_decomposed_text_is_one_memory_even_under_an_old_fingerprint(agent, monkeypatch, form):
    with monkeypatch.context() as earlier:
        earlier.setattr(stored, "normalize", lambda form, text: text)
        first = agent.memories.add(normalize(form, "Café at Müller's"))

    assert {agent.memories.add(normalize(it, first.text)).id for it in ("NFC", "NFD")} == {first.id}


@sqlite
def test_a_broken_character_in_a_query_is_dropped(agent):
    memory = agent.memories.add("The team lunch is on Friday")

    assert [hit.id for hit in agent.memories.search("team lunch \ud83d")] == [memory.id]


def test_an_operator_is_told_of_a_standing_rule_that_no_longer_fits(agent, cli):
    first = agent.teach("Never use emoji")
    long = "Always quote " + " ".join(f"part {number}" for number in range(1, 200))[:1_000]
    taught = [agent.teach(long, standing=True, user="una"), agent.teach("Sign as " + "Q7 " * 300, standing=True)]

    served = {it.id for it in agent.brief("Hello", user="una").lessons}
    dropped = {it.lesson.id for it in (first, *taught)} - served
    report = agent.report(keep=False)
    assert (first.left_out, taught[0].left_out) == ((), ())
    assert set(taught[1].left_out) == {it.lesson for it in report.left_out} == dropped != set()
    assert all(id in taught[1].reason and id in as_html(report) for id in dropped)
    assert "leaves out" in cli("teach", "Never use tables", "--agent", "support").out


@sqlite
@pytest.mark.parametrize("second", ["", " \n", "<think>Hm", "It is the", None, RuntimeError("429")], ids=repr)
def test_a_writers_bad_second_draft_leaves_the_first(agent, db, second):
    agent.teach("Keep replies under 4 words")

    def write(prompt):
        if "last draft" not in prompt:
            return FIRST
        if isinstance(second, Exception):
            raise second
        return second

    async def awaited():
        async with AsyncHardwon(db) as hw:
            episode = await hw.agent("support").begin("How much?")
            return await episode.draft(lambda prompt: asyncio.to_thread(write, prompt))

    for drafted in (agent.begin("How much?").draft(write), asyncio.run(awaited())):
        assert (drafted.reply, len(drafted.violations)) == (FIRST, 1)
    with pytest.raises(ZeroDivisionError):
        agent.begin("How much?").draft(lambda prompt: 1 / 0)


def wrapped(agent, url, kind=OpenAI):
    chat = wrap(kind(base_url=url, api_key="unused", max_retries=0), agent).chat.completions
    asked = chat.create(model="m", messages=[{"role": "user", "content": "How much?"}])
    return (asked if kind is OpenAI else asyncio.run(asked)).choices[0].message.content


def wrapped_async(agent, url):
    return wrapped(agent, url, AsyncOpenAI)


def capability(agent, url):
    provider = OpenAIProvider(openai_client=AsyncOpenAI(base_url=url, api_key="unused", max_retries=0))
    return Agent(OpenAIChatModel("m", provider=provider), capabilities=[Learning(agent)]).run_sync("How much?").output


def runtime(agent, url):
    return Runtime(agent, model=LanguageModel("m", base_url=url)).send("How much?").text


@sqlite
@pytest.mark.parametrize("ask", [wrapped, wrapped_async, capability, runtime])
@pytest.mark.parametrize("second", ["", CutOff("It costs"), Status(429)], ids=["empty", "cut", "429"])
def test_a_models_bad_second_draft_leaves_the_first(agent, ask, second):
    agent.teach("Keep replies under 4 words")

    with ProviderServer([FIRST, second]) as server:
        assert ask(agent, server.url) == FIRST

    assert len(server.requests) > 1
    assert [(it.reply, it.ending) for it in agent.episodes.list(all_users=True)] == [(FIRST, "replied")]
