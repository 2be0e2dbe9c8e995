"""The command line. Commands import what they need when they run, so that `--help` stays quick."""

import sys
from typing import Annotated

import typer

from hardwon.cli import (
    ask,
    chat,
    database,
    demo,
    evaluate,
    handovers,
    improve,
    lessons,
    mcp,
    memories,
    operations,
    replay,
    report,
    serve,
    solve,
    trust,
    worker,
    workflows,
)
from hardwon.cli.output import plain, without_password
from hardwon.records.errors import HardwonError

app = typer.Typer(
    name="hardwon",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
    context_settings={"help_option_names": ["-h", "--help"]},
)
for group in (
    replay,
    ask,
    memories,
    lessons,
    workflows,
    trust,
    chat,
    handovers,
    evaluate,
    improve,
    report,
    demo,
    serve,
    worker,
    mcp,
    solve,
    database,
    operations,
):
    app.add_typer(group.app)


def _show_version(wanted: bool) -> None:
    if wanted:
        from importlib.metadata import version

        print(f"hardwon {version('hardwon')}")
        raise typer.Exit


@app.callback()
def _hardwon(
    version: Annotated[bool, typer.Option("--version", callback=_show_version, help="Show the version.")] = False,
) -> None:
    """Make an LLM agent stop repeating its mistakes, and prove it."""


def main() -> None:
    try:
        app(prog_name="hardwon")
    except HardwonError as error:
        print(f"Error: {plain(without_password(str(error)))}", file=sys.stderr)
        sys.exit(1)
