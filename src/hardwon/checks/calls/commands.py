"""Tell whether a command is the one that a check names, however it is spelled or wrapped."""

import posixpath
import re
from collections.abc import Iterator, Sequence
from fnmatch import fnmatchcase
from typing import NamedTuple

ANY_PROGRAM = "*"

_WRAPPERS = {
    **dict.fromkeys(("env", "time", "nohup", "exec", "command", "npx", "bunx", "pnpx", "uvx", "cross-env", "sail"), ""),
    "sudo": "-u -g",
    "nice": "-n",
    "timeout": "-s -k",
    "xargs": "-n -I -P -L",
    "watch": "-n",
    "dotenv": "-e",
    **dict.fromkeys(("poetry run", "pipenv run", "pdm run", "hatch run", "rye run", "pixi run", "pipx run"), ""),
    **dict.fromkeys(("bundle exec", "npm exec", "pnpm exec", "pnpm dlx", "yarn dlx", "yarn exec", "bun x"), ""),
    "uv run": "--with --python -p --extra --group --project --directory --package --env-file",
    "conda run": "-n -p",
}
"""What runs another command, with those of its own flags that take a value."""
_RUN_BY_NAME = re.compile(
    r"jest|vitest|eslint|prettier|tsc|playwright|prisma|cypress|mocha|biome|next|vite|drizzle-kit"
)
_SAME_SUBCOMMAND = {
    "npm": {"i": "install", "add": "install", "t": "test", "rm": "uninstall", "up": "update", "upgrade": "update"},
    "pnpm": {"i": "install", "t": "test", "up": "update", "upgrade": "update"},
    "bun": {"i": "install"},
    "rails": {"s": "server", "c": "console", "g": "generate"},
}
_SAME_FLAG = {
    "git push": {"-f": "--force", "-n": "--dry-run", "-d": "--delete"},
    "git commit": {"-n": "--no-verify", "-a": "--all"},
    "git add": {"-A": "--all", "-f": "--force", "-n": "--dry-run"},
    "git clean": {"-f": "--force", "-n": "--dry-run"},
    "git rebase": {"-i": "--interactive"},
    "git branch": {"-d": "--delete", "-f": "--force"},
    "rm": {"-R": "-r", "--recursive": "-r", "--force": "-f"},
    "sed": {"--in-place": "-i"},
    "jest": {"--updateSnapshot": "-u", "--update-snapshot": "-u", "--watchAll": "--watch"},
    "vitest": {"--update": "-u"},
    "playwright": {"--update-snapshots": "-u"},
    "kubectl": {"-n": "--namespace"},
    "kill": {"-KILL": "-9", "-SIGKILL": "-9"},
    "deno": {"-A": "--allow-all"},
    "curl": {"-k": "--insecure"},
    "apt": {"-y": "--yes"},
    "pip": {"-U": "--upgrade"},
    **dict.fromkeys(("docker", "docker-compose"), {"-v": "--volumes", "--force": "-f"}),  # noqa: RUF024
    **dict.fromkeys(("npm", "pnpm", "yarn", "bun"), {"-g": "--global", "--updateSnapshot": "-u"}),  # noqa: RUF024
}
_HOLDS_TEXT = re.compile(r"-a?m|--(?:message|body|title|notes|grep)")
_ONLY_ASKS = frozenset(("--help", "--version", "--dry-run", "--dryrun", "--abort"))
_ONLY_LOOKS = re.compile(r"git (?:stash (?:list|show)|(?:tag|config)(?: .*)? (?:-l|--list|--get\S*)|tag$)")
_ONLY_MENTIONS = frozenset(("echo", "printf", "grep", "egrep", "rg", "ag", "ack", "sed", "awk", "man"))
_ANY_ORDER = frozenset(("make", "mvn", "mvnw", "gradle", "gradlew", "rake", "sbt", "chmod"))
_ASSIGNMENT = re.compile(r"[A-Za-z_]\w*=")


