import io
import json
import subprocess
import sys
from itertools import count

import pytest

from hardwon.__main__ import main
from hardwon.integrations.coding_agents.places import database_path, private_folder
from tests.conftest import Ran

_ids = count()


def git(folder, *arguments):
    identity = ["-c", "user.name=test", "-c", "user.email=test@example.com"]
    subprocess.run(["git", *identity, *map(str, arguments)], cwd=folder, check=True, capture_output=True)


@pytest.fixture
def shop(tmp_path, monkeypatch, empty_file):
    """A repository, which is the current folder."""
    for name in ("HARDWON_HOME", "CLAUDE_CONFIG_DIR", "CODEX_HOME"):
        monkeypatch.setenv(name, str(tmp_path / name.lower()))
    private_folder()
    open(database_path(), "wb").write(empty_file.read_bytes())  # noqa: PTH123, SIM115
    (folder := tmp_path / "shop").mkdir()
    git(folder, "init", "-b", "main")
    monkeypatch.chdir(folder)
    return folder


@pytest.fixture
def run(shop, monkeypatch, capsys):
    """A command in this process, with no database named."""

    def run(*arguments, input=b""):
        monkeypatch.setattr(sys, "argv", ["hardwon", *map(str, arguments)])
        monkeypatch.setattr(sys, "stdin", io.TextIOWrapper(io.BytesIO(input)))
        try:
            main()
        except SystemExit as exit:
            return Ran(exit.code or 0, *capsys.readouterr())
        return Ran(0, *capsys.readouterr())

    return run


class Chat:
    """Sends what a client sends."""

    def __init__(self, run, folder, **extra):
        self._run, self._common = run, {"session_id": f"s{next(_ids)}", "cwd": str(folder), **extra}

    def send(self, name, **fields):
        ran = self._run("hook", input=json.dumps({**self._common, "hook_event_name": name, **fields}).encode())
        assert (ran.code, ran.err) == (0, "")
        answer = json.loads(ran.out or "{}")
        return answer | answer.get("hookSpecificOutput", {})

    def start(self, source="startup"):
        return self.send("SessionStart", source=source).get("additionalContext", "")

    def say(self, prompt):
        return self.send("UserPromptSubmit", prompt=prompt).get("systemMessage", "")

    def call(self, tool, **arguments):
        """The reason, if it is stopped. If not, it runs."""
        fields = {"tool_name": tool, "tool_input": arguments, "tool_use_id": f"c{next(_ids)}"}
        if not (reason := self.send("PreToolUse", **fields).get("permissionDecisionReason", "")):
            self.send("PostToolUse", **fields)
        return reason

    def bash(self, command):
        return self.call("Bash", command=command)

    def stop(self, again=False):
        return self.send("Stop", stop_hook_active=again, last_assistant_message="Done.").get("reason", "")


@pytest.fixture
def chat(run, shop):
    return lambda folder=shop, **extra: Chat(run, folder, **extra)
