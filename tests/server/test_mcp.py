import asyncio
import json
import os
import subprocess
import sys
from contextlib import asynccontextmanager

import httpx2
import pytest
from mcp import Client, StdioServerParameters
from mcp.client.streamable_http import streamable_http_client

from hardwon import Hardwon
from hardwon.api.memories import Memories

pytestmark = pytest.mark.only_on("sqlite")
both_databases = pytest.mark.only_on("sqlite", "postgresql")
NOISY_EMBEDDER = """
import logging, os
from hardwon.cli import main
from hardwon.embedding.onnx import OnnxEmbedder

def embed(self, texts):
    print("loading the embedder")
    os.write(1, b"native noise\\n")
    return [[1.0, len(text)] for text in texts]

OnnxEmbedder.embed = OnnxEmbedder.embed_passages = embed
logging.basicConfig(level=logging.DEBUG)
main()
"""


@asynccontextmanager
async def over_http(server, role="agent", query="", mode="auto", **limits):
    headers = {"Authorization": f"Bearer {server.key(role, **limits)}"}
    async with (
        httpx2.AsyncClient(headers=headers, timeout=60) as http,
        Client(streamable_http_client(f"{server.url}/mcp{query}", http_client=http), mode=mode) as client,
    ):
        yield client


def over_stdio(db, *options):
    arguments = ["-m", "hardwon", "mcp", "--db", str(db), "--agent", "support", "--embedder", "none", *options]
    return Client(StdioServerParameters(command=sys.executable, args=arguments))


def run(connection, conversation):
    async def connected():
        async with connection as client:
            return await conversation(client)

    return asyncio.run(connected())


async def call(client, tool, /, **arguments):
    result = await client.call_tool(tool, arguments)
    assert not result.is_error, result.content
    assert json.loads(result.content[0].text) == result.structured_content
    return result.structured_content


async def error_of(client, tool, **arguments):
    result = await client.call_tool(tool, arguments)
    assert result.is_error
    return result.content[0].text


async def whole_loop(client):
    tools = (await client.list_tools()).tools
    assert [it.name for it in tools] == [
        "briefing",
        "remember",
        "search",
        "feedback",
        "observe",
        "outcome",
        "check",
        "why",
        "check_call",
    ]
    assert all(it.description and it.output_schema for it in tools)
    assert all(field["description"] for it in tools for field in it.input_schema["properties"].values())

    await call(client, "remember", text="Meets at the café ☕ on level 3", metadata={"floor": 3})
    found = await call(client, "search", query="café", where={"floor": {"gte": 2}})
    assert [it["text"] for it in found["memories"]] == ["Meets at the café ☕ on level 3"]

    first = (await call(client, "briefing", task="Count to two"))["episode"]
    learned = await call(client, "feedback", episode=first, message="stop using bullet points", reply="- One\n- Two")
    assert (learned["kind"], learned["action"]) == ("correction", "added")

    briefed = await call(client, "briefing", task="Name two rivers")
    episode = briefed["episode"]
    assert "bullet" in briefed["briefing"]
    assert not (await call(client, "check", episode=episode, draft="- Nile\n- Po"))["ok"]
    assert (await call(client, "check", episode=episode, draft="Nile and Po."))["ok"]
    assert (await call(client, "check_call", episode=episode, tool="Bash", arguments={"command": "ls"}))["ok"]
    assert (await call(client, "outcome", episode=episode, expected="Nile and Po.", reply="Nile and Po."))["success"]
    why = await call(client, "why", episode=episode)
    assert [it["source"]["words"] for it in why["served"]] == ["stop using bullet points"]


async def correct(client):
    episode = (await call(client, "briefing", task="Count to two"))["episode"]
    learned = await call(client, "feedback", episode=episode, message="stop using bullet points")
    return learned["results"][0]["lesson"]["status"]


@pytest.mark.parametrize("mode", ["auto", "legacy"])
@both_databases
def test_the_whole_loop_runs_over_http(server, agent, mode):
    run(over_http(server, query="?agent=support&user=una", mode=mode), whole_loop)
    assert [lesson.user for lesson in agent.lessons.list(all_users=True)] == ["una"]


def test_the_whole_loop_runs_over_stdio_and_without_review_lessons_go_into_force(db):
    run(over_stdio(db, "--no-review"), whole_loop)
    with Hardwon(db) as hw:
        assert [(it.user, it.origin) for it in hw.agent("support").lessons.list()] == [(None, "user")]


def test_an_agent_wide_lesson_waits_for_an_operator_whatever_the_key(server, tmp_path):
    assert run(over_stdio(tmp_path / "own.db"), correct) == "pending"
    assert run(over_http(server, "agent", agent="a"), correct) == "pending"
    assert run(over_http(server, "operator", agent="b"), correct) == "pending"


