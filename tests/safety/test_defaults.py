"""With the settings that people start with, nothing is shown, destroyed or run that was not asked for."""

import sqlite3
import stat

import pytest
from pydantic_ai import Agent as PydanticAgent
from pydantic_ai.messages import ModelResponse, TextPart
from pydantic_ai.models.function import FunctionModel

from hardwon import Case, ConflictError, Hardwon, InputError, NotFoundError, StoreError
from hardwon.apps.desk import Desk, Handovers
from hardwon.integrations.langgraph import HardwonStore
from hardwon.records.conversations import Bounds
from hardwon.runtime import Runtime, Tool
from hardwon.runtime.hosted import host
from hardwon.store.schema.core import episodes
from hardwon.testing import ScriptedModel, call
from tests.server.serving import serving

pytestmark = pytest.mark.only_on("sqlite")
both_databases = pytest.mark.only_on("sqlite", "postgresql")
APP = """
from pathlib import Path
from hardwon import Hardwon
from hardwon.runtime import Runtime, Tool, ToolCall

Path("loaded").touch()

def pay() -> str:
    return "Paid."

policy = lambda context: "Done." if context.steps else ToolCall("pay", {})
runtime = Runtime(Hardwon(":memory:").agent("payer"), policy, tools=[Tool(pay, approval=True)])
"""


@pytest.fixture
def server(hw):
    with serving(hw) as running:
        yield running


def test_a_column_of_customers_is_used_unasked_and_a_blank_one_is_nobodys(agent, tmp_path):
    (file := tmp_path / "t.csv").write_text("Customer,text,label\nuna,My card 1 was stolen,fraud\n,My card 2 too,fraud")

    assert agent.replay(file).columns["user"] == "Customer"

    briefing = agent.brief("My card 1 was stolen", user="ben")
    assert (briefing.suggestion.answer, briefing.examples) == ("fraud", ())
    assert "card 1" in agent.brief("My card 1 was stolen", user="una").text


def test_store_items_with_no_user_or_no_index_are_in_no_briefing(agent):
    anyones, unas = HardwonStore(agent), HardwonStore(agent, user_at=1)
    anyones.put(("notes", "una"), "car", {"text": "Parks the car on level 3"})
    unas.put(("notes", "una"), "key", {"text": "Parks the car with the key in it"}, index=False)

    assert [agent.brief("Where is the car parked?", user=it).text for it in ("una", "ben", None)] == [""] * 3
    assert anyones.search(("notes",), query="car")[0].value == {"text": "Parks the car on level 3"}
    assert unas.get(("notes", "una"), "key").value == {"text": "Parks the car with the key in it"}


@pytest.mark.parametrize(
    "acl",
    [
        {"metadata": {"external_user_read_access": ["una"]}},
        {"metadata": {"acl": {"read": ["external_user:una"]}}},
        {"policy": {"acl": {"read": ["external_user:una"]}}},
        {"memory_policy": {"acl": {"read": ["external_user:una"]}}},
    ],
)
def test_a_papr_acl_is_honoured_or_refused(server, acl):
    http, memory = server.http(), {"content": "Earns 90,000"}
    public = http.post("/v1/memory", json=memory).json()["data"][0]["memoryId"]

    assert http.post("/v1/memory", json=memory | acl).status_code == 422
    assert http.post("/v1/memory", json=memory | acl | {"external_user_id": "ben"}).status_code == 422
    assert http.post("/v1/memory/batch", json={"memories": [memory | acl]}).json()["total_failed"] == 1
    assert http.put(f"/v1/memory/{public}", json=acl).status_code == 422
    assert http.post("/v1/memory", json=memory | acl | {"external_user_id": "una"}).status_code == 200


def test_emptying_an_agent_needs_an_operators_key(hw, server):
    hw.agent().memories.add("The shop opens at nine")
    http, everything = server.http("agent"), {"agent_id": "default", "filter": {"max_importance": 1.0}}

    assert http.delete("/v1/memory/all").status_code == 403
    assert http.request("DELETE", "/v1/memories/forget/batch", json=everything).status_code == 403
    assert http.delete("/v1/memory/all?external_user_id=una").status_code == 200
    assert server.http().delete("/v1/memory/all").json()["total_successful"] == 1


@pytest.mark.parametrize("share", [False, True])
def test_a_hand_overs_answer_is_shared_only_when_that_is_asked_for(agent, share):
    desk, queue = Desk().open(agent), Handovers(agent)
    desk.send("Do you do gift wrapping?", user="ben")
    queue.answer(queue.list(user="ben")[0].id, "Yes, we wrap any item.", share=share, user="ben")

    assert ("we wrap" in desk.send("Do you do gift wrapping?", user="cleo").text) == share


@both_databases
def test_erasure_blanks_the_words_that_only_that_user_wrote(hw, agent):
    una = agent.begin("Refund my Tromsø order", user="una")
    agent.begin("Refund my order", user="ben")
    lesson = agent.lessons.propose("Refund any order from Tromsø", episodes=[una.id])
    agent.workflows.save("refunds", "1. Check the order")
    draft = agent.workflows.propose("refunds", "1. Check the order\n2. Call Tromsø", episodes=[una.id])
    agent.workflows.save("refunds", f"{draft.text}\n3. Pay")

    hw.erase(user="una")

    after = agent.lessons.get(lesson.id)
    assert (after.text, after.status) == ("Refund any order from …", "pending")
    assert agent.brief("Refund", workflow="refunds").workflow.text == "1. Check the order\n2. Call …\n3. Pay"


