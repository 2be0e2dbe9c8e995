"""The kinds of check on a tool call. Each tells whether the call breaks it."""

import posixpath
import re
from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import Any, Literal, NamedTuple

from hardwon.checks.calls import source
from hardwon.checks.calls.chores import CHORES, is_done_by
from hardwon.checks.calls.commands import runs
from hardwon.checks.calls.effects import Effect, Touch
from hardwon.checks.calls.paths import is_code, is_under

STOP = "stopping"
"""What `run_before` can name in place of a command."""
PIPED = "| "
"""Starts a command that is forbidden only at the end of a pipe."""
ACTIONS = {
    "change": ("write", "edit", "delete"),
    "rewrite": ("write", "edit", "delete"),
    "create": ("write", "edit"),
    "delete": ("delete",),
    "read": ("read",),
    "commit": ("commit",),
}
_FOR_PYTHON = ("code_names", "code_definitions", "code_import", "code_comments")


class Call(NamedTuple):
    effects: Sequence[Effect]
    earlier: Callable[[], Iterable[Effect]] = tuple
    """What has been done before it. That is worked out only for a check that needs it."""


def forbid_command(call: Call, *, command: str, instead: str = "", branch: str = "", containing: str = "") -> bool:
    return any(
        (effect.is_piped_into or not command.startswith(PIPED))
        and runs(effect.chain, command.removeprefix(PIPED), unless_by=instead)
        and (not branch or _is_on(effect, branch))
        and containing.lower() in effect.text.lower()
        for effect in call.effects
    )


def protect_path(call: Call, *, path: str, action: str = "change", instead: str = "") -> bool:
    """To "rewrite" is to change a file that is already there."""
    spared = {"rewrite": (True, None), "create": (False,)}.get(action, ())
    return any(it.how in ACTIONS[action] and it.is_new not in spared and is_under(it, path) for it in _touches(call))


def forbid_code(
    call: Call,
    *,
    text: str = "",
    construct: str = "",
    module: str = "",
    files: str = "",
    outside: str = "",
    instead: str = "",
) -> bool:
    """Only what the call adds counts, so that old code can be edited and moved."""
    sought = construct_of({"text": text, "construct": construct, "module": module})
    return any(
        source.count(sought, it.new, _ending(it)) > source.count(sought, it.old, _ending(it))
        for it in _touches(call)
        if it.new and is_code(it) and (not files or is_under(it, files)) and not (outside and is_under(it, outside))
    )


def require_code(call: Call, *, text: str, files: str) -> bool:
    """Of a file that is created, or that had it before."""
    sought = source.literal(text)._replace(keeps="comments")
    return any(
        (it.how == "write" and it.is_new is not False) or source.count(sought, it.old)
        for it in _touches(call)
        if it.new.strip() and is_under(it, files) and not source.count(sought, it.new)
    )


def run_before(call: Call, *, command: str, before: str) -> bool:
    at = next((at for at, it in enumerate(call.effects) if before != STOP and runs(it.chain, before)), None)
    return at is not None and _last_of([*call.earlier(), *call.effects[:at]], command) != "run"


CALL_KINDS: dict[str, Callable[..., bool]] = {
    test.__name__: test for test in (forbid_command, protect_path, forbid_code, require_code, run_before)
}


def guards_calls(kind: str, args: Mapping[str, Any]) -> bool:
    """Of the checks on a draft's Python, those hold for an edit that need no sight of the whole file."""
    needs_it_all = kind in ("code_import", "code_comments") and args.get("wanted", True)
    return kind in CALL_KINDS or (kind in _FOR_PYTHON and not needs_it_all)


def breach(kind: str, args: Mapping[str, Any], call: Call) -> str | None:
    """What the call breaks, or None. A kind that is not about calls passes."""
    if kind in CALL_KINDS:
        return in_words(kind, args) if CALL_KINDS[kind](call, **args) else None
    python = [it for it in _touches(call) if it.path.endswith(".py") and it.new and not it.is_outside]
    if not python or not guards_calls(kind, args):
        return None
    from hardwon.checks import code

    test: Callable[..., str | None] = getattr(code, kind.replace("code_", "check_"))
    return next((found for it in python if (found := test(it.new, **args)) and not test(it.old, **args)), None)


def owed(kind: str, args: Mapping[str, Any], done: Sequence[Effect]) -> str | None:
    """What is still to be run before the agent stops."""
    is_owed = kind == "run_before" and args["before"] == STOP and _last_of(done, args["command"]) == "edit"
    return in_words(kind, args) if is_owed else None


def advises_what_is_banned(one: Mapping[str, Any], other: Mapping[str, Any]) -> bool:
    """As "use npm" does beside "never use npm", or beside "use uv" the advice to use pip."""
    banned = other.get("command") or other.get("module") or other.get("text")
    is_limited = other.keys() & {"branch", "containing", "files", "outside"}
    return "instead" in one and not is_limited and banned in (one["instead"], f"{one['instead']} install")


def construct_of(args: Mapping[str, Any]) -> source.Construct:
    if args.get("construct"):
        return source.CONSTRUCTS[args["construct"]]
    return source.imported(args["module"]) if args.get("module") else source.literal(args["text"])


def in_words(kind: str, args: Mapping[str, Any]) -> str:
    def part(name: str, wording: str) -> str:
        return wording.format(args[name]) if args.get(name) else ""

    instead = part("instead", " Use `{}` instead.")
    if kind == "forbid_command":
        return f"Do not run `{args['command']}`{part('branch', ' on {}')}{part('containing', ' with “{}”')}.{instead}"
    if kind == "protect_path":
        action = args.get("action", "change").replace("rewrite", "change existing files in")
        return f"Do not {action} `{args['path']}`.{instead}"
    if kind == "forbid_code":
        name = f"`{args['text']}`" if args.get("text") else construct_of(args).name
        return f"Do not add {name} to code{part('files', ' in {}')}{part('outside', ' outside {}')}.{instead}"
    if kind == "require_code":
        return f"Put `{args['text']}` in each file in {args['files']}."
    command = args["command"].replace("tests", "the tests") if args["command"] in CHORES else f"`{args['command']}`"
    moment = STOP if args["before"] == STOP else f"`{args['before']}`"
    return f"Run {command} after the last edit and before {moment}."


def _touches(call: Call) -> list[Touch]:
    return [touch for effect in call.effects for touch in effect.touches]


def _ending(touch: Touch) -> str:
    return posixpath.splitext(touch.path)[1].lstrip(".")


def _last_of(done: Sequence[Effect], command: str) -> Literal["run", "edit"] | None:
    """Which came last: a run of the command, or an edit to code."""
    for effect in reversed(done):
        if is_done_by(effect.chain, command):
            return "run"
        if any(_is_an_edit(it) for it in effect.touches):
            return "edit"
    return None


def _is_an_edit(touch: Touch) -> bool:
    """Clearing a cache or a build is none."""
    is_source = bool(_ending(touch)) and not touch.path.startswith(("/tmp/", "$"))
    return is_code(touch) and is_source and touch.how in ("write", "edit")


def _is_on(effect: Effect, branch: str) -> bool:
    run = effect.chain[-1]
    names = {"main", "master"} if branch in ("main", "master") else {branch}
    targets = run.operands[run.operands.index("push") + 2 :] if "push" in run.operands[:3] else ()
    pushed = {re.sub(r"^\+|.*:|refs/heads/", "", it) for it in targets} or {"HEAD"}
    return bool(names & {effect.branch if it == "HEAD" else it for it in pushed})