def test_stdout_holds_only_protocol_messages_whatever_prints_and_whatever_the_encoding(db):
    hello = {"protocolVersion": "2025-06-18", "capabilities": {}, "clientInfo": {"name": "test", "version": "1"}}
    messages = [
        {"id": 1, "method": "initialize", "params": hello},
        {"method": "notifications/initialized"},
        {"id": 2, "method": "tools/call", "params": {"name": "remember", "arguments": {"text": "café ☕"}}},
        {"id": 3, "method": "tools/call", "params": {"name": "search", "arguments": {"query": "café"}}},
    ]
    environment = {**os.environ, "PYTHONIOENCODING": "cp1252", "PYTHONUNBUFFERED": ""}
    command = [sys.executable, "-c", NOISY_EMBEDDER, "mcp", "--db", str(db), "--user", "una", "--debug"]
    pipes = dict.fromkeys(("stdin", "stdout", "stderr"), subprocess.PIPE)
    with subprocess.Popen(command, env=environment, **pipes) as process:
        answers = []
        for message in messages:
            process.stdin.write(json.dumps({"jsonrpc": "2.0", **message}, ensure_ascii=False).encode() + b"\n")
            process.stdin.flush()
            if "id" in message:
                answers.append(json.loads(process.stdout.readline().decode()))
        rest, logged = process.communicate(timeout=60)

    assert [answer["id"] for answer in answers] == [1, 2, 3]
    assert answers[2]["result"]["structuredContent"]["memories"][0]["text"] == "café ☕"
    assert (rest, process.returncode) == (b"", 0)
    assert all(noise in logged for noise in (b"loading the embedder", b"native noise", b"DEBUG"))


def test_a_user_reaches_only_their_own(server, agent):
    agent.memories.add_many([{"text": f"The boat is moored at pier {n}", "user": "ivo"} for n in range(30)])
    agent.memories.add_many([{"text": text, "user": "una"} for text in ("Owns a canoe", "Sails on Sundays")])
    agent.teach("Always call the boat Marlin", user="ivo")
    ivos = agent.begin("Where is the boat moored?", user="ivo")

    async def as_una(client):
        found = await call(client, "search", query="Where is the boat moored?", limit=2)
        assert {it["text"] for it in found["memories"]} == {"Owns a canoe", "Sails on Sundays"}
        await as_a_stranger(client)

    async def as_nobody(client):
        assert await call(client, "search", query="boat") == {"memories": []}
        await as_a_stranger(client)

    async def as_a_stranger(client):
        briefing = (await call(client, "briefing", task="Where is the boat moored?"))["briefing"]
        assert not any(word in briefing for word in ("pier", "Marlin"))
        for tool, more in {"why": {}, "check": {"draft": "x"}, "outcome": {"score": 0}, "feedback": {}}.items():
            assert "There is no episode" in await error_of(client, tool, episode=ivos.id, **more)
        assert "user: Extra inputs" in await error_of(client, "search", query="boat", user="ivo")

    run(over_http(server, agent="support", user="una"), as_una)
    run(over_http(server, "operator", agent="support"), as_nobody)
    run(over_http(server, "operator", "?agent=support&user=ivo", tenant="other"), as_nobody)


def test_a_read_key_previews_and_writes_nothing(server, agent):
    agent.teach("Never use bullet points")
    episode = agent.begin("Count to two").id

    async def read(client):
        briefed = await call(client, "briefing", task="Count")
        assert (briefed["episode"], "bullet" in briefed["briefing"]) == (None, True)
        assert "agent role" in await error_of(client, "remember", text="x")
        assert "agent role" in await error_of(client, "outcome", episode=episode, success=True)
        assert "agent role" in await error_of(client, "feedback", episode=episode, rating="up")

    run(over_http(server, "read", agent="support"), read)
    assert [it.success for it in agent.episodes.list()] == [None]


def test_bad_arguments_are_plain_tool_errors_and_the_next_call_works(server, monkeypatch, caplog):
    monkeypatch.setattr(Memories, "add", lambda self, text, **more: {}[text])
    private = "My secret plan"

    async def misuse(client):
        assert "There is no episode 'not-an-id'" in await error_of(client, "why", episode="not-an-id")
        assert "There is no episode" in await error_of(client, "why", episode="epi_" + "0" * 23)
        assert (await error_of(client, "remember", text=["a"])).startswith("text: ")
        assert (await error_of(client, "search", query="a", limit="ten")).startswith("limit: ")
        assert "task is empty" in await error_of(client, "briefing", task=" ")
        assert "The tools are" in await error_of(client, "forget")
        assert await error_of(client, "remember", text=private) == "The server failed. Its log has the details."
        assert await call(client, "search", query="a") == {"memories": []}

    run(over_http(server), misuse)
    assert "KeyError" in caplog.text
    assert private not in caplog.text


def test_a_bad_request_is_refused_as_json_rpc(server):
    http, listing = server.http("agent", user="una"), {"jsonrpc": "2.0", "id": 1, "method": "tools/list"}
    http.headers.update({"accept": "application/json, text/event-stream", "content-type": "application/json"})
    answers = [
        server.http(None).post("/mcp", json=listing),
        http.post("/mcp?user=ivo", json=listing),
        http.post("/mcp?usr=una", json=listing),
        server.http().post("/mcp?user=", json=listing),
        http.post("/mcp", content=b'{"jsonrpc'),
        http.get("/mcp"),
    ]
    assert [it.status_code for it in answers] == [401, 403, 422, 422, 400, 405]
    assert all(it.json()["jsonrpc"] == "2.0" and it.json()["error"]["message"] for it in answers)
    assert http.post("/mcp", json=listing, headers={"host": "memory.example"}).status_code == 200
