"""List the public interface, one promise a line. Run this module to add to surface.txt what the guides now show."""

import dataclasses
import inspect
import re
import typing
from importlib import import_module
from pathlib import Path

import typer

from hardwon import Hardwon
from hardwon.cli import application
from hardwon.server.app import create_app
from tests.compatibility.protocols import protocol_lines

PROMISED = Path(__file__).with_name("surface.txt")
ROOT = Path(__file__).parents[2]
MODULES = [
    "hardwon",
    "hardwon.apps.catalogue",
    "hardwon.apps.desk",
    "hardwon.apps.solver",
    "hardwon.improve.proposals",
    "hardwon.improve.reflection",
    "hardwon.improve.report",
    "hardwon.integrations.anthropic",
    "hardwon.integrations.langgraph",
    "hardwon.integrations.openai",
    "hardwon.integrations.openai_agents",
    "hardwon.integrations.pydantic_ai",
    "hardwon.integrations.skills",
    "hardwon.llm",
    "hardwon.records.cases",
    "hardwon.runtime",
    "hardwon.sandbox",
    "hardwon.testing",
]


def current():
    with Hardwon(":memory:", embedder=None) as hardwon:
        agent = hardwon.agent()
        members = {name: type(getattr(agent, name)) for name in dir(agent) if name[0] != "_"}
        handles = {name: it for name, it in members.items() if is_ours(it)}
        server = create_app(hardwon)
        routes = set(protocol_lines(server))
    seen, lines = set(), set()
    for module in map(import_module, MODULES):
        for name in exported(module):
            lines |= {f"{module.__name__}.{name}", *member_lines(name, getattr(module, name), seen)}
    for name, handle in handles.items():
        lines |= {f"Agent.{name}", *member_lines(handle.__name__, handle, seen)}
    return lines | set(command_lines(typer.main.get_command(application()), "hardwon")) | routes | set(variable_lines())


def exported(module):
    own = [name for name, it in vars(module).items() if name[0] != "_" and inspect.getmodule(it) is module]
    return getattr(module, "__all__", [it for it in own if not isinstance(getattr(module, it), typing.TypeVar)])


def is_ours(thing):
    return getattr(thing, "__module__", "").startswith("hardwon")


def member_lines(name, thing, seen):
    """A function's arguments, or a class's members and those of every class that they lead to."""
    if inspect.isfunction(thing):
        yield from argument_lines(name, thing)
        yield from reached(inspect.signature(thing).return_annotation, seen)
    if not inspect.isclass(thing) or thing in seen:
        return
    seen.add(thing)
    name = thing.__name__
    if dataclasses.is_dataclass(thing):
        for field in (field for field in dataclasses.fields(thing) if field.name[0] != "_"):
            yield f"{name}.{field.name}"
            yield from reached(field.type, seen)
    if is_ours(thing.__init__) and any(name in exported(import_module(module)) for module in MODULES):
        yield from (
            it for it in argument_lines(name, thing.__init__) if " at " in it or not dataclasses.is_dataclass(thing)
        )
    for base in filter(is_ours, thing.__mro__):
        for member, value in vars(base).items():
            if member[0] != "_" and (inspect.isfunction(value) or isinstance(value, property)):
                yield f"{name}.{member}"
                yield from member_lines(f"{name}.{member}", value, seen)
                yield from reached(getattr(value, "fget", None) and value.fget.__annotations__.get("return"), seen)


def reached(annotation, seen):
    for argument in typing.get_args(annotation):
        yield from reached(argument, seen)
    if inspect.isclass(annotation) and is_ours(annotation):
        yield from member_lines(annotation.__name__, annotation, seen)


def argument_lines(name, function):
    # An awaitable twin takes its blocking twin's arguments, which another test holds it to.
    if name.startswith("Async"):
        return
    parameters = [it for it in inspect.signature(function).parameters.values() if it.name != "self"]
    for position, parameter in enumerate(parameters):
        place = f" at {position}" if parameter.kind is parameter.POSITIONAL_OR_KEYWORD else ""
        yield f"{name}({parameter.name}{'' if parameter.default is parameter.empty else '='}){place}"


def command_lines(command, path):
    yield path
    for parameter in command.params:
        yield from (f"{path} {flag}" for flag in (*parameter.opts, *parameter.secondary_opts) if flag[0] == "-")
    for name, child in getattr(command, "commands", {}).items():
        yield from command_lines(child, f"{path} {name}")


def variable_lines():
    """A name that stands alone in quotes is read from the environment. A mention in a message does not count."""
    for source in Path(inspect.getfile(import_module("hardwon"))).parent.rglob("*.py"):
        yield from (f"${name}" for name in re.findall(r'"(HARDWON_\w+)"', source.read_text(encoding="utf-8")))


def shown(lines, pages):
    """The lines whose names all stand in the code of one page."""
    code = (" ".join(re.findall(r"```.*?```|`[^`]+`", page, re.DOTALL)) for page in pages)
    vocabularies = [{*re.findall(r"\w+", it), *re.findall(r"[\w-]+", it)} for it in code]
    return {line for line in lines for names in [names_in(line)] if any(names <= it for it in vocabularies)}


def names_in(line):
    """Those that a user types, which leaves out the class that holds a member, types and a route's placeholders."""
    if re.fullmatch(r"(?:\w+ )?[A-Z]+ /\S*|hardwon(?: [a-z][a-z-]*)*|\$\w+", line):
        # Routes, commands and variables are all shown, by the OpenAPI file, a vendor's SDK or --help.
        return set()
    untyped = r"^(?:Dakera|Papr) .*[.?]|^(?:Proxy header|Proxy|MCP|GraphQL) |/api/v1|\{\w+\}|: [\w!\[\]]+| at \d+$|->"
    typed = re.sub(r"^[A-Z]\w*\.|^hardwon[\w.]*[. ]|^[A-Z]+ ", "", re.sub(untyped, "", line))
    return set(re.findall(r"[\w-]+", typed))


def guides():
    """A generated reference lists everything, so it promises nothing by itself."""
    pages = [ROOT / "README.md", *ROOT.glob("docs/**/*.md")]
    left_out = re.compile("reference|architecture|benchmarks")
    return [it.read_text(encoding="utf-8") for it in pages if not left_out.search(str(it.relative_to(ROOT)))]


def promised():
    return set(PROMISED.read_text().splitlines())


if __name__ == "__main__":
    PROMISED.write_text("".join(f"{line}\n" for line in sorted(promised() | shown(current(), guides()))))
