"""Declare commands, with the options that they share."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import is_dataclass
from functools import wraps
from inspect import Parameter, signature
from typing import Annotated, Any, TypeAlias

import typer
from typer.core import TyperGroup

from hardwon.cli.output import note_error, print_json, silenced
from hardwon.records.errors import HardwonError

INTERRUPTED = 130
JsonFlag = Annotated[bool, typer.Option("--json", help="Print one JSON value, and nothing else, on stdout.")]
Json: TypeAlias = object
"""What a command returns for `--json` to print."""


class Unsuccessful(typer.Exit):
    """Exit with 1, though there is a result for `--json` to print."""

    def __init__(self, result: Json) -> None:
        super().__init__(1)
        self.result = result


@contextmanager
def keeping(result: Json) -> Iterator[None]:
    """Around what is done with a result that may have been paid for. After an error `--json` still prints it."""
    try:
        yield
    except HardwonError as error:
        note_error(error)
        raise Unsuccessful(result) from error


class Commands(typer.Typer):
    """Typer's commands, with two additions.

    A parameter whose type is a dataclass, such as `Store`, becomes an option for each of its fields.
    A command that returns `Json` gets `--json`, which prints that in place of what the command says on stdout.
    """

    def command(self, *args: Any, **options: Any) -> Callable[[Any], Any]:
        register = super().command(*args, **options)
        return lambda command: register(_with_shared_options(command))

    def noun(self, name: str, help: str) -> "Commands":
        """A group of commands whose bare name runs its `list`."""
        group = Commands(cls=_ListsByDefault, help=help)
        self.add_typer(group, name=name)
        return group


class _ListsByDefault(TyperGroup):
    def parse_args(self, ctx: Any, args: list[str]) -> list[str]:
        bare = not args or (args[0].startswith("-") and args[0] not in ctx.help_option_names)
        return super().parse_args(ctx, ["list", *args] if bare else args)


def _with_shared_options(command: Callable[..., Json]) -> Callable[..., None]:
    declared = signature(command)
    shared: dict[str, Any] = {
        name: it.annotation for name, it in declared.parameters.items() if is_dataclass(it.annotation)
    }
    fields = {name: signature(kind).parameters for name, kind in shared.items()}
    parameters = [it for it in declared.parameters.values() if it.name not in shared]
    if returns_json := declared.return_annotation is Json:
        parameters.append(Parameter("as_json", Parameter.KEYWORD_ONLY, default=False, annotation=JsonFlag))
    parameters += [it for name in reversed(shared) for it in fields[name].values()]

    @wraps(command)
    def run(**given: Any) -> None:
        for name, kind in shared.items():
            given[name] = kind(**{field: given.pop(field) for field in fields[name]})
        if not (returns_json and given.pop("as_json")):
            command(**given)
            return
        try:
            with silenced():
                result = command(**given)
        except Unsuccessful as failure:
            print_json(failure.result)
            raise
        print_json(result)

    by_name = [it.replace(kind=Parameter.KEYWORD_ONLY) for it in parameters]
    run.__signature__ = declared.replace(parameters=by_name)  # type: ignore[attr-defined]
    run.__annotations__ = {it.name: it.annotation for it in parameters}
    return run
