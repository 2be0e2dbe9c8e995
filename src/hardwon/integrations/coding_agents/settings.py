"""Write our hooks into a client's settings, and take them out again. All else in the file stays."""

import json
import os
import re
import shlex
import sys
from pathlib import Path
from typing import Any

from hardwon.files.output import replacing
from hardwon.integrations.coding_agents.places import SETTINGS, Project
from hardwon.records.errors import InputError

EVENTS = {
    "claude": (
        "SessionStart",
        "UserPromptSubmit",
        "PreToolUse",
        "PostToolUse",
        "PostToolUseFailure",
        "Stop",
        "SessionEnd",
    ),
    "codex": ("SessionStart", "UserPromptSubmit", "PreToolUse", "PostToolUse", "Stop"),
}
_SECONDS = 30
_OURS = re.compile(r"(?:^|[\s/\\'\"])hardwon(?:\.exe)?['\"]? hook\s*$")


def hook_command() -> str:
    """By its full path, since a client that was started from a desktop has another PATH."""
    script = Path(sys.executable).with_name("hardwon")
    return shlex.join(
        [script.as_posix(), "hook"] if script.is_file() else [sys.executable, "-P", "-m", "hardwon", "hook"]
    )


def client_folder(client: str) -> Path:
    given = os.environ.get("CLAUDE_CONFIG_DIR" if client == "claude" else "CODEX_HOME")
    return Path(given or f"~/.{client}").expanduser()


def settings_files(client: str, project: Project | None) -> list[Path]:
    """For all projects, or one for each of a project's worktrees: git does not carry an untracked file over."""
    if project is None:
        return [client_folder(client) / ("settings.json" if client == "claude" else "hooks.json")]
    others = [Path(it.read_text().strip()).parent for it in Path(project.name).glob(".git/worktrees/*/gitdir")]
    roots = [Path(project.root), *(it for it in (Path(project.name), *others) if (it / ".git").exists())]
    return [root / SETTINGS[client] for root in dict.fromkeys(it.resolve() for it in roots)]


def commands_in(file: Path) -> dict[str, str]:
    """Our command, by event."""
    hooks = _read(file).get("hooks", {})
    return {
        event: it["command"]
        for event, groups in hooks.items()
        for group in groups
        for it in group.get("hooks", ())
        if _is_ours(it)
    }


def turns_hooks_off(file: Path) -> bool:
    return _read(file).get("disableAllHooks") is True


def connect(client: str, file: Path) -> bool:
    """Whether anything changed. To rewrite a hook as it is would cost it Codex's trust."""
    command = hook_command()
    if commands_in(file) == dict.fromkeys(EVENTS[client], command):
        return False
    settings = _without_ours(_read(file))
    for event in EVENTS[client]:
        hook = {"type": "command", "command": command, "timeout": _SECONDS}
        settings.setdefault("hooks", {}).setdefault(event, []).append({"hooks": [hook]})
    _write(file, settings)
    return True


def disconnect(file: Path) -> bool:
    if not commands_in(file):
        return False
    if (settings := _without_ours(_read(file))) or file.is_symlink():
        _write(file, settings)
    else:
        file.unlink()
    return True


def _is_ours(hook: Any) -> bool:
    return isinstance(hook, dict) and bool(_OURS.search(str(hook.get("command"))))


def _without_ours(settings: dict[str, Any]) -> dict[str, Any]:
    hooks = settings.get("hooks", {})
    for event, groups in list(hooks.items()):
        for group in [it for it in groups if any(map(_is_ours, it.get("hooks", ())))]:
            group["hooks"] = [it for it in group["hooks"] if not _is_ours(it)]
            if not group["hooks"]:
                groups.remove(group)
            if not groups:
                del hooks[event]
    return {key: value for key, value in settings.items() if key != "hooks" or value}


def _read(file: Path) -> dict[str, Any]:
    try:
        settings: dict[str, Any] = json.loads(file.read_bytes().strip() or b"{}")
        hooks = settings.get("hooks", {}).values()
        if not all(
            isinstance(it, list) and all(isinstance(group.get("hooks", []), list) for group in it) for it in hooks
        ):
            raise AttributeError
    except FileNotFoundError:
        return {}
    except (OSError, ValueError) as error:
        raise InputError(f"{file} cannot be read as JSON ({error}), and was left as it is. Mend it first.") from error
    except AttributeError as error:
        raise InputError(
            f"{file} does not hold hooks as a list for each event, and was left as it is. Mend it first."
        ) from error
    return settings


def _write(file: Path, settings: dict[str, Any]) -> None:
    with replacing(file, make_folder=True, private=False) as to:
        to.write(json.dumps(settings, indent=2, ensure_ascii=False) + "\n")
