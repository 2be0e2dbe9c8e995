"""Write docs/reference.md from the code: `python -m tools.reference`. A test fails while the page is stale."""

import ast
import dataclasses
import inspect
import re
import textwrap
from collections import Counter
from collections.abc import Iterator
from importlib import import_module
from pathlib import Path
from typing import Any

import typer

import hardwon
from hardwon.cli import application

PAGE = Path(__file__).parents[1] / "docs" / "reference.md"

# The handles, by the expression that reaches each.
HANDLES = {
    "Hardwon": "hardwon.Hardwon",
    "hw.keys": "hardwon.api.keys.Keys",
    "Agent": "hardwon.Agent",
    "Episode": "hardwon.Episode",
    **{
        f"agent.{noun}": f"hardwon.api.{noun}.{noun.title()}"
        for noun in ("episodes", "memories", "lessons", "workflows", "trials", "jobs")
    },
}
# What the guides import from beyond the top of the package.
MODULES = {
    "hardwon.integrations.pydantic_ai": "Learning",
    "hardwon.integrations.openai": "wrap",
    "hardwon.integrations.langgraph": "HardwonStore",
    "hardwon.integrations.skills": "write_skill write_agents_md",
    "hardwon.runtime": "Runtime Tool ToolError ToolCall Context Bounds Approvals McpServer",
    "hardwon.apps.catalogue": "load_app",
    "hardwon.apps.desk": "Desk Handovers Shop Article Order read_shop ledger rate",
    "hardwon.apps.solver": "Solver improve_code",
    "hardwon.improve.report": "as_html",
    "hardwon.sandbox": "run_tests call_function require_sandbox Limits",
    "hardwon.testing": "ScriptedModel call",
}
# The variables that no option reads. The others are described by their option's help.
VARIABLES = {
    "HARDWON_API_KEY": "The key that `Hardwon(url)` sends to a server, unless `api_key` is given.",
    "HARDWON_THREADS": "Threads for each local model; by default one a core. Use 1 where processes share cores.",
    "HARDWON_MODELS": "A folder with copies of [the local models](lessons.md#the-local-models), for use offline.",
    "HARDWON_HOME": "The folder for [your coding agents' rules](coding-agents.md#where-things-are-kept).",
    "HARDWON_MODEL_API_KEY": "The key for a language model's server that is given by its URL.",
    "HARDWON_UPSTREAM_KEY": "The key that the chat proxy sends to its upstream.",
}
# An option that this many commands have is described once.
SHARED_FROM = 4

OPENING = """\
# Reference

[Python](#python) · [Commands](#commands) · [Environment variables](#environment-variables)

`python -m tools.reference` writes this page from the code, so edit the docstrings and not the page. A server describes
its own routes at `/openapi.json`.

## Python

`AsyncHardwon`, `AsyncAgent` and `AsyncEpisode` have the calls of their blocking twins, to await."""


def render() -> str:
    return "\n\n".join(filter(None, [OPENING, *_python(), *_commands(), *_variables()])) + "\n"


def _python() -> Iterator[str]:
    for title, path in HANDLES.items():
        module, _, name = path.rpartition(".")
        handle = getattr(import_module(module), name)
        yield f"### {title}"
        yield _constructor(handle) if handle is hardwon.Hardwon else _described(handle).lstrip()
        yield "\n".join(_members(handle))
    rest = [name for name in hardwon.__all__ if name not in HANDLES and not name.startswith("Async")]
    errors = [name for name in rest if name.endswith("Error")]
    yield from _section("Errors", "hardwon", errors)
    yield from _section("Records and other names", "hardwon", [name for name in rest if name not in errors])
    for module, names in MODULES.items():
        yield from _section(module, module, names.split())


def _section(title: str, module: str, names: list[str]) -> Iterator[str]:
    yield f"### {title}"
    yield "\n".join(_entry(name, getattr(import_module(module), name)) for name in names)


def _entry(name: str, thing: Any) -> str:
    if not inspect.isclass(thing):
        return _item(name + _signature(thing), thing)
    if issubclass(thing, Exception):
        return _item(f"{name}({', '.join(base.__name__ for base in thing.__bases__)})", thing)
    if dataclasses.is_dataclass(thing):
        fields = (field.name for field in dataclasses.fields(thing) if _is_public(field.name))
        head = _item(f"{name}({', '.join(fields)})", thing)
    else:
        head = _constructor(thing)
    return "\n".join([head, *(textwrap.indent(member, "  ") for member in _members(thing))])


def _constructor(cls: type[Any]) -> str:
    arguments = _signature(cls.__init__).removesuffix(" -> None") if _is_ours(cls.__init__) else ""
    return _item(cls.__name__ + arguments, cls)


