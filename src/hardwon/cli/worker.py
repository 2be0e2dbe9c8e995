"""`hardwon worker` and `hardwon jobs`."""

import re
from contextlib import suppress
from dataclasses import asdict, replace
from datetime import timedelta
from typing import TYPE_CHECKING, Annotated, Any, Literal

import typer

from hardwon.cli.apps import AppOptions, with_app
from hardwon.cli.evaluate import CasesFile, Tries, cases_for, model_of
from hardwon.cli.improve import Approval, MaxCost, MaxRuns
from hardwon.cli.options import BaseUrl, Json, Model, Store, noun, with_store
from hardwon.cli.output import note, print_json, print_table, say, short
from hardwon.records.errors import InputError, NotFoundError
from hardwon.records.jobs import Job, JobStatus

if TYPE_CHECKING:
    from hardwon import Agent, Hardwon
    from hardwon.api.jobs import Jobs

app = typer.Typer()
group = noun(app, "jobs", "List, add, retry and cancel background jobs.")
_UNITS = {"s": "seconds", "m": "minutes", "h": "hours", "d": "days"}
Wait = Annotated[float, typer.Option(min=0, help="Give the job up to this many seconds to end.")]


@app.command()
@with_store
@with_app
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
    model, base_url = model_of(options)
    with store.open(if_missing="refuse", model=model, base_url=base_url) as hardwon:
        made = replace(
            worker_for(hardwon, loaded, schedule),
            concurrency=concurrency,
            dead_after=inputs.number(dead_after, "--dead-after"),
            retry_after=inputs.number(retry_after, "--retry-after"),
        )
        _log_to_stderr()
        if hardwon._database.is_postgresql and model is None:
            note("With no --model, this worker leaves feedback to others.")
        made.run_until_signalled()


@group.command("list")
@with_store
def list_(
    store: Store,
    status: Annotated[JobStatus | None, typer.Option(help="Only these.")] = None,
    as_json: Json = False,
) -> None:
    """List the jobs of every agent and user, or of --agent and --user."""
    with store.open(if_missing="empty") as hardwon:
        found = [
            (it.name, job) for it in _agents(hardwon, store) for job in it.jobs.list(status=status, **_view(store))
        ]
    if as_json:
        print_json([{"agent": name, **asdict(job)} for name, job in found])
        return
    rows = (
        [it.id, f"{it.at:%Y-%m-%d %H:%M}", name, it.kind, it.status, it.attempts, it.error and short(it.error, 200)]
        for name, it in found
    )
    print_table(["job", "at (UTC)", "agent", "kind", "status", "attempts", "error"], rows, empty="No jobs.")


@group.command()
@with_store
def add(
    store: Store,
    kind: Annotated[Literal["reflection", "reembedding"], typer.Argument(help="Re-embedding is to --embedder.")],
    model: Model = None,
    base_url: BaseUrl = None,
    wait: Wait = 0,
    as_json: Json = False,
) -> None:
    """Queue a job for the agent. On SQLite it runs here, with --model."""
    with store.open_agent(if_missing="refuse", model=model, base_url=base_url) as agent:
        job = agent.jobs.reflect() if kind == "reflection" else agent.jobs.reembed()
        _show(agent.jobs.get(job.id, wait=wait), as_json)


@group.command()
@with_store
def retry(
    store: Store,
    id: Annotated[str, typer.Argument(help="A parked job's id.")],
    model: Model = None,
    base_url: BaseUrl = None,
    wait: Wait = 0,
    as_json: Json = False,
) -> None:
    """Give a parked job its attempts again. On SQLite it runs here, with --model."""
    with store.open(if_missing="refuse", model=model, base_url=base_url) as hardwon:
        jobs, view = _holder(hardwon, store, id), _view(store)
        _show(jobs.get(jobs.retry(id, **view).id, wait=wait, **view), as_json)


@group.command()
@with_store
def cancel(store: Store, id: Annotated[str, typer.Argument(help="A waiting or parked job's id.")]) -> None:
    """Delete a job without running it."""
    with store.open(if_missing="refuse") as hardwon:
        _holder(hardwon, store, id).cancel(id, **_view(store))
    say(f"Cancelled {id}.")


def _agents(hardwon: "Hardwon", store: Store) -> list["Agent"]:
    return [hardwon.agent(name) for name in (hardwon.agents() if store.agent is None else [store.agent])]


def _view(store: Store) -> dict[str, Any]:
    return {"user": store.user, "all_users": store.user is None}


def _holder(hardwon: "Hardwon", store: Store, id: str) -> "Jobs":
    for agent in _agents(hardwon, store):
        with suppress(NotFoundError):
            agent.jobs.get(id, **_view(store))
            return agent.jobs
    raise NotFoundError(f"There is no job {id!r}. List them with: hardwon jobs")


def _show(job: Job, as_json: bool) -> None:
    if as_json:
        print_json(job)
    else:
        say(f"The {job.kind} job {job.id} is {job.status}. {job.error if job.status == 'parked' else ''}".strip())
    if job.status == "parked":
        raise typer.Exit(1)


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
