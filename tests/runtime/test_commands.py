"""`hardwon chat` and `hardwon approvals`, on a user's own app."""

import os
import subprocess
import sys
from dataclasses import replace
from pathlib import Path

import pytest

from hardwon import Briefing
from hardwon.apps.catalogue import AppSettings, load_app, reload_app
from hardwon.cli.approvals import shown
from hardwon.runtime import Approvals, Bounds
from tests.providers import ProviderServer, Status

pytestmark = pytest.mark.only_on("sqlite")

RUNTIME, GUEST = "tests.runtime.bank:runtime", "tests.runtime.bank:guest"
EVERYTHING = ["read_balance", "refund 20", "send_receipt"]
both_kinds = pytest.mark.parametrize("app", [RUNTIME, GUEST])


@pytest.fixture(autouse=True)
def _quick(monkeypatch, cli):
    monkeypatch.setenv("HARDWON_EMBEDDER", "none")
    monkeypatch.setattr(sys, "path", list(sys.path))


def ran():
    return Path("ran.log").read_text().splitlines()


def start(*arguments, **variables):
    environment = os.environ | {"PYTHONPATH": str(Path(__file__).parents[2])} | variables
    command = [sys.executable, "-m", "hardwon", *arguments]
    return subprocess.Popen(command, env=environment, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL)


@both_kinds
def test_the_line_after_a_prompt_is_the_decision(cli, app):
    out = cli("chat", app, input="refund me\ny\ny\n").out

    assert 'Approve refund {"amount": 20}?' in out
    assert out.endswith("Results: [120, 'Refunded 20', 'Sent']\n")
    assert ran() == EVERYTHING


@pytest.mark.parametrize("line", ["", "n", "yes", "Y", "y not", "true", "refund me"])
def test_anything_but_y_declines(cli, line):
    (reply,) = cli("chat", RUNTIME, "--json", input=f"refund me\n{line}\n{line}\n").json

    assert [step["approved"] for step in reply["steps"]] == [None, False, False]
    assert ran() == ["read_balance"]


def test_the_rest_of_a_declining_line_is_its_reason(cli, hw):
    cli("chat", RUNTIME, "--user", "una", input="refund me\nn, never refund sale items\nn\n")

    assert [it["reason"] for it in cli("approvals", "--status", "all", "--json").json] == [
        "never refund sale items",
        "",
    ]
    assert [it.origin for it in hw.agent("bank").lessons.list(user="una")] == ["operator"]


@both_kinds
def test_the_end_of_input_leaves_approvals_for_a_later_command(cli, app):
    assert cli("chat", app, "--user", "una", "--json", input="refund me\n").json[0]["ending"] == "waiting"
    refund, receipt = (it["id"] for it in cli("approvals", "--json").json)

    assert cli("approvals", "approve", refund, "--json").json["reply"]["ending"] == "waiting"
    assert "already approved" in cli("approvals", "approve", refund).err
    assert "no approval" in cli("approvals", "approve", receipt, "--user", "ben").err
    assert cli("approvals", "approve", receipt).out == "Results: [120, 'Refunded 20', 'Sent']\n"
    assert (ran(), cli("approvals").out) == (EVERYTHING, "No approvals.\n")


def test_of_two_processes_one_runs_the_tool_and_if_it_is_killed_the_outcome_is_unknown(cli):
    cli("chat", RUNTIME, input="refund me\n")
    refund, receipt = (it["id"] for it in cli("approvals", "--json").json)

    rivals = [start("approvals", "approve", refund, DIE_IN_REFUND="1") for _ in range(2)]

    assert sorted(it.wait(120) for it in rivals) == [-9, 1]
    assert [it["status"] for it in cli("approvals", "--json").json] == ["unknown", "pending"]
    reply = cli("approvals", "approve", receipt, "--json").json["reply"]
    assert [step["tool"] for step in reply["steps"]] == ["read_balance", "refund", "send_receipt"]
    assert reply["text"].endswith("is unknown, and it has not been tried again: refund.")
    assert (cli("approvals", "resume").out, ran()) == ("Nothing to resume.\n", EVERYTHING)


def test_resume_finishes_what_was_decided_with_only_the_database(cli, hw):
    cli("chat", RUNTIME, input="refund me\n")
    approvals = Approvals(hw.agent("bank"))
    for approval in approvals.list():
        approvals.decide(approval.id, approve=True)

    assert [it["ending"] for it in cli("approvals", "resume", "--json").json] == ["replied"]
    assert ran() == EVERYTHING


def test_invisible_characters_in_a_call_are_spelt_out(cli, hw):
    cli("chat", RUNTIME, input="refund me\n")
    approval = replace(Approvals(hw.agent("bank")).list()[0], arguments={"to": "é\x1b[2K\u200b\n"})

    assert shown(approval) == r'refund {"to": "é\u001b[2K\u200b\n"}'


