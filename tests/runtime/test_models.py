"""Each provider's real client against a loopback server, tool choice through a schema, and an MCP server.

How each provider's failures and stalls are read is tested in tests/llm.
"""

import json
import sys

import pytest

from hardwon import HardwonError, InputError
from hardwon.llm import LanguageModel
from hardwon.runtime import Bounds, McpServer, Runtime, Tool
from hardwon.testing import ScriptedModel, call
from tests.providers import HOSTED, KEY, CutOff, Refusal, Stall, Status

pytestmark = pytest.mark.only_on("sqlite")

SERVER = """
from mcp.server.mcpserver import MCPServer
server, rows = MCPServer("rows"), []

@server.tool()
def count() -> int:
    return len(rows)

@server.tool()
def insert(row: str) -> str:
    rows.append(row)
    return "Inserted"

server.run()
"""


def add(a: int, b: int) -> int:
    """Add two numbers."""
    return a + b


def action(tool, **arguments):
    return json.dumps({"action": {"tool": tool, "arguments": arguments}})


@pytest.fixture(params=[*HOSTED, "local"])
def model(request, provider):
    return LanguageModel(request.param, base_url=provider.url if request.param == "local" else None)


def test_a_call_survives_a_429_a_503_and_a_wait_for_approval(agent, model, provider):
    provider.script = [Status(429), call("add", a=40_000, b=321), Status(503), "Done"]
    tools = [Tool(add, approval=True)]

    waiting = Runtime(agent, model, tools=tools, instructions="Be brief").send("Add")
    reply = Runtime(agent, model, tools=tools, instructions="Be brief").decide(waiting.approvals[0], approve=True)

    assert (reply.text, reply.tokens) == ("Done", 36)
    assert reply.cost is None if model.name == "local" else reply.cost > waiting.cost > 0
    assert all(words in json.dumps(provider.requests[-1].body) for words in ("40321", "Be brief", "Add two numbers"))


@pytest.mark.parametrize(
    ("entry", "ending", "cause"),
    [
        (Status(429, KEY), "model_error", "rate limited"),
        (Status(500), "model_error", "failed on the server"),
        (Refusal(), "model_error", "refused"),
    ],
)
def test_a_lasting_failure_is_a_named_ending_with_what_was_spent(agent, provider, entry, ending, cause):
    provider.script = [call("add", a=1, b=2), entry]

    reply = Runtime(agent, HOSTED[0], tools=[add]).send("Add")

    assert (reply.ending, cause in reply.error, KEY in reply.error) == (ending, True, False)
    assert agent.episodes.get(reply.episode).tokens >= 18


@pytest.mark.parametrize("drip", [False, True])
def test_a_stall_ends_as_a_timeout(agent, provider, drip):
    provider.script = [Stall(drip)]

    assert Runtime(agent, HOSTED[0], bounds=Bounds(seconds=0.15)).send("Hi").ending == "timeout"


def test_a_redraft_works_with_each_provider(agent, model, provider):
    agent.teach("Never use bullet points")
    provider.script = [call("add", a=1, b=2), "- one\n- two", "Three."]

    assert Runtime(agent, model, tools=[add]).send("Add").text == "Three."


def test_schema_tools_send_a_schema_in_place_of_tools(agent, model, provider):
    provider.script = [action("add", a=40_000, b=321), action("reply", text="Done")]

    reply = Runtime(agent, model, tools=[add], schema_tools=True).send("Add")

    assert (reply.text, reply.steps[0].result) == ("Done", 40_321)
    assert "Result of add: 40321" in json.dumps(provider.requests[1].body)
    assert not provider.requests[0].body.get("tools")


def test_a_small_models_prompt_starts_the_same_and_a_tool_rests_after_it_worked(agent, provider):
    provider.script = [action("add", a=1, b=2), action("reply", text="3"), action("reply", text="Noted")]
    tools = [Tool(add, examples={"Two and two?": {"a": 2, "b": 2}})]
    runtime = Runtime(agent, LanguageModel(provider.url), tools=tools, schema_tools=True)

    runtime.send("One and two?")
    runtime.send("My budget is 500")

    first, second, third = (it.body for it in provider.requests)
    assert first["messages"][:3] == third["messages"][:3]
    assert "anyOf" not in json.dumps(first["messages"])
    assert ['"add"' in json.dumps(it["response_format"]) for it in (first, second, third)] == [True, False, True]


def test_a_small_model_gets_one_more_try_at_a_tool_that_failed(agent, provider):
    provider.script = [action("add", a="x"), action("add", a="x"), action("reply", text="I cannot.")]

    Runtime(agent, LanguageModel(provider.url), tools=[add], schema_tools=True).send("Add")

    offered = [json.dumps(it.body["response_format"]) for it in provider.requests]
    assert [('"add"' in it, '"remember"' in it) for it in offered] == [(True, True), (True, False), (False, False)]


@pytest.mark.parametrize(
    ("written", "text"),
    [
        (f"```json\n{action('reply', text='Hi')}\n```", "Hi"),
        ("Just prose.", "Just prose."),
        (CutOff(action("reply", text="A long story")[:-9]), "A long "),
        (CutOff(action("add", a=1, b=2000)[:-5]), "Sorry, I could not finish"),
        ('{"action": 7}', "Sorry, something went wrong"),
    ],
)
def test_an_untidy_action_is_read_if_that_is_safe(agent, provider, written, text):
    provider.script = [written]

    reply = Runtime(agent, LanguageModel(provider.url), tools=[add], schema_tools=True).send("Hi")

    assert (reply.text.startswith(text), reply.steps) == (True, ())


def test_an_mcp_servers_tools_run_fail_and_wait_for_approval(agent):
    calls = [call("db_insert", row="a"), call("db_count"), call("db_insert", wrong=1), "Done"]
    server = McpServer([sys.executable, "-c", SERVER], approval=["insert"], prefix="db_")

    with Runtime(agent, ScriptedModel(calls), tools=[server]) as runtime:
        reply = runtime.send("Insert a row")
        while reply.approvals:
            reply = runtime.decide(reply.approvals[0], approve=True)

    assert [(it.result, it.approved) for it in reply.steps] == [("Inserted", True), (1, None), (None, True)]
    assert "row" in reply.steps[2].error


@pytest.mark.parametrize(
    ("code", "approval", "error", "said"),
    [(SERVER, ["insret"], InputError, "no tool 'insret'"), ("pass", False, HardwonError, "did not start")],
    ids=["misspelt approval", "exits at once"],
)
def test_a_broken_mcp_set_up_is_refused(agent, code, approval, error, said):
    with pytest.raises(error, match=said):
        Runtime(agent, str, tools=[McpServer([sys.executable, "-c", code], approval=approval)]).send("Hi")
