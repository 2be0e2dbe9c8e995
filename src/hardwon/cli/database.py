"""Commands on a whole database: export, import and re-embed."""

import sys
from pathlib import Path
from typing import Annotated, Literal

import typer

from hardwon.cli.commands import Commands, Json
from hardwon.cli.options import Store
from hardwon.cli.output import note, say
from hardwon.records.errors import InputError

app = Commands()


@app.command()
def export(
    store: Store,
    file: Annotated[Path | None, typer.Argument(help="Where to write. Without it, stdout.")] = None,
    format: Annotated[
        Literal["jsonl", "skill", "agents"],
        typer.Option(help="All records; or the lessons, as a skill's folder or a part of an AGENTS.md."),
    ] = "jsonl",
) -> None:
    """Write everything, or one agent's or user's records."""
    from hardwon.integrations.skills import write_agents_md, write_skill

    if format == "jsonl":
        with store.open(if_missing="refuse") as hardwon:
            to = sys.stdout if file is None or str(file) == "-" else file
            note(f"Exported {hardwon.export(to, agent=store.agent, user=store.user):,} records.")
        return
    if file is None:
        raise InputError("Name the skill's folder, or the AGENTS.md file, to write.")
    if store.or_coding_project() != store:
        raise InputError("These rules are your own. Choose those for the team with `hardwon rules write ID...`.")
    with store.open_agent(if_missing="refuse") as agent:
        say(f"Wrote {(write_skill if format == 'skill' else write_agents_md)(agent, file, user=store.user)}")


@app.command("import")
def import_(store: Store, file: Annotated[Path, typer.Argument(help="An export.")]) -> Json:
    """Read an export, ours or mem0's, wholly or not at all."""
    if not file.is_file():
        raise InputError(f"{file} cannot be read: there is no such file.")
    with store.open() as hardwon:
        counts = hardwon.import_(file, agent=store.agent, user=store.user)
    say(f"Imported {', '.join(f'{count:,} {kind}' for kind, count in counts.items() if count) or 'nothing new'}.")
    return counts


@app.command()
def reembed(store: Store) -> None:
    """Switch the stored vectors to --embedder. Safe to stop and run again."""
    from rich.console import Console
    from rich.progress import Progress

    console = Console(stderr=True)
    with store.open(if_missing="refuse") as hardwon, Progress(console=console, disable=not console.is_terminal) as bar:
        task = bar.add_task("Embedding")
        count = hardwon.reembed(progress=lambda done, total: bar.update(task, completed=done, total=total))
    say(f"Embedded {count:,} records.")