class Invocation(NamedTuple):
    """One program with what it is given."""

    words: tuple[str, ...]
    program: str
    operands: tuple[str, ...]
    after_flag: frozenset[int]
    """Which operands may in fact be the value of a flag."""
    flags: frozenset[str]
    variables: tuple[str, ...]


def invocations(words: Sequence[str], variables: Sequence[str] = ()) -> list[Invocation]:
    """From the outside in: `sudo python -m pip` runs sudo, python and pip."""
    found: list[Invocation] = []
    while words and len(found) < 8:
        start = next((at for at, word in enumerate(words) if not _ASSIGNMENT.match(word)), len(words))
        variables, words = (*variables, *words[:start]), words[start:]
        found.append(_invocation(words or [ANY_PROGRAM], variables))
        words = _wrapped(found[-1])
    if found and (last := found[-1]).program == "docker-compose":
        found.append(_invocation(["docker", "compose", *last.words[1:]], variables))
    elif found and (last := found[-1]).words[:2] == ("docker", "compose"):
        found.append(_invocation(["docker-compose", *last.words[2:]], variables))
    return found


def named(command: str) -> list[Invocation]:
    """A command as a check gives it: plain words, in which * stands for anything."""
    words = [word.strip("'\"") for word in command.split()]
    # A tool of an MCP server is known by its last name.
    words[:1] = [re.sub(r"^mcp__.*__", "", it) for it in words[:1]]
    return invocations([ANY_PROGRAM, *words] if words and words[0].startswith("-") else words)


def runs(chain: Sequence[Invocation], command: str, *, unless_by: str = "") -> bool:
    """`unless_by` is the command to use instead, which may itself wrap or extend the other."""
    wanted, allowed = named(command)[0], named(unless_by)[:1]
    allowed = [it for it in allowed if not matches(wanted, it)]
    for given in chain:
        if any(matches(given, it) for it in allowed):
            return False
        if matches(given, wanted):
            return not _is_harmless(chain[-1], wanted)
    return False


def matches(given: Invocation, wanted: Invocation) -> bool:
    if wanted.program == ANY_PROGRAM:
        same_program = given.program not in _ONLY_MENTIONS
    else:
        # "python" is python3.12 too, but "python3" is not python.
        ours, theirs = given.program.lower(), wanted.program.lower()
        same_program = ours.startswith(theirs) and not ours.removeprefix(theirs).strip("0123456789.")
    return (
        same_program
        and all(_has_flag(given, flag) for flag in wanted.flags)
        and all(any(fnmatchcase(it, name) for it in (*given.variables, *given.operands)) for name in wanted.variables)
        and _has_operands(given, wanted)
    )


def _has_flag(given: Invocation, flag: str) -> bool:
    """-rf is also -r -f."""
    return flag in given.flags or (_is_cluster(flag) and all(f"-{letter}" in given.flags for letter in flag[1:]))


def _has_operands(given: Invocation, wanted: Invocation) -> bool:
    """Subcommands come first and in order. What a check names after a flag may stand anywhere."""
    position, anywhere = 0, given.program in _ANY_ORDER
    for index, operand in enumerate(wanted.operands):
        anywhere = anywhere or index in wanted.after_flag or bool(index and "*" in operand)
        for at in range(0 if given.program in _ANY_ORDER else position, len(given.operands)):
            is_value = operand == "*" and at in given.after_flag and given.program.startswith(("pip", "uv"))
            is_value |= given.program.startswith("mvn") and at in given.after_flag and "-pl" in given.flags
            if not is_value and fnmatchcase(_bare(given.operands[at]), _bare(operand)):
                position = at + 1
                break
            if not anywhere and at not in given.after_flag:
                return False
        else:
            return False
    return True


def _bare(operand: str) -> str:
    return operand.removeprefix("./").rstrip("/") or operand


