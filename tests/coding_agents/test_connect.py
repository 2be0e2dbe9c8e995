"""Connecting a client, the doctor, and the team's rule files."""

import json
import os
from pathlib import Path

import pytest

from hardwon import Hardwon
from hardwon.integrations.coding_agents.health import examine_hooks
from hardwon.integrations.coding_agents.places import project_of
from hardwon.integrations.skills import write_agents_md
from tests.coding_agents.conftest import git

THEIRS = {"model": "opus", "hooks": {"Stop": [{"matcher": "", "hooks": [{"type": "command", "command": "say done"}]}]}}


@pytest.mark.parametrize(
    ("arguments", "name"),
    [
        (["claude"], ".claude/settings.local.json"),
        (["codex"], ".codex/hooks.json"),
        (["claude", "--all-projects"], "../claude_config_dir/settings.json"),
        (["codex", "--all-projects"], "../codex_home/hooks.json"),
    ],
)
def test_connecting_keeps_other_settings_is_safe_to_repeat_and_comes_out_whole(run, shop, monkeypatch, arguments, name):
    (file := shop / name).parent.mkdir()
    file.write_text(json.dumps(THEIRS))
    (inner := shop / "src").mkdir()
    monkeypatch.chdir(inner)

    first = run("connect", *arguments)
    written = file.read_text()
    assert ("until they are trusted" in first.out) == ("codex" in arguments)
    assert json.loads(written)["hooks"]["Stop"][0] == THEIRS["hooks"]["Stop"][0]
    assert json.loads(written)["hooks"]["PreToolUse"][0]["hooks"][0]["command"].endswith("hardwon hook")
    assert "Already connected" in run("connect", *arguments).out
    assert file.read_text() == written

    run("disconnect", *arguments[1:])
    assert json.loads(file.read_text()) == THEIRS


def test_each_worktree_is_connected(run, shop):
    git(shop, "commit", "--allow-empty", "-m", "first")
    git(shop, "worktree", "add", tree := shop.with_name("tree"))
    run("connect", "claude")
    assert (tree / ".claude/settings.local.json").exists()
    run("disconnect")
    assert not (tree / ".claude/settings.local.json").exists()


@pytest.mark.parametrize("text", ['{"hooks": {,}}', "[]", '{"hooks": []}', '{"hooks": {"Stop": "x"}}', "// mine\n{}"])
def test_settings_that_do_not_parse_are_left_as_they_are(run, shop, text):
    (file := shop / ".claude/settings.local.json").parent.mkdir()
    file.write_text(text)
    for command in ("connect", "disconnect"):
        ran = run(command, "claude")
        assert (ran.code, "was left as it is" in ran.err, file.read_text()) == (1, True, text)


def test_the_doctor_tells_whether_hooks_fire(run, chat):
    def found():
        return [(it.check, it.status) for it in examine_hooks(project_of("."))]

    assert found() == []
    run("connect", "codex")
    assert found() == [("codex", "warning")]
    chat(turn_id="t").say("hello")
    assert found() == [("codex", "ok")]


AGENTS = """# Shop

The shop sells kettles. **Never** edit `schema.sql` by hand.

```sh
# never run make clean
```

## Don'ts
- Use `console.log`

## Style
- Prefer small
  functions
- `src/` holds the code

When releasing:
- Do not run `npm install`
"""


def test_rule_files_are_read_and_shown_as_enforced_or_served(run, chat, shop):
    (shop / "AGENTS.md").write_text(AGENTS)
    os.symlink("AGENTS.md", shop / "CLAUDE.md")  # noqa: PTH211
    (cursor := shop / ".cursor/rules/ui.mdc").parent.mkdir(parents=True)
    cursor.write_text("---\nglobs: ui/**\nalwaysApply: false\n---\n- Never use `fetch()`\n")

    shown = [
        " ".join(word for word in it.split() if word[:4] != "les_") for it in run("rules", "read").out.splitlines()
    ]
    assert shown == [
        ".cursor/rules/ui.mdc: 0 enforced, 1 only served",
        "served Never use `fetch()`",
        "AGENTS.md: 2 enforced, 2 only served",
        "enforced **Never** edit `schema.sql` by hand.",
        "enforced Never use `console.log`",
        "served Prefer small functions",
        "served When releasing: Do not run `npm install`",
    ]
    talk = chat(turn_id="t")
    assert "schema.sql" not in talk.start()
    assert talk.bash("echo x > schema.sql")

    lifted = next(it["lesson"]["id"] for it in run("rules", "--json").json if "console" in it["lesson"]["text"])
    run("rules", "lift", lifted)
    (shop / "AGENTS.md").write_text(AGENTS.replace("**Never** edit `schema.sql` by hand.", ""))
    assert "AGENTS.md: 0 enforced, 2 only served" in run("rules", "read").out


def test_only_chosen_rules_are_written_for_the_team_and_none_twice(run, chat, shop):
    (file := shop / "AGENTS.md").write_text("# Shop\n\n- Use `uv`, never `pip`.\n")
    for prompt in ("we never use pip", "I told you, never force push!!", "never use sudo"):
        chat().say(prompt)
    _, *ids = [it["lesson"]["id"] for it in run("rules", "--json").json]
    for _ in range(2):
        run("rules", "write", *ids)
    assert file.read_text() == "# Shop\n\n- Use `uv`, never `pip`.\n\n## Rules\n\n- Never force push\n"
    assert "hardwon rules write" in run("export", "AGENTS.md", "--format", "agents").err


def test_an_export_does_not_say_again_what_the_file_says(shop):
    (file := Path("AGENTS.md")).write_text("- Never use pip; use uv.\n- Keep commits small.\n")
    with Hardwon(shop.with_name("own.db")) as hardwon:
        for rule in ("use uv not pip", "keep commits small", "Never force push"):
            hardwon.agent().teach(rule)
        write_agents_md(hardwon.agent())
    assert [file.read_text().lower().count(it) for it in ("pip", "small", "force")] == [1, 1, 1]
