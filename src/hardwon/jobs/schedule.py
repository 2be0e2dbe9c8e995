"""What a worker does by the clock: start the jobs that are due, and keep house."""

import logging
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, replace
from datetime import timedelta
from traceback import format_exc

from hardwon.agent_env import AgentEnv
from hardwon.memories import large
from hardwon.records.errors import HardwonError
from hardwon.records.identity import Scope, now
from hardwon.records.jobs import Job, JobKind
from hardwon.records.secrets import mask
from hardwon.store.engine.database import Database
from hardwon.store.queries.nearest import db_indexes
from hardwon.store.tables import handed_runs, jobs

_log = logging.getLogger("hardwon.jobs")
_KEPT_FOR = timedelta(days=7)


@dataclass(frozen=True, slots=True)
class Routine:
    """A job that comes round again. Its records say when it last did, so any number of workers start it once."""

    env: AgentEnv
    kind: JobKind
    subject: str | None
    every: timedelta

    def due(self) -> Job | None:
        """The job that should be under way now: an unfinished one, or a new one if it is time."""
        scope = self.env.scope()
        with self.env.database.write() as connection:
            last = jobs.latest(connection, scope, self.kind, self.subject)
            if last and last.status in ("waiting", "running"):
                return last
            if last and now() - last.at < self.every:
                return None
            return jobs.add(connection, scope, self.kind, self.subject)


@dataclass(frozen=True, slots=True)
class Chore:
    """Upkeep that leaves no record, and that several workers may do at once."""

    what: str
    seconds: float
    do: Callable[[], object]


def forget_old_work(database: Database) -> None:
    """Parked jobs stay. It has a write lock of its own, so that no tenant waits for it."""
    with database.within("", "upkeep").write() as connection:
        jobs.delete_done(connection, now() - _KEPT_FOR)
        handed_runs.delete_old(connection, now() - _KEPT_FOR)


def catch_up_indexes(home: AgentEnv) -> None:
    """Those that have been begun, in every tenant, so that no search has much to add."""
    with home.database.read() as connection:
        begun = [it.scope for it in db_indexes.listed(connection)]
    _catch_up(home, begun)


def build_missing_indexes(home: AgentEnv) -> None:
    """As a move, a restore or an import leaves them. It counts every tenant's memories, so it is done seldom."""
    with home.database.read() as connection:
        missing = [it.scope for it in large.backlog(connection) if not it.ready]
    _catch_up(home, missing)


def _catch_up(home: AgentEnv, scopes: Iterable[Scope]) -> None:
    for tenant, agent in {(it.tenant, it.agent) for it in scopes}:
        with surviving(f"catch up the index of {agent!r}"):
            large.catch_up(elsewhere(home, tenant, agent))


def elsewhere(home: AgentEnv, tenant: str, agent: str) -> AgentEnv:
    """The same database, model and embedder."""
    return replace(home, database=home.database.within(tenant, agent), tenant=tenant, agent=agent)


@contextmanager
def surviving(what: str) -> Iterator[None]:
    """A failure is logged, and the next round tries again."""
    try:
        yield
    except HardwonError as error:
        _log.warning("Could not %s: %s", what, error)
    except Exception:  # noqa: BLE001
        _log.error("Could not %s.\n%s", what, mask(format_exc()))
