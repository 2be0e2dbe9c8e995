"""Work out what a tool call would do: the commands that it runs, and the files that it touches."""

import os
import posixpath
import re
import shlex
from collections.abc import Iterator, Mapping, Sequence
from typing import Any, Literal, NamedTuple

from hardwon.checks.calls import shell
from hardwon.checks.calls.commands import Invocation, invocations

How = Literal["read", "write", "edit", "delete", "commit"]

_PATCH_START = "*** Begin Patch"
_PATH_NAMES = ("file_path", "notebook_path", "path", "filename", "file")
_NEW_TEXT = ("content", "file_text", "new_string", "new_str", "new_source", "insert_text")
_ON_ITS_OPERANDS: dict[str, How] = {
    **dict.fromkeys(("cat", "head", "tail", "less", "more", "bat", "nl", "source", ".", "strings", "base64"), "read"),
    **dict.fromkeys(("tee", "touch"), "write"),
    **dict.fromkeys(("rm", "rmdir", "unlink"), "delete"),
    **dict.fromkeys(("add", "commit"), "commit"),
    "truncate": "edit",
}
_SEARCHERS = frozenset(("grep", "egrep", "rg", "sed", "awk", "jq", "yq", "perl"))
"""Their first operand is a pattern or a script."""
_MAX_FILE = 2_000_000


class Place(NamedTuple):
    """Where a call is made, as far as that is known."""

    root: str | None = None
    """The project's folder."""
    folder: str = "."
    branch: str | None = None
    is_on_disk: bool = True
    """Whether the project's files are as the call would find them."""


class Touch(NamedTuple):
    path: str
    """From the project's folder, if it is inside that."""
    how: How
    old: str = ""
    new: str = ""
    is_new: bool | None = None
    """Whether the file is created, if that is known."""
    is_outside: bool = False
    root: str | None = None


class Effect(NamedTuple):
    """One command, or one call of a tool that is no shell."""

    chain: Sequence[Invocation]
    touches: Sequence[Touch] = ()
    branch: str | None = None
    text: str = ""
    """All that it is given."""
    is_piped_into: bool = False


def effects(tool: str, arguments: Mapping[str, Any], place: Place) -> list[Effect]:
    script = next((arguments[name] for name in ("command", "cmd", "patch", "input") if name in arguments), None)
    if isinstance(script, list) and all(isinstance(word, str) for word in script):
        script = shlex.join(script)
    own = invocations([tool.rpartition("__")[2].lower()])
    if isinstance(script, str) and script.lstrip().startswith(_PATCH_START):
        return [Effect(own, list(_of_patch(script, place)))]
    path = next((arguments[name] for name in _PATH_NAMES if isinstance(arguments.get(name), str)), None)
    if isinstance(script, str) and path is None and arguments.keys() & {"command", "cmd"}:
        folder = arguments.get("workdir") or arguments.get("cwd")
        inside = posixpath.join(place.folder, folder) if isinstance(folder, str) else place.folder
        return [Effect(own), *_of_script(script, place._replace(folder=inside))]
    return [Effect(own, list(_of_file_tool(tool, path, arguments, place)) if path else ())]


def _of_file_tool(tool: str, path: str, arguments: Mapping[str, Any], place: Place) -> Iterator[Touch]:
    edits = arguments.get("edits")
    parts = [it for it in (edits if isinstance(edits, list) else [arguments]) if isinstance(it, Mapping)]
    old = "\n".join(str(it.get("old_string") or it.get("old_str") or "") for it in parts)
    new = [str(it[name]) for it in parts for name in _NEW_TEXT if name in it]
    if new:
        whole = bool(arguments.keys() & _NEW_TEXT[:2])
        yield _touch(path, "write" if whole else "edit", place, old, "\n".join(new))
    elif re.search("delete|remove", tool, re.IGNORECASE):
        yield _touch(path, "delete", place)
    elif re.search("read|view|grep|open", f"{tool} {arguments.get('command')}", re.IGNORECASE):
        yield _touch(path, "read", place)


