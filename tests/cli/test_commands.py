import json
import re
import shlex
import subprocess
import sys

import pytest
from typer.main import get_command
from typer.testing import CliRunner

from hardwon.cli import application

pytestmark = pytest.mark.only_on("sqlite")
both_databases = pytest.mark.only_on("sqlite", "postgresql")


@both_databases
def test_help_loads_no_heavy_library():
    code = (
        "import sys; sys.argv = ['hardwon', '--help']; import atexit, hardwon.cli;"
        "atexit.register(lambda: print({'numpy', 'sqlalchemy', 'pydantic', 'rich'} & set(sys.modules)));"
        "hardwon.cli.main()"
    )

    assert subprocess.check_output([sys.executable, "-c", code], text=True).splitlines()[-1] == "set()"


def test_ask_answers_from_a_corrected_outcome_and_why_explains_it(cli):
    cli("teach", "Never use emoji")
    first = cli("ask", "I was charged twice", "--json").json
    assert first["answer"] is None
    assert cli("outcome", first["episode"], "--expected", "billing").code == 0

    second = cli("ask", "You charged my card twice", "--json").json

    assert (second["answer"], second["examples"][0]["task"]) == ("billing", "I was charged twice")
    assert "Never use emoji\n    taught by an operator on" in cli("why", second["episode"]).out
    assert [it["task"] for it in cli("episodes", "--limit", 1, "--json").json] == ["You charged my card twice"]


def test_a_lesson_is_learned_edited_retired_and_restored(cli, hw):
    episode = hw.agent().begin("Write", user="una")
    lesson = cli("feedback", episode.id, "stop using bullet points", "--user", "una", "--json").json["lesson"]
    assert cli("lessons", "--json").json == []

    edited = cli("lessons", "edit", lesson["id"], "--text", "Use no lists", "--user", "una", "--json").json["lesson"]
    change = cli("lessons", "retire", edited["id"], "--user", "una").out.partition(" undo ")[2].split()[0]
    assert cli("lessons", "--user", "una", "--json").json == []

    assert cli("undo", change, "--user", "una").code == 0
    assert [it["text"] for it in cli("lessons", "list", "--all-users", "--json").json] == ["Use no lists"]
    assert "retired (undone)" in cli("lessons", "show", edited["id"], "--user", "una").out


def test_memories_move_to_another_database_and_are_erased(cli):
    added = cli("memories", "add", "Parks on level 3", "--user", "una", "--metadata", '{"floor": 3}', "--json").json
    cli("memories", "update", added["id"], "--user", "una", "--tag", "car")
    assert cli("export", "all.jsonl").code == 0
    assert cli("import", "all.jsonl", "--db", "copy.db").out == "Imported 1 memories.\n"

    search = ("memories", "search", "parking", "--user", "una", "--where", '{"floor": {"gte": 2}}', "--json")
    assert [(it["id"], it["tags"]) for it in cli(*search, "--db", "copy.db").json] == [(added["id"], ["car"])]
    assert cli("erase", "--user", "una", "--json").json["memories"] == 1
    assert cli(*search).json == []


def test_stored_text_cannot_steer_the_terminal(cli):
    cli("memories", "add", "[bold]x[/nope] \x1b[2J")

    assert "[bold]x[/nope] \\x1b[2J" in cli("memories").out


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (("ask", "Hello"), "There is no database at"),
        (("erase",), "--user"),
        (("erase", "--user", "una"), "There is no database at"),
        (("memories", "add", "x", "--metadata", "{oops"), "--metadata is not valid JSON"),
        (("import", "nothing.jsonl"), "cannot be read"),
    ],
)
@pytest.mark.only_on("sqlite")
def test_a_mistake_gets_one_plain_line_and_leaves_no_file(cli, db, arguments, message):
    ran = cli(*arguments)

    assert (ran.code, ran.out, ran.err.count("\n"), db.exists()) == (1, "", 1, False)
    assert message in ran.err


def test_a_suggested_command_works_as_printed(cli):
    def follow(ran):
        followed = cli(*shlex.split(ran.out.rpartition(" hardwon ")[2]))
        assert followed.code == 0, followed.err
        return followed

    place = ("--user", "una b", "--agent", "writer")
    follow(follow(cli("teach", "Never use emoji", *place)))
    follow(cli("ask", "I was charged twice", *place))

    asked = cli("ask", "I was charged twice", "--json", *place).json
    assert (asked["answer"], len(asked["lessons"])) == ("ANSWER", 1)

    for steps in ("The old way.", "The new way."):
        cli("workflows", "save", "refunds", steps, "--agent", "writer")
    follow(cli("workflows", "rollback", "refunds", "--agent", "writer"))
    assert cli("workflows", "show", "refunds", "--agent", "writer").out == "The new way.\n"


def test_what_an_app_prints_does_not_spoil_the_json(cli, tmp_path):
    (tmp_path / "noisy.py").write_text(
        "import sys\nsys.stdout.reconfigure(errors='replace')\n"
        "def solve(task, briefing):\n    print('Thinking')\n    return task"
    )
    (tmp_path / "cases.jsonl").write_text('{"task": "Hello", "expected": "Hello"}')

    assert cli("eval", "noisy:solve", "--cases", "cases.jsonl", "--json").json["pass_rate"] == 1
    assert [it["text"] for it in cli("chat", "noisy:solve", "--json", input="Hello\n").json] == ["Hello"]


def test_a_result_is_still_printed_when_its_file_cannot_be_written(cli, tmp_path):
    (tmp_path / "gone.py").write_text("import os\ndef solve(task, briefing):\n    os.rmdir('out')\n    return task")
    (tmp_path / "cases.jsonl").write_text('{"task": "Hello", "expected": "Hello"}')
    (tmp_path / "out").mkdir()

    ran = cli("eval", "gone:solve", "--cases", "cases.jsonl", "--save", "out/result.json", "--json")

    assert (ran.code, json.loads(ran.out)["pass_rate"], "result.json" in ran.err) == (1, 1, True)


def test_help_lists_every_command_once_and_the_first_steps_first():
    shown = CliRunner().invoke(application(), ["--help"]).output.partition("First steps:")[2]

    listed = re.findall(r"^  (\S+)", shown, re.MULTILINE)

    assert listed[0] == "demo"
    assert sorted(listed) == sorted(get_command(application()).commands)