def test_a_pydantic_agent_keeps_its_system_prompt_and_gets_history_and_facts(cli):
    cli("chat", GUEST, "--session", "s", input="My budget is 500\n")

    out = cli("chat", GUEST, "--session", "s", input="Hello\n").out

    assert out.startswith("You said My budget is 500 then Hello under Bank rules")
    assert "- budget: 500" in out


@both_kinds
@pytest.mark.parametrize(("decision", "runs"), [("approve", EVERYTHING), ("decline", ["read_balance"])])
def test_solve_takes_its_decisions_from_the_briefing(db, app, decision, runs):
    attempt = load_app(app).solve("refund me", Briefing(text="", metadata={"approvals": decision}))

    assert [step.approved for step in attempt.steps] == [None, *[decision == "approve"] * 2]
    assert (ran(), db.exists()) == (runs, False)


@both_kinds
def test_an_evaluation_runs_no_marked_tool_unless_its_case_says_so(db, app):
    attempt = load_app(app).solve("refund me", Briefing(text=""))

    assert ([step.approved for step in attempt.steps], ran()) == ([None, False, False], ["read_balance"])


def test_a_pydantic_agent_is_held_to_the_bounds(cli):
    Path("looping.py").write_text(
        "from pydantic_ai import Agent\n"
        "from hardwon.testing import ScriptedModel, call\n"
        "def ping() -> str: return 'pong'\n"
        "agent = Agent(ScriptedModel([call('ping')], repeat=True), tools=[ping])\n"
    )

    (reply,) = cli("chat", "looping:agent", "--max-steps", 3, "--json", input="Go\n").json

    assert (reply["ending"], reply["model_calls"], len(reply["steps"])) == ("step_limit", 3, 3)
    assert reply["tokens"] > 0


def test_a_solve_function_chats_and_learns(cli):
    assert cli("chat", "tests.runtime.bank:solve", input="hi\n\nNever use emoji\n").out == "HI 0\nNEVER USE EMOJI 1\n"


@pytest.mark.parametrize(
    ("app", "said"),
    [
        ("dsk", "Name one of assistant, desk, solver"),
        ("no_such_module:agent", "Cannot import no_such_module"),
        ("json:nothing", "no attribute 'nothing'"),
        ("os:sep", "of the type str"),
        ("assistant", "needs a language model"),
    ],
)
def test_a_bad_app_is_explained(cli, db, app, said):
    result = cli("chat", app, input="Hi\n")

    assert (result.code, said in result.err, db.exists()) == (1, True, False)


def test_a_missing_key_names_its_variable(cli, monkeypatch):
    monkeypatch.delenv("ANTHROPIC_API_KEY", raising=False)

    result = cli("chat", "assistant", "--model", "anthropic:claude-haiku-4-5")

    assert (result.code, "ANTHROPIC_API_KEY" in result.err) == (1, True)


def test_a_failed_or_refused_message_does_not_end_the_chat_but_sets_the_exit_code(cli):
    with ProviderServer([Status(400), "Hello"]) as server:
        result = cli("chat", "assistant", "--base-url", server.url, input="One\nT\x00o\nThree\n")

    assert (result.code, result.out.splitlines()[1:]) == (1, ["Hello"])
    assert "[model_error]" in result.err
    assert "Not sent" in result.err


def test_an_address_that_may_hold_a_key_is_not_stored(hw):
    secrets = {"weather_url": "http://127.0.0.1/?apikey=hush", "webhook": "http://127.0.0.1/hush"}
    runtime = load_app(RUNTIME, AppSettings(bounds=Bounds(steps=5), **secrets)).open(hw.agent())

    recipe = runtime.send("refund me").approvals[0].app

    assert "hush" not in str(recipe)
    with pytest.raises(ValueError, match="--weather-url"):
        reload_app(recipe)
    assert reload_app(recipe, **secrets).open(hw.agent()).bounds.steps == 5


@pytest.mark.parametrize(
    ("line", "reason"),
    [
        ("no refunds on sale items", "no refunds on sale items"),
        ("No, too much", "too much"),
        ("no - too much", "too much"),
        ("n too much", "too much"),
        ("no", ""),
        ("yes", ""),
    ],
)
def test_a_reason_for_declining_keeps_a_no_that_is_part_of_it(cli, line, reason):
    result = cli("chat", RUNTIME, "--embedder", "none", input=f"refund me\n{line}\n")

    (approval,) = cli("approvals", "--status", "declined", "--json").json
    assert (approval["status"], approval["reason"]) == ("declined", reason)
    assert "only y approves" in result.err