def _members(cls: type[Any]) -> Iterator[str]:
    """Its public methods and properties, less those by which another library calls it."""
    foreign = {name for base in cls.__mro__ if not _is_ours(base) for name in vars(base)}
    names = dict.fromkeys(name for base in cls.__mro__ for name in vars(base))
    for name in (name for name in names if _is_public(name) and name not in foreign):
        member = inspect.getattr_static(cls, name)
        if isinstance(member, property):
            yield _item(name, member.fget)
        elif inspect.isfunction(member):
            yield _item(f"{'async ' * inspect.iscoroutinefunction(member)}{name}{_signature(member)}", member)


def _is_public(name: str) -> bool:
    return not name.startswith("_")


def _is_ours(thing: object) -> bool:
    return getattr(thing, "__module__", "").startswith("hardwon")


def _definition(thing: Any) -> Any:
    return ast.parse(textwrap.dedent(inspect.getsource(thing))).body[0]


def _signature(function: Any) -> str:
    """Types are as the source spells them, which is the same on every version of Python. Constants get their values."""
    node = _definition(function)
    node.args.args = [argument for argument in node.args.args if argument.arg != "self"]
    constants = inspect.unwrap(function).__globals__
    for defaults in (node.args.defaults, node.args.kw_defaults):
        for place, default in enumerate(defaults):
            if isinstance(default, ast.Name) and isinstance(value := constants.get(default.id), int | float | str):
                defaults[place] = ast.Constant(value)
    signature = f"({ast.unparse(node.args)})" + (f" -> {ast.unparse(node.returns)}" if node.returns else "")
    return signature.replace("=", " = ").replace("builtins.", "")


def _item(code: str, thing: Any) -> str:
    return f"- `{code}`{_described(thing)}"


def _described(thing: Any) -> str:
    """The docstring on one line, and then each of its arguments as an item."""
    prose, *sections = re.split(r"(?m)^(?:Args|Attributes):\n", ast.get_docstring(_definition(thing)) or "")
    arguments = [it for section in sections for it in re.split(r"\n(?=\S)", textwrap.dedent(section))]
    items = (re.sub(r"^(\w+):", r"`\1`:", _one_line(argument)) for argument in arguments)
    return "\n  - ".join([f" {_one_line(prose)}".rstrip(), *items])


def _one_line(text: str | None) -> str:
    return " ".join((text or "").split())


def _leaves(command: Any = None, path: str = "hardwon") -> Iterator[tuple[str, Any]]:
    command = command or typer.main.get_command(application())
    if not hasattr(command, "commands"):
        yield path, command
    for name, child in sorted(getattr(command, "commands", {}).items()):
        yield from _leaves(child, f"{path} {name}")


def _commands() -> Iterator[str]:
    rows = {path: [_row(it) for it in command.params if not it.hidden] for path, command in _leaves()}
    uses = Counter(row for own in rows.values() for row in own if row[0].startswith("`-"))
    shared: dict[str, tuple[str, ...]] = {}
    for row, count in uses.most_common():
        if count >= SHARED_FROM:
            shared.setdefault(row[0], row)
    yield "## Commands"
    yield "`hardwon --help` lists them by job. These options mean the same wherever a command lists them as shared."
    yield _table(("option", "default", "meaning"), sorted(shared.values()))
    for path, command in _leaves():
        yield f"### {path}"
        yield _one_line(command.help)
        if own := [row for row in rows[path] if row not in shared.values()]:
            yield _table(("argument", "default", "meaning"), own)
        if common := [row[0] for row in rows[path] if row in shared.values()]:
            yield f"Shared: {', '.join(common)}."


def _row(parameter: Any) -> tuple[str, ...]:
    flags = [flag for flag in (*parameter.opts, *parameter.secondary_opts) if flag.startswith("-")]
    name = ", ".join(f"`{it}`" for it in flags or [parameter.metavar or parameter.name.upper()])
    unset = parameter.default in (None, "") or parameter.default is False
    default = "required" if parameter.required else "" if unset else f"`{parameter.default}`"
    choices = ", ".join(f"`{choice}`" for choice in parameter.type_descriptor.choices or ())
    return name, default, _one_line(f"{parameter.help or ''} {choices and f'One of {choices}.'}")


def _variables() -> Iterator[str]:
    rows = {name: (f"`{name}`", "", meaning) for name, meaning in VARIABLES.items()}
    for _, command in _leaves():
        for option in (it for it in command.params if it.envvar):
            rows.setdefault(option.envvar, (f"`{option.envvar}`", f"`{option.opts[0]}`", _one_line(option.help)))
    yield "## Environment variables"
    yield (
        "One that stands for an option is read by the command line, where the option wins. `Hardwon()` also reads\n"
        "`HARDWON_EMBEDDER`. For providers' keys, see [language models](integrations.md#choosing-a-model)."
    )
    yield _table(("variable", "option", "meaning"), [rows[name] for name in sorted(rows)])


def _table(head: tuple[str, ...], rows: list[tuple[str, ...]]) -> str:
    lines = [head, ("---",) * len(head), *rows]
    return "\n".join("| " + " | ".join(cell.replace("|", r"\|") for cell in line) + " |" for line in lines)


if __name__ == "__main__":
    PAGE.write_text(render(), encoding="utf-8")
