"""`hardwon improve` and `hardwon trials`."""

from dataclasses import replace
from functools import partial
from shlex import quote
from typing import Annotated, Literal

import typer

from hardwon.cli.apps import AppName, AppOptions
from hardwon.cli.commands import INTERRUPTED, Commands, Json, Unsuccessful
from hardwon.cli.evaluate import CasesFile, Concurrency, Tries, cases_for, points, spending
from hardwon.cli.options import AllUsers, Store
from hardwon.cli.output import note, print_table, say, short
from hardwon.records.trials import Cycle, Verdict

app = Commands()
group = app.noun("trials", "List and show trials and cycles of improvement.")
Approval = Annotated[bool, typer.Option("--approval", help="Leave what passes for a person to approve.")]
MaxRuns = Annotated[int | None, typer.Option(min=0, help="Stop after this many runs of the agent.")]
MaxCost = Annotated[float | None, typer.Option(min=0, help="Stop at this cost, in US dollars.")]


@app.command()
def improve(
    store: Store,
    name: AppName,
    options: AppOptions,
    cases: CasesFile = None,
    cycles: Annotated[int, typer.Option(min=1, help="How many changes to try, at most.")] = 1,
    proposer: Annotated[
        Literal["reflection", "gepa"] | None, typer.Option(help="Without it, the app's own or else reflection.")
    ] = None,
    tries: Tries = 3,
    concurrency: Concurrency = 1,
    approval: Approval = False,
    max_runs: MaxRuns = None,
    max_cost: MaxCost = None,
    workers: Annotated[bool, typer.Option("--workers", help="Split the runs among `hardwon worker APP`.")] = False,
) -> Json:
    """Propose changes, and promote those that win on cases that the proposer never saw."""
    loaded = options.load(name)
    chosen = cases_for(loaded, name, cases)
    try:
        with store.open_agent(options.llm, default=loaded.agent_name) as agent:
            loaded.seed(agent)
            result = agent.improve(
                cases=loaded.served(agent, chosen, store.user),
                solve=loaded.solve,
                max_tokens=loaded.briefing_tokens,
                cycles=cycles,
                proposer=proposer or loaded.proposer or "reflection",
                tries=tries,
                concurrency=concurrency,
                approval=approval,
                max_runs=max_runs,
                max_cost=max_cost,
                on_cycle=partial(_show_cycle, replace(store, agent=agent.name, user=None)),
                workers=name if workers else None,
            )
    except KeyboardInterrupt:
        note("Stopped. Run the same command to resume: finished runs are not paid for twice.")
        raise typer.Exit(INTERRUPTED) from None
    if not result.cycles or result.cycles[-1].reason != result.reason:
        say(result.reason)
    spent = spending(result.runs, result.cost, result.tokens)
    say(f"{result.proposing:,} proposing and {result.deciding:,} deciding cases; {spent}.")
    if result.ending == "crashed":
        raise Unsuccessful(result)
    return result


@group.command("list")
def list_(store: Store, all_users: AllUsers = False) -> Json:
    """List trials, oldest first."""
    with store.open_agent(if_missing="empty") as agent:
        verdicts = agent.trials.list(user=store.user, all_users=all_users)
    rows = ([it.id, it.at, it.decision, f"{100 * it.gain:+.1f}", f"{it.p_value:.2g}", _subject(it)] for it in verdicts)
    print_table(["trial", "at (UTC)", "decision", "gain", "p", "candidate"], rows, empty="No trials.")
    return verdicts


@group.command()
def show(store: Store, id: Annotated[str, typer.Argument(help="The trial's id.")], all_users: AllUsers = False) -> Json:
    """Show a trial, case by case."""
    with store.open_agent(if_missing="refuse") as agent:
        verdict = agent.trials.get(id, user=store.user, all_users=all_users)
    say(f"{_subject(verdict)}: {verdict.decision.replace('_', ' ')}. {verdict.reason}")
    _show_figures(store, verdict)
    rows = ([f"{it.before:.2f}", f"{it.after:.2f}", "broken" if it.broken else "", it.label] for it in verdict.cases)
    print_table(["without", "with", "", "case"], rows, empty="No cases. A user's own show with --user or --all-users.")
    return verdict


@group.command("cycles")
def cycles_(store: Store) -> Json:
    """Show every cycle of improvement, with the candidates that lost."""
    with store.open_agent(if_missing="empty") as agent:
        cycles = agent.trials.cycles()
    for cycle in cycles:
        _show_cycle(store, cycle)
    if not cycles:
        say("No cycles. Run one with: hardwon improve APP")
    return cycles


def _show_cycle(store: Store, cycle: Cycle) -> None:
    verdict = cycle.verdict
    say(f"Cycle {cycle.number}: {cycle.ending.replace('_', ' ')}. {cycle.reason}")
    for it in cycle.candidates:
        role = "finalist" if verdict and verdict.candidate == it.id else "candidate"
        gain = "" if it.gain is None else f", {100 * it.gain:+.1f} on the proposing cases"
        say(f"  {role} {f'{it.workflow} version {it.version}' if it.workflow else it.id}{gain}: {short(it.text)}")
    if verdict:
        _show_figures(store, verdict)


def _show_figures(store: Store, verdict: Verdict) -> None:
    if verdict.before is not None and verdict.after is not None:
        say(f"  {verdict.before:.1%} to {verdict.after:.1%}: {points(verdict.gain, verdict.interval)}")
        spent = spending(verdict.runs, verdict.cost, verdict.tokens)
        say(f"  Trial {verdict.id}, use {verdict.use} of its cases: {spent}")
    if verdict.decision == "awaiting_approval":
        noun, which = ("workflows", f" {verdict.version}") if verdict.version else ("lessons", "")
        say(f"  To approve it: {store.hint(f'{noun} approve {quote(verdict.subject)}{which}')}")
    elif verdict.promoted:
        say(f"  {store.way_back(str(verdict.change))}")
        if verdict.version is None:
            confirm = store.hint(f"lessons confirm {verdict.subject}")
            say(f"  It is served on half of the tasks. To end its probation: {confirm}")


def _subject(verdict: Verdict) -> str:
    return verdict.subject if verdict.version is None else f"{verdict.subject} version {verdict.version}"
