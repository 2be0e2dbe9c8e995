"""Look after a database: export, import, move, back up, restore, prune, re-embed and examine it."""

import sys
from collections.abc import Callable, Mapping
from dataclasses import asdict, replace
from functools import partial
from itertools import chain
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Literal

import typer

from hardwon.cli.commands import Commands, Json, Unsuccessful
from hardwon.cli.options import Db, ModelOptions, Store
from hardwon.cli.output import note, say, without_password
from hardwon.cli.replay_display import progress_on_stderr
from hardwon.records.errors import InputError

if TYPE_CHECKING:
    from hardwon.store.engine.database import Database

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


# The copies carry every tenant, so they take no --tenant, --agent or --user that would seem to narrow them.
@app.command()
def move(
    to: Annotated[str, typer.Argument(help="A new or empty database: a SQLite file, or a postgresql:// URL.")],
    db: Db = Store.db,
) -> Json:
    """Copy every tenant into another database, and verify it."""
    from hardwon.admin import copies

    counts = _copy(copies.move, db, to)
    say(f"{Store(db).shown_db} is unchanged. What is written to it from now on does not follow.")
    return counts


@app.command()
def backup(file: Annotated[str, typer.Argument(help="The SQLite file to write.")], db: Db = Store.db) -> Json:
    """Write every tenant to a file, while writers go on."""
    from hardwon.admin import copies

    return _copy(copies.back_up, db, file)


@app.command()
def restore(file: Annotated[str, typer.Argument(help="A file that `backup` wrote.")], db: Db = Store.db) -> Json:
    """Fill a new or empty --db from a backup."""
    from hardwon.admin import copies

    return _copy(copies.move, file, db)


def _copy(how: "Callable[[Database, str, Callable[[int], None]], Mapping[str, int]]", source: str, to: str) -> Json:
    from rich.console import Console

    from hardwon.admin import copies

    opened = copies.untouched(source, upgrade=how is copies.move)
    try:
        with opened as database, Console(stderr=True).status("Copying") as status:
            counts = how(database, to, lambda done: status.update(f"Copying: {done:,} records"))
            unfinished = copies.unfinished_jobs(database) if "jobs" in counts else 0
    except KeyboardInterrupt:
        note("Interrupted. A copy is kept whole or not at all, so it is safe to run this again.")
        raise
    if unfinished:
        note(
            f"Unfinished jobs in the copy: {unfinished:,}. `hardwon jobs list` shows them. Those that are parked, "
            "or in a SQLite file, wait for `hardwon jobs retry ID`."
        )
    say(f"Copied {sum(counts.values()):,} records to {Store(to).shown_db}, and checked their content.")
    return counts


@app.command()
def prune(
    store: Store,
    days: Annotated[float | None, typer.Option(help="Prune the episodes that are older. Without it, none.")] = None,
    yes: Annotated[bool, typer.Option("--yes", help="Delete them. Without it, only count.")] = False,
) -> Json:
    """Delete old episodes and expired memories, in every agent or in --agent."""
    if store.user is not None:
        raise InputError("Pruning covers every user. To remove one user's records, use `hardwon erase`.")
    with store.open(if_missing="refuse") as hardwon:
        pruned = hardwon.prune(days=days, agent=store.agent, dry_run=not yes)
    say(
        f"{'Deleted' if yes else 'Would delete'} {pruned.episodes:,} episodes, {pruned.feedback:,} pieces of feedback "
        f"and {pruned.memories:,} expired memories in {'every agent' if store.agent is None else store.agent}."
    )
    if pruned.kept:
        say(f"{pruned.kept:,} old episodes stay, for a lesson, workflow, approval, hand-over or memory needs them.")
    if not yes:
        say("Nothing was deleted. Add --yes to do it, which cannot be undone.")
    return asdict(pruned) | {"dry_run": not yes}


@app.command()
def reembed(store: Store) -> None:
    """Switch the stored vectors to --embedder. Safe to stop and run again."""
    with store.open(if_missing="refuse") as hardwon, progress_on_stderr() as progress:
        count = hardwon.reembed(progress=partial(progress, "Embedding"))
    say(f"Embedded {count:,} records.")


@app.command()
def doctor(
    store: Store,
    llm: ModelOptions,
    quick: Annotated[bool, typer.Option("--quick", help="Skip the integrity check, which reads everything.")] = False,
    strict: Annotated[bool, typer.Option("--strict", help="Exit with 1 on a warning too.")] = False,
) -> Json:
    """Try the database, models, sandbox and hooks, and change nothing."""
    from hardwon.admin.doctor import examine
    from hardwon.integrations.coding_agents.health import examine_hooks
    from hardwon.integrations.coding_agents.places import project_of

    store, checks = store.or_coding_project(), []
    own = examine(store.db, tenant=store.tenant, embedder=store.embedder, quick=quick, agent=store.agent, **asdict(llm))
    for found in chain(own, examine_hooks(project_of("."))):
        checks.append(check := replace(found, detail=without_password(found.detail)))
        say(f"{check.status:<8} {check.check:<10} {check.detail}")
    if any(check.status == "failed" or (strict and check.status == "warning") for check in checks):
        raise Unsuccessful({"ok": False, "checks": checks})
    return {"ok": True, "checks": checks}
