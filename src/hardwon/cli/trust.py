"""Explain, undo and erase."""

from itertools import islice
from typing import Annotated

import typer

from hardwon.cli.ask import EpisodeId
from hardwon.cli.commands import Commands, Json
from hardwon.cli.lessons import fact_source, print_changes, provenance
from hardwon.cli.options import AllUsers, Reason, Store
from hardwon.cli.output import note, print_sections, print_table, say, short
from hardwon.records.errors import InputError

app = Commands()
_LISTED = ("id", "at", "user", "session", "ref", "task", "reply", "ending", "success")


@app.command()
def episodes(
    store: Store,
    ref: Annotated[str | None, typer.Option(help="Only those with this reference.")] = None,
    limit: Annotated[int, typer.Option(min=0, help="How many at most.")] = 20,
    all_users: AllUsers = False,
) -> Json:
    """List the latest episodes."""
    with store.open_agent(if_missing="empty") as agent:
        found = list(
            islice(agent.episodes.list(user=store.user, ref=ref, newest_first=True, all_users=all_users), limit)
        )
    results = {True: "success", False: "failure", None: None}
    rows = ([it.id, it.at, it.user, results[it.success], short(it.task, 70)] for it in found)
    empty = "No episodes. A user's own show with --user or --all-users."
    print_table(["episode", "at (UTC)", "user", "result", "task"], rows, empty=empty)
    return [{name: getattr(episode, name) for name in _LISTED} for episode in found]


@app.command()
def why(store: Store, episode: EpisodeId, all_users: AllUsers = False) -> Json:
    """Show what shaped a reply, and who taught it when."""
    with store.open_agent(if_missing="refuse") as agent:
        found = agent.episodes.get(episode, user=store.user, all_users=all_users).why()
    workflow, suggestion = found.workflow, found.suggestion
    sections = {
        "Lessons served": [f"{it.id}  {it.text}\n    {provenance(it)}; now {it.status}" for it in found.served],
        "Withheld, to measure their effect": [f"{it.id}  {it.text}" for it in found.withheld],
        "Workflow": [f"{workflow.name}, version {workflow.version}"] if workflow else [],
        "Facts": [f"{it.id}  {it.text}\n    {fact_source(it)}" for it in found.memories if it.is_fact],
        "Memories": [f"{it.id}  {short(it.text)}" for it in found.memories if not it.is_fact],
        "Similar past tasks": [f"{it.id}  {short(it.task)}" for it in found.examples],
        "Suggestion": [f"{short(suggestion.answer)} (confidence {suggestion.confidence:.0%})"] if suggestion else [],
        "Left out": [f"{it.id or it.part}  {it.reason}" for it in found.left_out],
    }
    say(f"Task:  {short(found.task, 300)}\nReply: {short(found.reply or '(none)', 300)}")
    print_sections(sections)
    if not any(sections.values()):
        say("\nThe briefing was empty.")
    return found


@app.command()
def changes(store: Store, all_users: AllUsers = False) -> Json:
    """List the changes to lessons and workflows."""
    with store.open_agent(if_missing="empty") as agent:
        found = agent.changes(user=store.user, all_users=all_users)
    print_changes(found)
    return found


@app.command()
def undo(
    store: Store,
    change: Annotated[str, typer.Argument(help="A change's id, as `changes` lists it.")],
    reason: Reason = "",
) -> Json:
    """Take a change back."""
    with store.open_agent(if_missing="refuse") as agent:
        undoing = agent.undo(change, user=store.user, reason=reason)
    say(f"Undone. To redo it: {store.hint(f'undo {undoing.id}')}")
    return undoing


@app.command()
def erase(store: Store) -> Json:
    """Erase --user for good: from --agent, or else from every agent."""
    if store.user is None:
        raise InputError("Name the user to erase with --user.")
    with store.open(if_missing="refuse") as hardwon:
        counts = hardwon.erase(user=store.user, agent=store.agent)
        if store.agent is not None and (others := [name for name in hardwon.agents() if name != store.agent]):
            note(f"These agents were left as they are: {short(', '.join(others))}.")
    where = "every agent" if store.agent is None else f"the agent {store.agent!r}"
    if erased := [f"{count:,} {kind.replace('_', ' ')}" for kind, count in counts.items() if count]:
        say(f"Erased {store.user} from {where}: {', '.join(erased)}.")
        if store.db.lower().startswith("postgres") and "://" in store.db:
            say("A PostgreSQL server keeps the bytes of deleted rows until its administrator clears them.")
    else:
        within = "" if store.agent is None else f" in {where}"
        say(f"Nothing is held about {store.user!r}{within}. Names are exact, and letter case counts.")
    return counts
