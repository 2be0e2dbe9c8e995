"""The command line. Commands import what they need when they run, so that `--help` stays quick."""

import sys
from importlib import import_module
from typing import Annotated, Any

import typer
from typer.core import TyperGroup

from hardwon.cli.output import note_error, without_password
from hardwon.records.errors import HardwonError

_GROUPS = {
    "First steps": "demo replay ask chat doctor",
    "Coding agents": "connect disconnect rules dashboard hook",
    "Teach and remember": "feedback outcome observe teach lessons memories workflows",
    "Inspect and take back": "episodes why changes undo erase",
    "Measure and improve": "report reports cases eval compare reflect improve trials",
    "The ready agents": "approvals handovers ledger solve improve-code",
    "Serve": "serve keys mcp worker jobs",
    "Look after the data": "export import backup restore move prune reembed",
}
_MODULES = {
    "coding": "connect disconnect hook rules",
    "replay": "replay",
    "ask": "ask outcome feedback observe",
    "memories": "memories",
    "lessons": "teach lessons",
    "workflows": "workflows",
    "trust": "episodes why changes undo erase",
    "chat": "chat",
    "approvals": "approvals",
    "handovers": "ledger handovers",
    "evaluate": "cases eval compare",
    "improve": "improve trials",
    "report": "report reports reflect",
    "serve": "serve mcp dashboard demo keys",
    "worker": "worker jobs",
    "solve": "solve improve-code",
    "operations": "export import move backup restore prune reembed doctor",
}


class _GroupedHelp(TyperGroup):
    def format_commands(self, ctx: Any, formatter: Any) -> None:
        width = max(map(len, self.commands))
        for title, names in _GROUPS.items():
            with formatter.section(title):
                formatter.write_dl(
                    [(it.ljust(width), self.commands[it].get_short_help_str(200)) for it in names.split()]
                )

    def invoke(self, ctx: Any) -> Any:
        """A usage error repeats what was typed, which may be a URL with its password."""
        try:
            return super().invoke(ctx)
        except typer.TyperException as error:
            error.message = without_password(error.message)
            raise


def application(command: str | None = None) -> typer.Typer:
    """With all commands, or with only the module that has this one."""
    app = typer.Typer(
        name="hardwon",
        cls=_GroupedHelp,
        no_args_is_help=True,
        add_completion=False,
        pretty_exceptions_enable=False,
        rich_markup_mode=None,
        context_settings={"help_option_names": ["-h", "--help"]},
    )
    app.callback()(_hardwon)
    for module in [name for name, commands in _MODULES.items() if command in commands.split()] or _MODULES:
        app.add_typer(import_module(f"hardwon.cli.{module}").app)
    return app


def _show_version(wanted: bool) -> None:
    if wanted:
        from importlib.metadata import version

        print(f"hardwon {version('hardwon')}")
        raise typer.Exit


def _hardwon(
    version: Annotated[bool, typer.Option("--version", callback=_show_version, help="Show the version.")] = False,
) -> None:
    """Make an LLM agent stop repeating its mistakes, and prove it."""


def main() -> None:
    try:
        application(*sys.argv[1:2])(prog_name="hardwon")
    except HardwonError as error:
        note_error(error)
        sys.exit(1)
