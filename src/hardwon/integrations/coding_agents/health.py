"""Tell whether a project's hooks are connected, run, and really fire."""

import json
import shlex
import subprocess
import time
from collections.abc import Iterator
from datetime import datetime
from pathlib import Path

from hardwon.integrations.coding_agents import settings, unread
from hardwon.integrations.coding_agents.hook import PROBE
from hardwon.integrations.coding_agents.journal import FAILURES, read_entries
from hardwon.integrations.coding_agents.places import Project, data_path
from hardwon.records.errors import InputError
from hardwon.records.operations import Checkup, Health

TO_TRUST = "Codex skips hooks until they are trusted: start it here, trust the folder, and approve them under /hooks."
_RECENT = 7 * 86_400


def examine_hooks(project: Project) -> Iterator[Checkup]:
    """Nothing, for someone who has connected no client."""
    for client in settings.EVENTS:
        try:
            files = [settings.settings_files(client, it)[0] for it in (project, None)]
            if file := next((it for it in files if settings.commands_in(it)), None):
                yield Checkup(client, *_connection(client, file, project))
        except InputError as error:
            yield Checkup(client, "warning", str(error))
    if failures := [it for it in read_entries(data_path(FAILURES)) if it["at"] > time.time() - _RECENT]:
        last, kept = failures[-1], len(unread.waiting())
        detail = (
            f"{len(failures):,} failed this week, the last at {_when(last['at'])} on {last['event']}: {last['error']}"
        )
        waits = f" Prompts that are kept to be learned later: {kept:,}." if kept else ""
        yield Checkup("hooks", "warning", f"{detail.rstrip('.')}.{waits} The log is {data_path(FAILURES)}.")


def _connection(client: str, file: Path, project: Project) -> tuple[Health, str]:
    commands = settings.commands_in(file)
    if missing := [it for it in settings.EVENTS[client] if it not in commands]:
        return "failed", f"{file} has no hook for {', '.join(missing)}. Run `hardwon connect {client}` again."
    if off := next(filter(settings.turns_hooks_off, [file, file.with_name("settings.json")]), None):
        return "failed", f"{off} sets disableAllHooks, so no hook runs."
    # A repository may have brought these settings along, so only our own command is run.
    if commands["PreToolUse"] != settings.hook_command():
        return (
            "warning",
            f"{file} runs `{commands['PreToolUse']}`, not this hardwon. Run `hardwon connect {client}` again.",
        )
    event = json.dumps({"hook_event_name": PROBE, "session_id": PROBE})
    ran = subprocess.run(shlex.split(commands["PreToolUse"]), input=event, capture_output=True, text=True, check=False)
    if PROBE not in ran.stdout:
        return "failed", f"`{commands['PreToolUse']}` does not answer. {ran.stderr.strip()[-300:]}"
    fired = Path(data_path("fired", unread.file_name(client, project.name)))
    if fired.exists():
        return "ok", f"The hooks in {file} last fired here at {_when(fired.stat().st_mtime)}."
    advice = TO_TRUST if client == "codex" else "Start a new conversation here, and see that /hooks lists them."
    return "warning", f"The hooks in {file} run, but have not fired here yet. {advice}"


def _when(moment: float) -> str:
    return f"{datetime.fromtimestamp(moment).astimezone():%Y-%m-%d %H:%M}"
