"""`hardwon workflows`."""

from pathlib import Path
from typing import Annotated

import typer

from hardwon.cli.options import Json, Reason, Store, noun, with_store
from hardwon.cli.output import print_json, print_table, say, short
from hardwon.records.errors import InputError

app = typer.Typer()
group = noun(app, "workflows", "List, show and save workflows.")

Name = Annotated[str, typer.Argument(help="The workflow's name.")]


@group.command("list")
@with_store
def list_(store: Store, as_json: Json = False) -> None:
    """List the live version of each workflow."""
    with store.open_agent(if_missing="empty") as agent:
        workflows = agent.workflows.list()
    if as_json:
        print_json(workflows)
    else:
        rows = ([it.name, it.version, short(it.text)] for it in workflows)
        print_table(["name", "version", "text"], rows, empty="No workflows.")


@group.command()
@with_store
def show(
    store: Store,
    name: Name,
    version: Annotated[int | None, typer.Option(help="Without it, the live one.")] = None,
    as_json: Json = False,
) -> None:
    """Print a version's text."""
    with store.open_agent(if_missing="refuse") as agent:
        workflow = agent.workflows.get(name, version=version)
    if as_json:
        print_json(workflow)
    else:
        say(workflow.text)


@group.command()
@with_store
def save(
    store: Store,
    name: Name,
    text: Annotated[str | None, typer.Argument(help="The steps.")] = None,
    file: Annotated[Path | None, typer.Option(help="Read the steps from this file.")] = None,
    reason: Reason = "",
) -> None:
    """Make a new version live."""
    from hardwon.files.text import read_text

    if (text is None) == (file is None):
        raise InputError("Give the steps as an argument or with --file, but not both.")
    steps = read_text(file) if file else text or ""
    with store.open_agent() as agent:
        say(f"Version {agent.workflows.save(name, steps, reason=reason).version} of {name} is live.")