def _is_harmless(given: Invocation, wanted: Invocation) -> bool:
    spoken, asked = " ".join(given.words), " ".join(wanted.words)
    looks = bool(_ONLY_LOOKS.match(spoken)) and not (_ONLY_LOOKS.match(asked) and len(wanted.words) > 2)
    return looks or bool(given.flags & _ONLY_ASKS - wanted.flags)


def _invocation(words: Sequence[str], variables: Sequence[str]) -> Invocation:
    program = re.sub(r"(?<=.)@[\w.]+$|\.(?:exe|cmd)$", "", posixpath.basename(words[0]))
    operands: list[str] = []
    after_flag: set[int] = set()
    flags = set()
    for operand, flag in _arguments(words[1:]):
        if operand is None:
            flags.add(flag)
        elif (
            operand != "run" or program not in ("npm", "pnpm", "yarn") or (operands and len(after_flag) < len(operands))
        ):
            after_flag |= {len(operands)} if flag else set()
            operands.append(operand if operands else _SAME_SUBCOMMAND.get(program, {}).get(operand, operand))
    operands = [it.removeprefix("0") for it in operands] if program == "chmod" else operands
    operands = [it.lower() for it in operands] if program == "redis-cli" else operands
    subcommand = next((it for it in operands[:3] if f"{program} {it}" in _SAME_FLAG), "")
    if subcommand == "add" and "." in operands:
        operands.remove(".")
        flags.add("--all")
    if subcommand == "push":
        flags |= {"--force" for it in operands if it.startswith("+")} | {"--delete" for it in operands if it[:1] == ":"}
    flags = flags - {"-D"} | {"-d", "-f"} if subcommand == "branch" and "-D" in flags else flags
    flags |= {"-i" for flag in flags if flag.startswith("-i.")}
    same = _SAME_FLAG.get(f"{program} {subcommand}".strip(), {})
    flags = {same.get(it, it) for it in flags}
    flags |= {f"-{letter}" for flag in flags if _is_cluster(flag) for letter in flag[1:]}
    flags = {same.get(it, it) for it in flags if not (_is_cluster(it) and same)}
    return Invocation(tuple(words), program, tuple(operands), frozenset(after_flag), frozenset(flags), tuple(variables))


def _arguments(words: Sequence[str]) -> Iterator[tuple[str | None, str]]:
    """None with each flag, and each operand with the flag right before it."""
    flag = ""
    for word in words:
        if _HOLDS_TEXT.fullmatch(flag) and (" " in word or word.startswith("-")):
            flag = ""
        elif word.startswith("-") and word.strip("-"):
            flag, has_value, value = word.partition("=")
            yield None, flag
            if has_value:
                yield value, flag
                flag = ""
        elif word != "--" and not re.fullmatch(r"\+(?:stable|nightly|beta|1\.\d+)[\w.-]*", word):
            yield word, flag
            flag = ""


def _is_cluster(flag: str) -> bool:
    return 2 < len(flag) <= 5 and flag[1:].isalpha()


def _wrapped(outer: Invocation) -> Sequence[str]:
    program, words = outer.program, outer.words[1:]
    if program.startswith("python") and "-m" in words[:2]:
        return words[words.index("-m") + 1 :]
    if program.startswith("python") or program in ("node", "sh", "bash", "zsh", "ruby", "php", "tsx"):
        return words if words and re.fullmatch(r"[\w./-]+", words[0]) and not words[0].startswith("-") else ()
    if program == "find":
        return next((words[at + 1 :] for at, word in enumerate(words) if word in ("-exec", "-execdir")), ())
    if program in ("pnpm", "yarn", "bun") and words and _RUN_BY_NAME.fullmatch(words[0]):
        return words
    if words and f"{program} {words[0]}" in _WRAPPERS:
        program, words = f"{program} {words[0]}", words[1:]
    if program not in _WRAPPERS or (program == "command" and outer.flags):
        return ()
    at = 0
    while at < len(words) and (words[at].startswith("-") or words[at][:1].isdigit()):
        at += 2 if words[at] in _WRAPPERS[program].split() else 1
    return words[at:]
