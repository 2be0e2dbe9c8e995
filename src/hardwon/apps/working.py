"""Set a worker up with the apps and the schedule that its operator named."""

import logging
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from datetime import timedelta
from functools import partial

from hardwon.agent_env import AgentEnv
from hardwon.api.agent import Agent
from hardwon.api.hardwon import Hardwon
from hardwon.api.improving import proposer_of
from hardwon.apps.catalogue import App
from hardwon.evals.running import Harness
from hardwon.improve.cycles import Series
from hardwon.improve.journal import Budget
from hardwon.improve.promotion import Terms
from hardwon.jobs.schedule import Chore, Routine, build_missing_indexes, catch_up_indexes, forget_old_work
from hardwon.jobs.splitting import gate_for
from hardwon.jobs.tasks import StoppedError, Stopping
from hardwon.jobs.worker import Worker
from hardwon.records.cases import Case
from hardwon.records.errors import HardwonError

_log = logging.getLogger("hardwon.jobs")
_HOUR = 3_600
_CATCH_UP_SECONDS = 300


@dataclass(frozen=True, kw_only=True, slots=True)
class Improving:
    """One cycle of improvement for each app, every so often."""

    every: timedelta
    cases: Mapping[str, Sequence[Case]]
    """By the app's name."""
    tries: int
    approval: bool
    max_runs: int | None
    max_cost: float | None


@dataclass(frozen=True, kw_only=True, slots=True)
class Schedule:
    agent: str | None
    """Without one, each app's own agent, and for retention every agent of the tenant."""
    improving: Improving | None
    reflect_every: timedelta | None
    keep_days: float | None


def worker_for(hardwon: Hardwon, apps: Mapping[str, App], schedule: Schedule) -> Worker:
    home = hardwon.agent(schedule.agent or "default")._env
    # With a misspelt model or embedder, or no key, it would take the jobs of every tenant and fail them.
    if home.model:
        home.model.resolve()
    home.embed("ready")
    envs = {name: hardwon.agent(schedule.agent or app.agent_name)._env for name, app in apps.items()}
    routines, improvers = [], {}
    if improving := schedule.improving:
        routines += [Routine(envs[name], "improvement", name, improving.every) for name in apps]
        improvers = {name: partial(_improve, name, app, improving) for name, app in apps.items()}
    if every := schedule.reflect_every:
        by_agent = {env.agent: env for env in envs.values() or [home]}
        routines += [Routine(env, "reflection", None, every) for env in by_agent.values()]
    chores = [Chore("forget old jobs", _HOUR, partial(forget_old_work, home.database))]
    if home.database.is_postgresql and home.encoder:
        chores.append(Chore("catch up the indexes", _CATCH_UP_SECONDS, partial(catch_up_indexes, home)))
        chores.append(Chore("build the missing indexes", 24 * _HOUR, partial(build_missing_indexes, home)))
    if schedule.keep_days is not None:
        chores.append(Chore("prune old episodes", _HOUR, partial(_prune, hardwon, schedule)))
    solvers = {name: app.solve for name, app in apps.items()}
    return Worker(home=home, apps=solvers, improvers=improvers, routines=routines, chores=chores)


def _prune(hardwon: Hardwon, schedule: Schedule) -> None:
    pruned = hardwon.prune(days=schedule.keep_days, agent=schedule.agent, dry_run=False)
    if pruned.episodes or pruned.memories:
        _log.info("Deleted old episodes: %d, and expired memories: %d.", pruned.episodes, pruned.memories)


def _improve(name: str, app: App, plan: Improving, env: AgentEnv, stopping: Stopping) -> list[str]:
    app.seed(agent := Agent(env))
    harness = Harness(app.solve, judge=env.model, tries=plan.tries, max_tokens=app.briefing_tokens)
    budget = Budget(plan.max_runs, plan.max_cost, stopping)
    gate = gate_for(env, harness, budget, Terms(plan.approval), name, helping=True)
    result = Series(gate, app.served(agent, plan.cases[name]), proposer_of(app.proposer or "reflection")).run(1)
    if result.ending == "unfinished" and stopping():
        raise StoppedError
    if result.ending == "crashed":
        # The reason may quote a user, so it is not kept.
        raise HardwonError(f"Every run of {name} crashed. See how with: hardwon eval {name}")
    return [cycle.id for cycle in result.cycles]
