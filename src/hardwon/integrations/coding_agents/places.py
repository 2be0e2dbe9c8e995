"""Where a person's rules are kept, and which project a folder belongs to."""

import os
import sys
from typing import NamedTuple

EVERYWHERE = "everywhere"
"""The agent whose lessons hold in all projects. Each project is an agent too, named by its folder."""
SETTINGS = {"claude": ".claude/settings.local.json", "codex": ".codex/hooks.json"}
_MAX_NAME = 255


class Project(NamedTuple):
    name: str
    """The main worktree's folder, so that all worktrees of a repository share their rules."""
    root: str
    """This worktree's."""
    branch: str | None = None


def data_path(*parts: str) -> str:
    """In the user's data folder. platformdirs would tell where that is, but takes too long to import."""
    usual = {"darwin": "~/Library/Application Support", "win32": "~/AppData/Local"}.get(sys.platform, "~/.local/share")
    shared = os.environ.get("XDG_DATA_HOME", "")
    folder = os.environ.get("HARDWON_HOME") or os.path.join(shared if os.path.isabs(shared) else usual, "hardwon")
    return os.path.join(os.path.abspath(os.path.expanduser(folder)), *parts)


def database_path() -> str:
    return data_path("coding.db")


def private_folder(*parts: str) -> str:
    os.makedirs(data_path(), 0o700, exist_ok=True)
    os.makedirs(data_path(*parts), 0o700, exist_ok=True)
    return data_path(*parts)


def project_of(folder: str) -> Project:
    """The repository around it; else the connected folder around it; else the folder itself."""
    start = os.path.realpath(folder)
    upwards, home = [start], os.path.realpath(os.path.expanduser("~"))
    # A home folder may be a repository of dotfiles, and holds the settings for all projects.
    while (parent := os.path.dirname(upwards[-1])) not in (upwards[-1], home):
        upwards.append(parent)
    if root := next((it for it in upwards if os.path.exists(os.path.join(it, ".git"))), None):
        git = os.path.join(root, ".git")
        git = os.path.join(root, _first_line(git).removeprefix("gitdir: ")) if os.path.isfile(git) else git
        shared = _first_line(os.path.join(git, "commondir"))
        main = os.path.realpath(os.path.join(git, shared)).removesuffix(f"{os.sep}.git") if shared else root
        branch = _first_line(os.path.join(git, "HEAD")).partition("refs/heads/")[2]
        return Project(_name(main), root.replace(os.sep, "/"), branch or None)
    connected = (it for it in upwards if any(os.path.exists(os.path.join(it, file)) for file in SETTINGS.values()))
    root = next(connected, start)
    return Project(_name(root), root.replace(os.sep, "/"))


def _name(folder: str) -> str:
    name = folder.encode(errors="backslashreplace").decode().strip()
    if len(name) <= _MAX_NAME:
        return name
    from hashlib import blake2b

    return f"{blake2b(name.encode(), digest_size=8).hexdigest()}…{name[-200:]}"


def _first_line(file: str) -> str:
    if not os.path.isfile(file):
        return ""
    with open(file, errors="replace") as lines:
        return lines.readline().strip()
