"""`hardwon worker` and `hardwon jobs`."""

import re
from dataclasses import asdict, replace
from datetime import timedelta
from typing import TYPE_CHECKING, Annotated, Literal

import typer

from hardwon.cli.apps import AppOptions
from hardwon.cli.commands import Commands, Json, Unsuccessful
from hardwon.cli.evaluate import CasesFile, Tries, cases_for
from hardwon.cli.improve import Approval, MaxCost, MaxRuns
from hardwon.cli.options import ModelOptions, Store
from hardwon.cli.output import note, print_table, say, short
from hardwon.records.errors import InputError
from hardwon.records.jobs import Job, JobStatus

if TYPE_CHECKING:
    from hardwon import Hardwon
    from hardwon.api.jobs import Jobs

app = Commands()
group = app.noun("jobs", "List, add, retry and cancel background jobs.")
_UNITS = {"s": "seconds", "m": "minutes", "h": "hours", "d": "days"}
Wait = Annotated[float, typer.Option(min=0, help="Give the job up to this many seconds to end.")]


@app.command()
def worker(
    store: Store,
    options: AppOptions,
    apps: Annotated[
        list[str] | None, typer.Argument(metavar="[APP]...", help="The apps whose runs it takes. It loads no others.")
    ] = None,
    concurrency: Annotated[int, typer.Option(min=1, max=256, help="How many jobs and runs go at once.")] = 4,
    dead_after: Annotated[
        float, typer.Option(min=2, max=86_400, help="Take over a worker's jobs after this many seconds of silence.")
    ] = 15,
    retry_after: Annotated[
        float, typer.Option(min=0, max=86_400, help="Seconds until a failed job's next attempt; then four times more.")
    ] = 10,
    reflect_every: Annotated[str | None, typer.Option(metavar="SPAN", help="Such as 30m, 6h or 1d.")] = None,
    improve_every: Annotated[str | None, typer.Option(metavar="SPAN", help="One cycle for each app.")] = None,
    cases: CasesFile = None,
    tries: Tries = 3,
    approval: Approval = False,
    max_runs: MaxRuns = None,
    max_cost: MaxCost = None,
    keep_days: Annotated[
        float | None, typer.Option(min=0, max=36_500, help="Every hour, delete the episodes that are older.")
    ] = None,
) -> None:
    """Do the background work of every tenant, and the schedule of --tenant, until stopped."""
    from hardwon.apps.working import Improving, Schedule, worker_for
    from hardwon.records import inputs

    if store.user is not None:
        raise InputError("A worker serves every user, so it takes no --user.")
    if improve_every and not apps:
        raise InputError("Name the app to improve, as in: hardwon worker desk --improve-every 1d")
    if improve_every is None and (cases or approval or max_runs is not None or max_cost is not None):
        raise InputError("--cases, --approval, --max-runs and --max-cost hold only for the cycles of --improve-every.")
    loaded = {name: options.load(name) for name in apps or ()}
    improving = None
    if improve_every is not None:
        improving = Improving(
            every=_span(improve_every, "--improve-every"),
            cases={name: cases_for(it, name, cases) for name, it in loaded.items()},
            tries=tries,
            approval=approval,
            max_runs=max_runs,
            max_cost=max_cost,
        )
    reflecting = None if reflect_every is None else _span(reflect_every, "--reflect-every")
    if store.names_a_file and not (improving or reflecting or keep_days is not None):
        say("Nothing to do: on SQLite, jobs run in the process that asks for them.")
        say("Give a postgresql:// URL with --db, or a schedule: --reflect-every, --improve-every or --keep-days.")
        return
    schedule = Schedule(agent=store.agent, improving=improving, reflect_every=reflecting, keep_days=keep_days)
    with store.open(options.llm, if_missing="refuse") as hardwon:
        made = replace(
            worker_for(hardwon, loaded, schedule),
            concurrency=concurrency,
            dead_after=inputs.number(dead_after, "--dead-after"),
            retry_after=inputs.number(retry_after, "--retry-after"),
        )
        _log_to_stderr()
        if hardwon._database.is_postgresql and options.llm.model is None:
            note("With no --model, this worker leaves feedback to others.")
        made.run_until_signalled()


@group.command("list")
def list_(store: Store, status: Annotated[JobStatus | None, typer.Option(help="Only these.")] = None) -> Json:
    """List the jobs of every agent and user, or of --agent and --user."""
    with store.open(if_missing="empty") as hardwon:
        found = [(it.name, job) for it in store.agents(hardwon) for job in it.jobs.list(status=status, **store.view)]
    rows = (
        [it.id, it.at, name, it.kind, it.status, it.attempts, it.error and short(it.error, 200)] for name, it in found
    )
    print_table(["job", "at (UTC)", "agent", "kind", "status", "attempts", "error"], rows, empty="No jobs.")
    return [{"agent": name, **asdict(job)} for name, job in found]


@group.command()
def add(
    store: Store,
    llm: ModelOptions,
    kind: Annotated[Literal["reflection", "reembedding"], typer.Argument(help="Re-embedding is to --embedder.")],
    wait: Wait = 0,
) -> Json:
    """Queue a job for the agent. On SQLite it runs here, with --model."""
    with store.open_agent(llm, if_missing="refuse") as agent:
        job = agent.jobs.reflect() if kind == "reflection" else agent.jobs.reembed()
        return _report(agent.jobs.get(job.id, wait=wait))


@group.command()
def retry(
    store: Store, llm: ModelOptions, id: Annotated[str, typer.Argument(help="A parked job's id.")], wait: Wait = 0
) -> Json:
    """Give a parked job its attempts again. On SQLite it runs here, with --model."""
    with store.open(llm, if_missing="refuse") as hardwon:
        jobs = _holder(hardwon, store, id)
        return _report(jobs.get(jobs.retry(id, **store.view).id, wait=wait, **store.view))


@group.command()
def cancel(store: Store, id: Annotated[str, typer.Argument(help="A waiting or parked job's id.")]) -> None:
    """Delete a job without running it."""
    with store.open(if_missing="refuse") as hardwon:
        _holder(hardwon, store, id).cancel(id, **store.view)
    say(f"Cancelled {id}.")


def _holder(hardwon: "Hardwon", store: Store, id: str) -> "Jobs":
    missing = f"There is no job {id!r}. List them with: hardwon jobs"
    agent, _ = store.find(hardwon, lambda it: it.jobs.get(id, **store.view), missing=missing)
    return agent.jobs


def _report(job: Job) -> Json:
    say(f"The {job.kind} job {job.id} is {job.status}. {job.error if job.status == 'parked' else ''}".strip())
    if job.status == "parked":
        raise Unsuccessful(job)
    return job


def _span(given: str, option: str) -> timedelta:
    if not (found := re.fullmatch(r"([1-9][0-9]{0,4})([smhd])", given)):
        raise InputError(f"{option} takes a whole number and s, m, h or d, such as 6h, not {given!r:.60}.")
    return timedelta(**{_UNITS[found[2]]: int(found[1])})


def _log_to_stderr() -> None:
    import logging

    handler, log = logging.StreamHandler(), logging.getLogger("hardwon")
    handler.setFormatter(logging.Formatter("%(asctime)s %(message)s"))
    log.addHandler(handler)
    log.setLevel(logging.INFO)
