"""The processes that carry the load. Each shows, in shared memory, what it is in the middle of."""

import logging
import multiprocessing
import random
import socket
import threading
import time
import traceback
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from typing import Any

import uvicorn
from starlette.middleware import Middleware
from starlette.types import ASGIApp, Receive, Scope, Send

from benchmarks.killing import load
from benchmarks.killing.ledger import Ledger
from hardwon import Hardwon, HardwonError, StoreError
from hardwon.jobs import serving
from hardwon.server.app import create_app
from hardwon.server.http import idempotency
from hardwon.store.engine.database import Database

_TIMEOUT = 120
_CALLS, _WRITES, _FINISHED = range(3)
WORK = {"writer": load.write, "desk": load.refund, "improver": load.promote}
_ROLES = ("writer", "server", "desk", "improver")

# A fork of a process that has imported everything starts in a moment.
_FORKS = multiprocessing.get_context("forkserver")
_FORKS.set_forkserver_preload(
    ["benchmarks.killing.warm", "hardwon.api.remote.tenant", "sqlalchemy.dialects.postgresql"]
)


@dataclass(frozen=True, slots=True)
class Site:
    db: str
    ledger: Ledger
    listener: socket.socket
    """The servers share it, as they would a load balancer."""
    key: str


class Member:
    def __init__(self, role: str, site: Site, seed: float) -> None:
        self.role, self._gauges = role, _FORKS.RawArray("i", 3)
        self.process = _FORKS.Process(target=_live, args=(role, site, self._gauges, seed), daemon=True)
        self.process.start()

    @property
    def in_call(self) -> bool:
        return bool(self._gauges[_CALLS])

    @property
    def in_write(self) -> bool:
        """Between taking the lock of a transaction and the end of its commit."""
        return bool(self._gauges[_WRITES])

    @property
    def finished(self) -> int:
        """How many calls have succeeded."""
        return int(self._gauges[_FINISHED])

    def wait_until(self, happened: Callable[[], object]) -> None:
        deadline = time.monotonic() + _TIMEOUT
        while not happened():
            if not self.process.is_alive() or time.monotonic() > deadline:
                raise RuntimeError(f"The {self.role} has stopped working. Its exit code is {self.process.exitcode}.")
            time.sleep(0.001)

    def kill(self) -> None:
        self.process.kill()
        self.process.join()


@contextmanager
def processes(db: str, ledger: Ledger, each: int) -> Iterator[tuple[Site, list[Member]]]:
    """So many of each role, and a client for the servers. Whoever is in the list at the end is killed."""
    ledger.path.touch()
    with Hardwon(db, embedder=None) as hardwon:
        key = hardwon.keys.create("load").secret or ""
        # On SQLite the writers and improvers run their own jobs.
        roles = (*_ROLES, "worker") if hardwon._database.is_postgresql else _ROLES
    members: list[Member] = []
    with socket.create_server(("127.0.0.1", 0)) as listener:
        listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        site = Site(db, ledger, listener, key)
        try:
            members += (Member(role, site, seed) for seed, role in enumerate([*roles * each, "client"]))
            yield site, members
        finally:
            for member in reversed(members):
                member.kill()


class _Gauges:
    def __init__(self, shared: Any) -> None:
        self._shared, self._lock = shared, threading.Lock()

    def add(self, gauge: int, step: int = 1) -> None:
        with self._lock:
            self._shared[gauge] += step

    @contextmanager
    def inside(self, gauge: int) -> Iterator[None]:
        self.add(gauge)
        try:
            yield
        finally:
            self.add(gauge, -1)


def _live(role: str, site: Site, shared: Any, seed: float) -> None:
    gauges, chance = _Gauges(shared), random.Random(seed)
    logging.disable()
    _watch_writes(gauges)
    if role == "server":
        _serve(site, gauges)
    elif role == "worker":
        _work_off(site, gauges)
    elif role == "client":
        url = f"http://127.0.0.1:{site.listener.getsockname()[1]}"
        for _ in range(2):
            work = (load.tell_story, Hardwon(url, api_key=site.key), site.ledger, gauges, chance)
            threading.Thread(target=_repeat, args=work, kwargs={"expected": HardwonError}).start()
    else:
        _repeat(WORK[role], Hardwon(site.db, embedder=None), site.ledger, gauges, chance, expected=StoreError)


def _repeat(
    work: Callable[[Hardwon, Ledger, random.Random], None],
    hardwon: Hardwon,
    ledger: Ledger,
    gauges: _Gauges,
    chance: random.Random,
    *,
    expected: type[Exception],
) -> None:
    while (parent := multiprocessing.parent_process()) and parent.is_alive():
        try:
            with gauges.inside(_CALLS):
                work(hardwon, ledger, chance)
            gauges.add(_FINISHED)
        except expected as error:
            ledger.note("refused", work.__name__, str(error))
            time.sleep(0.1)
        except Exception:  # noqa: BLE001  (the audit reports it)
            ledger.note("crashed", work.__name__, traceback.format_exc())
        # SQLite's writers poll for the lock, so one that never paused would starve the others.
        time.sleep(chance.uniform(0, 0.04))


def _watch_writes(gauges: _Gauges) -> None:
    write = Database.write

    @contextmanager
    def watched(database: Database, **options: Any) -> Iterator[Any]:
        with ExitStack() as open_, write(database, **options) as connection:
            open_.enter_context(gauges.inside(_WRITES))
            yield connection

    Database.write = watched  # type: ignore[method-assign,assignment]


def _work_off(site: Site, gauges: _Gauges) -> None:
    in_hand = serving._Consumer._in_hand

    @contextmanager
    def watched(*arguments: Any) -> Iterator[None]:
        with gauges.inside(_CALLS), in_hand(*arguments):
            yield
        gauges.add(_FINISHED)

    serving._Consumer._in_hand = watched  # type: ignore[method-assign,assignment]
    load.worker(site.db).run()


def _serve(site: Site, gauges: _Gauges) -> None:
    def counted(app: ASGIApp) -> ASGIApp:
        async def answer(scope: Scope, receive: Receive, send: Send) -> None:
            if scope["type"] != "http":
                return await app(scope, receive, send)
            try:
                with gauges.inside(_CALLS):
                    await app(scope, receive, send)
            except Exception:
                site.ledger.note("crashed", "server", traceback.format_exc())
                raise
            return gauges.add(_FINISHED)

        return answer

    # Or a repeat would wait ten seconds for each request whose server was killed.
    idempotency._PAUSES = (0.1, 0.2)
    app = create_app(Hardwon(site.db, embedder=None))
    # Behind the gate, where a repeat that only waits does not count as work.
    app.user_middleware.append(Middleware(counted))
    # A new connection for each request spreads them over the servers.
    config = uvicorn.Config(app, log_config=None, ws="none", headers=[("connection", "close")])
    uvicorn.Server(config).run([site.listener])
