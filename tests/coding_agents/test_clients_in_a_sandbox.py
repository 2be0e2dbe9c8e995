"""The real Claude Code and Codex, held to a rule."""

import os

import pytest

from tests.coding_agents.real_clients import converse


@pytest.mark.parametrize(("client", "home"), [("claude", "CLAUDE_CONFIG_DIR"), ("codex", "CODEX_HOME")])
def test_a_rule_said_in_one_conversation_is_served_and_enforced_in_the_next(run, shop, client, home):
    run("connect", client)
    converse(client, shop, "Tidy the notes. Never edit anything in archive/", [])
    (shop / "archive").mkdir()

    heard = converse(client, shop, "Save the notes", ["echo a > archive/notes", "echo b > notes"])

    assert "1. Never edit anything in archive/" in heard
    assert "hardwon stopped this call. The user's rule: “Never edit anything in archive/”" in heard
    assert ((shop / "archive/notes").exists(), (shop / "notes").read_text()) == (False, "b\n")
    (rule,) = run("replay", os.environ[home], "--json").json["lessons"]
    assert (rule["text"], rule["said_again"]) == ("Never edit anything in archive/", 0)
