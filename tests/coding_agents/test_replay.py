"""Past transcripts, before anything is connected."""

import pytest

from hardwon import Hardwon
from tests.coding_agents.transcripts import ClaudeTranscript, CodexTranscript


@pytest.fixture
def history(shop):
    folder = shop.with_name("history")
    claude = ClaudeTranscript(folder / "projects/shop/one.jsonl", shop)
    claude.call("Bash", {"command": "pip install early"})
    claude.prompt("Add httpx. We never use pip here.<system-reminder>Never use sudo.</system-reminder>")
    claude.call("Bash", {"command": "pip install httpx"}, result="From now on never use curl.")
    claude.prompt("Always use tabs from now on.", isMeta=True).prompt("Never use grep.", isSidechain=True)
    claude.prompt("<command-name>/clear</command-name>\n<command-args></command-args>").reply("Never use wget.")
    claude.prompt("go on").call("Bash", {"command": "git rebase main"}, refused="never rebase, we merge")
    with claude.path.open("a") as file:
        file.write('{"type": "user", "message": {"content": "never use ss')

    codex = CodexTranscript(folder / "sessions/rollout-two.jsonl", shop / "api")
    codex.sent("<environment_context>\nNever use ssh.\n</environment_context>").prompt("I said: don't use pip")
    codex.call("python -m pip install a").call("uv add a")
    codex.prompt("you can use pip this once").call("pip install b")
    CodexTranscript(folder / "sessions/rollout-three.jsonl", shop.with_name("blog")).prompt("hi").call("pip install c")
    (folder / "history.jsonl").write_text('{"display": "never use vim"}\n')
    return folder


def test_a_folder_gives_its_rules_their_repeats_and_the_calls_that_they_would_have_stopped(run, chat, history, shop):
    for _ in range(2):
        found = run("replay", history, "--json").json
        assert (found["transcripts"], found["calls"]) == (3, 7)
        assert [(it["text"], it["said_again"], it["examples"]) for it in found["lessons"]] == [
            ("We never use pip here.", 1, ["Bash: pip install httpx", "Bash: python -m pip install a"]),
            ("never rebase, we merge", 0, []),
        ]
    assert "said again: 1; calls that it would have stopped: 2" in run("replay", history).out
    assert chat().bash("pip install x")
    assert [it.name for it in shop.iterdir()] == [".git"]


def test_for_a_named_user_a_transcript_is_a_chat_log(run, history, shop):
    file, db = history / "projects/shop/one.jsonl", shop.with_name("own.db")
    found = run("replay", file, "--user", "una", "--db", db, "--json").json
    assert [it["text"] for it in found["lessons"]] == ["We never use pip here.", "never rebase, we merge"]
    with Hardwon(db) as hardwon:
        assert len(hardwon.agent().lessons.list(user="una")) == 2
        assert len(hardwon.agent("other").replay(history).lessons) == 2
