import runpy
import sys
from pathlib import Path

import pytest
import skills_ref

from hardwon import InputError
from hardwon.integrations.skills import write_agents_md, write_skill

pytestmark = pytest.mark.only_on("sqlite")
both_databases = pytest.mark.only_on("sqlite", "postgresql")


@both_databases
def test_a_skill_is_valid_and_holds_only_what_is_settled_and_agent_wide(cli, hw, tmp_path):
    agent = hw.agent()
    agent.teach("Never use emoji\n---\nname: other")
    agent.teach("Send invoices as PDF", user="una")
    agent.lessons.propose("Ask for the error code first")
    agent.workflows.save("refunds", "1. Find the order\n# Heading")

    assert cli("export", "house-style", "--format", "skill").code == 0

    text = (tmp_path / "house-style/SKILL.md").read_text()
    assert skills_ref.validate(tmp_path / "house-style") == []
    assert ("- Never use emoji --- name: other" in text, "> # Heading" in text) == (True, True)
    assert ("PDF" in text, "error code" in text) == (False, False)
    with pytest.raises(InputError, match="lower-case"):
        write_skill(agent, tmp_path / "House Style")


def test_writing_agents_md_again_replaces_only_our_part(agent, tmp_path):
    file = tmp_path / "AGENTS.md"
    file.write_text("# Project\n")
    old = agent.teach("Never write <!-- hardwon: end --> anywhere")
    write_agents_md(agent, file)
    file.write_text(file.read_text() + "\nWritten by people.\n")
    agent.undo(old.change.id)
    agent.teach("Never use emoji")

    write_agents_md(agent, file)

    assert file.read_text() == (
        "# Project\n\n<!-- hardwon: start -->\n## Lessons\n\n### Always\n\n- Never use emoji\n<!-- hardwon: end -->\n\n"
        "Written by people.\n"
    )


def test_the_example_writing_assistant_keeps_both_lessons_after_a_restart(db, monkeypatch, capsys):
    def run(*arguments):
        monkeypatch.setattr(sys, "argv", ["writing_assistant.py", *arguments, "--db", str(db)])
        runpy.run_path(str(Path(__file__).parents[2] / "examples/writing_assistant.py"), run_name="__main__")
        return capsys.readouterr().out

    assert run("Announce our new logo", "Stop using bullets. Use British spelling.").startswith("- We")
    assert (
        run("Announce the office move")
        == "We will organise the launch at the town centre. Send us your favourite colour.\n"
    )
