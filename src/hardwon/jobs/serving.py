"""Serve Procrastinate's queue as a worker, through dead peers and restarts of the database."""

import asyncio
import logging
import threading
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager, suppress
from typing import Any, LiteralString, cast

import procrastinate
import psycopg
from procrastinate import JobContext
from procrastinate.exceptions import ConnectorException

from hardwon.evals.running import Harness
from hardwon.jobs.assignment import Assignment
from hardwon.jobs.runs import run_handed
from hardwon.jobs.schedule import elsewhere
from hardwon.records.errors import StoreError
from hardwon.store import queue
from hardwon.store.engine.pooled import async_cursor_with
from hardwon.store.engine.postgresql import PostgreSQL
from hardwon.store.tables import handed_runs, jobs

_log = logging.getLogger("hardwon.jobs")
_BEAT_SECONDS = 0.5


class _LaterError(Exception):
    def __init__(self, seconds: float) -> None:
        self.seconds = seconds


class _Always(procrastinate.BaseRetryStrategy):
    """Our records count the attempts, and end them. Any other error is the database's, which will come back."""

    def get_retry_decision(self, *, exception: BaseException, job: Any) -> procrastinate.RetryDecision:
        seconds = exception.seconds if isinstance(exception, _LaterError) else min(60, 1 + job.attempts)
        return procrastinate.RetryDecision(retry_in={"milliseconds": round(1000 * seconds)})


class _Connector(procrastinate.PsycopgConnector):
    """Notes a failed write. A ticket that could not be closed is recovered only once its worker has signed off."""

    failed = False

    async def execute_query_async(self, query: LiteralString, **arguments: Any) -> None:
        try:
            await super().execute_query_async(query, **arguments)
        except ConnectorException:
            self.failed = True
            raise


def serve(worker: Assignment) -> None:
    # It logs each job's arguments, and a traceback for every query while the database is away.
    for name in ("procrastinate", "psycopg", "asyncio"):
        logging.getLogger(name).setLevel(logging.CRITICAL)
    consumer = _Consumer(worker)
    ended = threading.Event()
    watch = threading.Thread(target=consumer.watch, args=[ended])
    watch.start()
    try:
        while not worker.stop.is_set():
            if consumer.connected.wait(_BEAT_SECONDS):
                # psycopg cannot use Windows' default loop.
                runner = asyncio.Runner(loop_factory=asyncio.SelectorEventLoop)
                with suppress(ConnectorException, psycopg.OperationalError), runner:
                    runner.run(consumer.work())
                worker.stop.wait(_BEAT_SECONDS)
    finally:
        ended.set()
        watch.join()


class _Consumer:
    def __init__(self, worker: Assignment) -> None:
        self._worker = worker
        self._harnesses = {
            handed_runs.queue_of(name): Harness(solve, judge=worker.home.model) for name, solve in worker.apps.items()
        }
        self._busy: list[int] = []
        """Our id in the queue, once for each ticket in hand."""
        self.connected = threading.Event()

    async def work(self) -> None:
        """Until the worker is stopped or the database is lost."""
        worker = self._worker
        asyncio.get_running_loop().set_default_executor(ThreadPoolExecutor(worker.concurrency + 2))
        connector = self._connector()
        app = procrastinate.App(connector=connector)
        app.task(name=queue.JOB, pass_context=True, retry=_Always())(self._job)
        app.task(name=queue.RUN, pass_context=True, retry=_Always())(self._run)
        async with app.open_async():
            serving = asyncio.create_task(
                app.run_worker_async(
                    queues=self._queues(),
                    concurrency=worker.concurrency,
                    delete_jobs="always",
                    # Behind a pooler no session is ours to listen in, and polling is left.
                    listen_notify=not worker.home.database.backend.is_pooled,
                    install_signal_handlers=False,
                    fetch_job_polling_interval=_BEAT_SECONDS,
                    update_heartbeat_interval=_BEAT_SECONDS,
                    stalled_worker_timeout=max(3_600, worker.dead_after),
                    # Long jobs are told at once to stop. Each is still waited for.
                    shutdown_graceful_timeout=0,
                )
            )
            _log.info("Ready.")
            while not (serving.done() or connector.failed or worker.stop.is_set()):
                await asyncio.wait([serving], timeout=0.1)
            serving.cancel()
            with suppress(asyncio.CancelledError):
                await serving

    def watch(self, ended: threading.Event) -> None:
        """Recover the tickets of dead workers, and vouch for our own: Procrastinate falls silent while it stops."""
        while not ended.is_set():
            try:
                with self._worker.home.database.read() as connection:
                    for id in set(self._busy):
                        queue.beat(connection, id)
                    if recovered := queue.recover(connection, self._worker.dead_after):
                        _log.warning("Put back %d from the hands of a dead worker.", recovered)
                self.connected.set()
            except StoreError as error:
                if self.connected.is_set():
                    _log.warning("%s Waiting for it.", error)
                self.connected.clear()
            ended.wait(_BEAT_SECONDS)

    def _job(self, context: JobContext, tenant: str, agent: str, id: str) -> None:
        with self._in_hand(context):
            job = self._worker.perform(elsewhere(self._worker.home, tenant, agent), id, context.should_abort)
        if job and job.status == "waiting":
            raise _LaterError(0 if context.should_abort() else self._worker.retry_after * 4 ** (job.attempts - 1))

    def _run(self, context: JobContext, tenant: str, agent: str, owner: str, id: str) -> None:
        with self._in_hand(context):
            run_handed(elsewhere(self._worker.home, tenant, agent), self._harnesses[context.job.queue], owner, id)

    @contextmanager
    def _in_hand(self, context: JobContext) -> Iterator[None]:
        self._busy.append(id := context.job.worker_id or 0)
        try:
            yield
        except Exception as error:
            _log.warning("It will be tried again: %s", error, exc_info=not isinstance(error, StoreError))
            raise
        finally:
            self._busy.remove(id)

    def _queues(self) -> list[str]:
        home = self._worker.home
        return [
            *self._harnesses,
            jobs.queue_of(home.scope(), "reflection", None),
            jobs.queue_of(home.scope(), "reading", None),
            *([jobs.queue_of(home.scope(), "feedback", None)] if home.model else []),
            *([jobs.queue_of(home.scope(), "reembedding", home.encoder.name)] if home.encoder else []),
            *(jobs.queue_of(it.env.scope(), it.kind, it.subject) for it in self._worker.routines),
        ]

    def _connector(self) -> _Connector:
        backend = cast(PostgreSQL, self._worker.home.database.backend)

        async def configure(connection: psycopg.AsyncConnection[Any]) -> None:
            if backend.is_pooled:
                connection.prepare_threshold, connection.cursor_factory = None, async_cursor_with(backend.settings())
            else:
                await connection.execute(backend.settings().encode())
                await connection.commit()

        return _Connector(kwargs=backend.parameters, configure=configure, min_size=1, max_size=3, timeout=2)