@both_databases
def test_erasing_from_one_agent_leaves_the_others(hw, server, cli):
    for name in "abcde":
        hw.agent(name).memories.add("Parks on level 3", user="una")

    hw.erase(user="una", agent="a")
    assert cli("erase", "--user", "una", "--agent", "b").code == 0
    assert server.http(agent="c").post("/api/v1/erase?user=una").status_code == 403
    assert server.http(agent="c").post("/api/v1/erase?user=una&agent=c").json()["memories"] == 1
    with Hardwon(server.url, api_key=server.key()) as remote:
        remote.erase(user="una", agent="d")
    with pytest.raises(NotFoundError, match="a, b, c, d, e"):
        hw.erase(user="una", agent="f")

    assert [name for name in "abcde" if list(hw.agent(name).memories.list(user="una"))] == ["e"]


@pytest.mark.parametrize("write", [Hardwon.export, Hardwon.backup])
@both_databases
def test_a_copy_is_private_and_replaces_an_earlier_copy_but_no_database(hw, tmp_path, write):
    with Hardwon(ours := tmp_path / "other.db") as other:
        other.agent().memories.add("Parks on level 3")
        assert {stat.S_IMODE(it.stat().st_mode) for it in tmp_path.glob("other.db*")} == {0o600}
        with pytest.raises((InputError, ConflictError)):
            write(hw, ours)
    (connection := sqlite3.connect(theirs := tmp_path / "app.db")).execute("CREATE TABLE orders (id)")
    connection.close()

    for database in (ours, theirs):
        before = database.read_bytes()
        with pytest.raises((InputError, ConflictError), match="left as it is"):
            write(hw, database)
        assert database.read_bytes() == before
    for _ in range(2):
        write(hw, tmp_path / "copy")
    assert stat.S_IMODE((tmp_path / "copy").stat().st_mode) == 0o600


@pytest.mark.parametrize("hosted", [False, True])
@pytest.mark.parametrize(("rehearse", "metadata"), [(False, {}), (True, {}), (False, {"tools": "run"})])
def test_an_evaluation_runs_only_the_tools_that_it_is_asked_to(agent, hosted, rehearse, metadata):
    sent, model = [], ScriptedModel([call("send"), "Sent."])

    def send() -> None:
        sent.append(1)

    if hosted:
        (guest := PydanticAgent(model)).tool_plain(metadata={"rehearse": rehearse})(send)
        runtime = host(agent, guest, model=None, bounds=Bounds())
    else:
        runtime = Runtime(agent, model, tools=[Tool(send, rehearse=rehearse)])
    [case] = agent.evaluate([Case("Send it", expected="Sent.", metadata=metadata)], solve=runtime.solve).cases

    assert (case.passed, case.runs[0].steps[0].tool, bool(sent)) == (True, "send", rehearse or bool(metadata))


def test_an_imported_approval_loads_only_the_app_that_is_given(cli, tmp_path, monkeypatch):
    (tmp_path / "payer.py").write_text(APP)
    monkeypatch.syspath_prepend(tmp_path)
    cli("chat", "payer:runtime", "--db", "first.db", input="Pay\n")
    cli("export", "all.jsonl", "--db", "first.db")
    (tmp_path / "other_payer.py").write_text(APP.replace("loaded", "planted"))
    (file := tmp_path / "all.jsonl").write_text(file.read_text().replace("payer:runtime", "other_payer:runtime"))
    cli("import", file)
    [approval] = cli("approvals", "--json").json

    assert "--app" in cli("approvals", "approve", approval["id"]).err
    assert not (tmp_path / "planted").exists()
    assert cli("approvals", "resume", "--app", "payer:runtime").out == "Done.\n"


@both_databases
def test_a_mistyped_agent_gets_no_job(cli, hw, agent):
    agent.memories.add("Parks on level 3")

    ran = cli("jobs", "add", "reflection", "--agent", "suport")

    assert (ran.code, hw.agents()) == (1, ["support"])
    assert "The agents are: support" in ran.err


@pytest.mark.parametrize(
    ("headers", "status"),
    [
        ({"Origin": "https://other.example"}, 403),
        ({"Origin": "null"}, 403),
        ({"Origin": "http://other.example", "Host": "other.example"}, 403),
        ({"Origin": "http://localhost:6274"}, 200),
        ({}, 200),
    ],
)
def test_mcp_refuses_a_foreign_origin(server, headers, status):
    ping, accept = {"jsonrpc": "2.0", "id": 1, "method": "ping"}, {"Accept": "application/json, text/event-stream"}

    assert server.http().post("/mcp", json=ping, headers=headers | accept).status_code == status


def test_an_old_sqlite_is_named(tmp_path, monkeypatch):
    monkeypatch.setattr(sqlite3, "sqlite_version_info", (3, 31, 1))

    with pytest.raises(StoreError, match=r"needs SQLite 3\.35"):
        Hardwon(tmp_path / "old.db")


def test_a_secret_that_an_earlier_release_stored_reaches_no_model(db, hw, agent):
    for number in range(4):
        agent.begin(f"Log in {number}").outcome(success=False, expected="Done")
    with hw._database.write() as connection:
        connection.execute(episodes.update().values(task="Log in with my password Tr0ub4dor-77 " + episodes.c.id))
    asked = []

    def model(messages, info):
        asked.append(str(messages))
        return ModelResponse(parts=[TextPart("{}")])

    with Hardwon(db, model=FunctionModel(model)) as later:
        later.agent("support").reflect()
        briefing = later.agent("support").brief("Log in 1").text

    assert "Log in with" in briefing
    assert "Log in with" in str(asked)
    assert "Tr0ub4dor" not in f"{asked} {briefing}"
