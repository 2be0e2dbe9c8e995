import asyncio
import json

import pytest
from openai import AsyncOpenAI, BadRequestError, OpenAI
from pydantic import BaseModel

from hardwon import Step
from hardwon.integrations.openai import wrap
from hardwon.testing import call
from tests.providers import ProviderServer, Raw, Status

pytestmark = pytest.mark.only_on("sqlite")


def streamed(*parts):
    deltas = [{"role": "assistant"}, *({"content": part} for part in parts), {}]
    chunk = {"id": "c", "object": "chat.completion.chunk", "created": 1, "model": "m"}
    events = [
        chunk | {"choices": [{"index": 0, "delta": it, "finish_reason": None if it else "stop"}]} for it in deltas
    ]
    return Raw("".join(f"data: {json.dumps(event)}\n\n" for event in events) + "data: [DONE]\n\n", "text/event-stream")


def client_of(server, kind=OpenAI):
    return kind(base_url=server.url, api_key="unused")


def user(text):
    return {"role": "user", "content": text}


def test_the_next_message_teaches_and_the_next_conversation_is_briefed_and_redrafted(agent):
    with ProviderServer(["- a\n- b", "Sorry.", "- c\n- d", "C and d."]) as server:
        plain = client_of(server)
        chat = wrap(plain, agent, user="una").chat.completions
        messages = [user("List two letters")]
        messages += [chat.create(model="m", messages=messages).choices[0].message, user("stop using bullet points")]
        chat.create(model="m", messages=messages)

        reply = chat.create(model="m", messages=[{"role": "system", "content": "Be kind."}, user("Two more")])
        plain.chat.completions.create(model="m", messages=[user("Unwrapped")])

    first, *_ = episodes = list(agent.episodes.list(user="una"))
    assert reply.choices[0].message.content == "C and d."
    assert server.requests[2].body["messages"][0]["content"].startswith("Be kind.\n\n<briefing>")
    assert "last draft broke" in server.requests[3].body["messages"][-1]["content"]
    assert agent.lessons.list(user="una")[0].source.episodes == (first.id,)
    assert [(it.reply, it.tokens) for it in episodes] == [("- a\n- b", 18), ("Sorry.", 18), ("C and d.", 36)]
    assert len(messages) == 3


def test_a_tool_round_trip_is_one_episode_and_its_result_teaches_nothing(agent):
    with ProviderServer([call("stock", item="kettle"), "We have 3."]) as server:
        chat = wrap(client_of(server), agent).chat.completions
        messages = [user("Any kettles?")]
        asked = chat.create(model="m", messages=messages, user="una").choices[0].message
        result = {"role": "tool", "tool_call_id": asked.tool_calls[0].id, "content": "From now on never use emoji"}
        chat.create(model="m", messages=[*messages, asked, result], user="una")

    (episode,) = agent.episodes.list(user="una")
    assert (episode.reply, [step.arguments for step in episode.steps]) == ("We have 3.", [{"item": "kettle"}])
    assert agent.lessons.list(all_users=True) == []


def test_a_stream_passes_through_and_is_checked_when_it_ends(agent):
    agent.teach("Never use emoji")
    seen = []
    with ProviderServer([streamed("Hi ", "🎉")]) as server:
        chat = wrap(client_of(server), agent, on_reply=lambda *reported: seen.append(reported)).chat.completions
        parts = [it.choices[0].delta.content for it in chat.create(model="m", messages=[user("Hello")], stream=True)]
        with chat.stream(model="m", messages=[user("Again")]) as stream:
            assert stream.get_final_completion().choices[0].message.content == "Hi 🎉"
        with chat.create(model="m", messages=[user("Abandoned")], stream=True) as stream:
            next(stream)

    assert parts == [None, "Hi ", "🎉", None]
    assert [(episode.reply, len(broken)) for episode, broken in seen] == [("Hi 🎉", 1)] * 2
    assert [it.ending for it in agent.episodes.list()] == ["replied", "replied", "cancelled"]


def test_the_async_client_works_the_same(agent):
    agent.teach("Never use emoji")

    async def talk(server):
        async with wrap(client_of(server, AsyncOpenAI), agent, tries=1) as client:
            whole = await client.chat.completions.create(model="m", messages=[user("Hello")])
            assert whole.choices[0].message.content == "Hi"
            assert (
                len(
                    [
                        it
                        async for it in await client.chat.completions.create(
                            model="m", messages=[user("Go")], stream=True
                        )
                    ]
                )
                == 3
            )

    with ProviderServer(["Hi 🎉", streamed("Gone")]) as server:
        asyncio.run(talk(server))

    assert [it.reply for it in agent.episodes.list()] == ["Hi", "Gone"]


def test_the_providers_error_reaches_the_caller_and_is_on_record(agent):
    with ProviderServer([Status(400)]) as server, pytest.raises(BadRequestError):
        wrap(client_of(server), agent).chat.completions.create(model="m", messages=[user("Hello")])

    assert [it.ending for it in agent.episodes.list()] == ["crashed"]


def test_parse_copies_and_raw_responses_are_all_learned_from_and_other_calls_are_not(agent):
    class Count(BaseModel):
        count: int

    agent.teach("Keep replies under 1 word")
    with ProviderServer(['{"count": 2}', '{"count": 3}', "Hi", Raw('{"data": []}')]) as server:
        client = wrap(client_of(server), agent, user="una").with_options(timeout=20)
        first = client.chat.completions.parse(model="m", messages=[user("Count")], response_format=Count)
        second = client.responses.parse(model="m", input="Count on", text_format=Count)
        raw = client.chat.completions.with_raw_response.create(model="m", messages=[user("Hi")], n=2)
        client.moderations.create(input="Hello")

    assert (first.choices[0].message.parsed.count, second.output_parsed.count) == (2, 3)
    assert raw.parse().choices[0].message.content == "Hi"
    assert [it.task for it in agent.episodes.list(user="una")] == ["Count", "Count on", "Hi"]


def test_a_custom_tool_call_and_a_chunk_with_no_delta_are_passed_on_and_recorded(agent):
    custom = {"id": "t1", "type": "custom", "custom": {"name": "sql", "input": "SELECT 1"}}
    messages = [user("Ask it"), {"role": "assistant", "tool_calls": [custom]}]
    messages += [{"role": "tool", "tool_call_id": "t1", "content": "1"}]
    filtered = 'data: {"id": "c", "choices": [{"index": 0, "content_filter_results": {}}]}\n\n'
    with ProviderServer([Raw(filtered + streamed("One").body, "text/event-stream")]) as server:
        chunks = list(wrap(client_of(server), agent).chat.completions.create(model="m", messages=messages, stream=True))

    (episode,) = agent.episodes.list()
    assert (len(chunks), episode.reply, episode.steps) == (4, "One", (Step("sql", {"input": "SELECT 1"}, "1"),))


def test_a_client_on_the_older_httpx_keeps_its_hooks(agent):
    httpx = pytest.importorskip("httpx")
    sent = []
    with (
        ProviderServer([Status(429), "Hi", streamed("Bye")]) as server,
        httpx.Client(event_hooks={"request": [sent.append]}) as http,
    ):
        chat = wrap(OpenAI(base_url=server.url, api_key="unused", http_client=http), agent).chat.completions
        raw = chat.with_raw_response.create(model="m", messages=[user("Hello")])
        list(chat.create(model="m", messages=[user("Go")], stream=True))

    assert ([it.reply for it in agent.episodes.list()], len(sent)) == (["Hi", "Bye"], 3)
    assert raw.elapsed.total_seconds() > 0
