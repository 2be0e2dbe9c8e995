"""`hardwon workflows`."""

from pathlib import Path
from typing import Annotated

import typer

from hardwon.cli.commands import Commands, Json
from hardwon.cli.options import Reason, Store
from hardwon.cli.output import print_table, say, short
from hardwon.records.errors import InputError

app = Commands()
group = app.noun("workflows", "List, show, save, approve and roll back workflows.")

Name = Annotated[str, typer.Argument(help="The workflow's name.")]
Version = Annotated[int, typer.Argument(help="The version's number.")]
VersionOrLive = Annotated[int | None, typer.Option(help="Without it, the live one.")]


@group.command("list")
def list_(
    store: Store,
    pending: Annotated[bool, typer.Option("--pending", help="List the versions that wait for you instead.")] = False,
) -> Json:
    """List the live version of each workflow."""
    with store.open_agent(if_missing="empty") as agent:
        workflows = agent.workflows.pending() if pending else agent.workflows.list()
    rows = ([it.name, it.version, short(it.text)] for it in workflows)
    print_table(["name", "version", "text"], rows, empty="None waits." if pending else "No workflows.")
    return workflows


@group.command()
def show(store: Store, name: Name, version: VersionOrLive = None) -> Json:
    """Print a version's text."""
    with store.open_agent(if_missing="refuse") as agent:
        workflow = agent.workflows.get(name, version=version)
    say(workflow.text)
    return workflow


@group.command()
def save(
    store: Store,
    name: Name,
    text: Annotated[str | None, typer.Argument(help="The steps.")] = None,
    file: Annotated[Path | None, typer.Option(help="Read the steps from this file.")] = None,
    reason: Reason = "",
    parent: Annotated[int | None, typer.Option(help="Save only if this version is still the live one.")] = None,
    candidate: Annotated[bool, typer.Option("--candidate", help="Leave it for `hardwon improve` to try.")] = False,
) -> None:
    """Make a new version live, or a candidate."""
    from hardwon.files.text import read_text

    if (text is None) == (file is None):
        raise InputError("Give the steps as an argument or with --file, but not both.")
    if candidate and parent is not None:
        raise InputError("A candidate's parent is the live version. Leave out --parent.")
    steps = read_text(file) if file else text or ""
    with store.open_agent() as agent:
        if candidate:
            say(f"Version {agent.workflows.propose(name, steps, reason=reason).version} of {name} is a candidate.")
        else:
            say(f"Version {agent.workflows.save(name, steps, reason=reason, parent=parent).version} of {name} is live.")


@group.command()
def versions(store: Store, name: Name) -> Json:
    """List a workflow's versions, with success and satisfaction in their live episodes."""
    with store.open_agent(if_missing="refuse") as agent:
        pairs = list(zip(agent.workflows.versions(name), agent.workflows.results(name), strict=False))
    rows = (
        [
            workflow.version,
            workflow.status + (" (review)" if workflow.review else ""),
            workflow.parent,
            it.episodes,
            f"{it.success:.0%} of {it.judged} ({it.interval[0]:.0%} to {it.interval[1]:.0%})" if it.judged else None,
            f"{it.satisfaction:.1f} from {it.rated}" if it.rated else None,
            short(workflow.reason),
        ]
        for workflow, it in pairs
    )
    print_table(["version", "status", "parent", "episodes", "success", "satisfaction", "reason"], rows)
    return [{"workflow": workflow, "results": results} for workflow, results in pairs]


@group.command()
def diff(
    store: Store,
    name: Name,
    version: VersionOrLive = None,
    against: Annotated[int | None, typer.Option(help="Without it, the version's parent.")] = None,
) -> None:
    """Show what a version changed."""
    with store.open_agent(if_missing="refuse") as agent:
        say(agent.workflows.diff(name, version=version, against=against) or "No difference.")


@group.command()
def approve(store: Store, name: Name, version: Version, reason: Reason = "") -> None:
    """Make a waiting version live, or keep one that is under review."""
    with store.open_agent(if_missing="refuse") as agent:
        change = agent.workflows.approve(name, version=version, reason=reason)
    say(f"Version {version} of {name} is live. {store.way_back(change.id)}")


@group.command()
def reject(store: Store, name: Name, version: Version, reason: Reason = "") -> None:
    """Turn down a waiting version."""
    with store.open_agent(if_missing="refuse") as agent:
        change = agent.workflows.reject(name, version=version, reason=reason)
    say(f"Rejected. {store.way_back(change.id)}")


@group.command()
def rollback(
    store: Store,
    name: Name,
    to: Annotated[int | None, typer.Option(help="Without it, the live version's parent.")] = None,
    reason: Reason = "",
) -> None:
    """Put an earlier version back."""
    with store.open_agent(if_missing="refuse") as agent:
        change = agent.workflows.rollback(name, to=to, reason=reason)
    say(f"Version {change.evidence['version']} of {name} is live. {store.way_back(change.id)}")