def _of_patch(patch: str, place: Place) -> Iterator[Touch]:
    _, *parts = re.split(r"^\*\*\* (Add File|Update File|Delete File|Move to): (.*?)\r?$", patch, flags=re.MULTILINE)
    for header, path, body in zip(parts[::3], parts[1::3], parts[2::3], strict=True):
        # The lines around a change stay in, since they show whether it lies in a comment or a string.
        old, new = ("\n".join(it[1:] for it in body.splitlines() if it[:1] in (sign, " ")) for sign in "-+")
        how: How = "write" if header == "Add File" else "delete" if header == "Delete File" else "edit"
        yield _touch(path.strip(), how, place, old, new)


def _of_script(script: str, place: Place) -> Iterator[Effect]:
    branch = place.branch
    for command in shell.parse(script, place.folder):
        chain, here = invocations(command.words, command.variables), place._replace(folder=command.folder)
        text = "\n".join([*command.words, command.stdin])
        touches = [_touch(it, "read", here) for it in command.reads]
        written = " ".join(command.words[1:]) if command.words[:1] in (("echo",), ("printf",)) else command.stdin
        touches += [_touch(it, "edit" if command.appends else "write", here, new=written) for it in command.writes]
        if chain and chain[-1].program in ("apply_patch", "applypatch"):
            touches += _of_patch(text, here)
        elif chain:
            touches += [_touch(path, how, here, new=command.stdin) for path, how in _files_of(chain[-1]) if path]
        elsewhere = bool(chain) and ("-C" in chain[-1].flags or _touch(".", "read", here).is_outside)
        yield Effect(chain, touches, None if elsewhere else branch, text, command.is_piped_into)
        if chain and chain[-1].program == "git" and chain[-1].operands[:1] in (("checkout",), ("switch",)):
            branch = branch if "--" in command.words else next(iter(chain[-1].operands[1:]), None)


def _files_of(run: Invocation) -> list[tuple[str, How]]:
    program, files = run.program, run.operands
    if program == "git" and files[:1] in (("rm",), ("mv",), ("add",), ("commit",)) and "--cached" not in run.flags:
        program, files = (
            files[0],
            tuple(it for at, it in enumerate(files) if at and (at not in run.after_flag or files[0] != "commit")),
        )
    if program in _SEARCHERS:
        in_place = program in ("sed", "perl", "yq") and any(re.match(r"-(?:p?i|-in-?place)", it) for it in run.flags)
        return [(it, "edit" if in_place else "read") for it in [it for it in files if it][1:]]
    if program in ("cp", "mv") and files:
        *sources, target = files
        return [*((it, "read" if program == "cp" else "delete") for it in sources), (target, "write")]
    how = "edit" if program == "tee" and "-a" in run.flags else _ON_ITS_OPERANDS.get(program)
    return [(it, how) for it in files] if how else []


def _touch(path: str, how: How, place: Place, old: str = "", new: str = "") -> Touch:
    path = os.path.expanduser(path.replace("\\", "/").replace("$HOME/", "~/"))
    full = posixpath.normpath(path if re.match(r"[A-Za-z]:/", path) else posixpath.join(place.folder, path))
    is_new = None if how == "write" else False
    if place.root is None:
        return Touch(full, how, old, new, is_new)
    if place.is_on_disk:
        is_new = not os.path.lexists(full)
        # The project's folder is known without links, and the path may lead there through one.
        full = posixpath.join(os.path.realpath(posixpath.dirname(full)).replace(os.sep, "/"), posixpath.basename(full))
        if how == "write" and new and os.path.isfile(full) and os.access(full, os.R_OK):
            with open(full, errors="replace") as file:
                old = file.read(_MAX_FILE)
    is_outside = not f"{full}/".startswith(f"{place.root}/")
    return Touch(full if is_outside else full[len(place.root) + 1 :], how, old, new, is_new, is_outside, place.root)
