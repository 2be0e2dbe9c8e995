"""Open a database, and give out transactions on it."""

import copy
import os
import re
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from contextvars import ContextVar
from functools import cache
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Self
from weakref import WeakValueDictionary

from sqlalchemy import Connection
from sqlalchemy.exc import DBAPIError

from hardwon.records.errors import InputError, StoreError
from hardwon.store.engine import versions
from hardwon.store.engine.backend import Backend, LockScope
from hardwon.store.engine.forks import connections
from hardwon.store.engine.sqlite import SQLite

_POSTGRESQL = ("postgresql", "postgres", "postgresql+psycopg")
# As a file's name, any of these would put a password on the disk and in messages.
_MEANT_FOR_POSTGRESQL = re.compile(r"^postgres(ql)?:|(^| )(dbname|host|password)=|^[\w.-]{2,}:\S+@", re.IGNORECASE)

committing: ContextVar[threading.Event | None] = ContextVar("committing", default=None)
"""Is set before each commit, for a caller who has to know whether work that failed may have left something behind."""


class Database:
    """Safe to share between threads. Any number of processes may open the same one."""

    def __init__(self, location: str | os.PathLike[str], *, timeout: float = 30) -> None:
        self._scratch = TemporaryDirectory(prefix="hardwon-") if location == ":memory:" else None
        if self._scratch:
            (location := Path(self._scratch.name, "scratch.db")).write_bytes(_empty_file())
        self.backend = _backend(location, timeout)
        self.name, self.path = self.backend.name, self.backend.path
        self._timeout = timeout
        connections.watch(self.backend.engine)
        self._lock_scope: LockScope = ()
        self._checks: tuple[Callable[[Connection], None], ...] = ()
        self._queues: WeakValueDictionary[tuple[int, LockScope], threading.Lock] = WeakValueDictionary()
        self._closed = threading.Event()
        try:
            self._prepare()
        except BaseException:
            self.close()
            raise

    @property
    def is_postgresql(self) -> bool:
        return self.path is None

    @property
    def is_closed(self) -> bool:
        return self._closed.is_set()

    def require_open(self) -> None:
        if self.is_closed:
            raise StoreError(f"{self.name} has been closed. Open it again with Hardwon(...).")

    def within(self, *lock_scope: str) -> Self:
        """The same database, for writes that touch only this tenant, or only this tenant's agent.

        Writes to one scope run one after another, so that each can check and then change. Others need not wait.
        """
        narrowed = copy.copy(self)
        narrowed._lock_scope = lock_scope
        return narrowed

    def provided(self, check: Callable[[Connection], None]) -> Self:
        """The same database, whose every write starts with this check. It raises to stop the write."""
        guarded = copy.copy(self)
        guarded._checks = (*self._checks, check)
        return guarded

    def _prepare(self) -> None:
        if self.path is not None:
            # SQLite gives its log the same mode, and has its own words for a file that cannot be made.
            with suppress(OSError):
                self.path.resolve().touch(0o600, exist_ok=False)
        with self.snapshot() as connection:
            current = versions.is_current(connection, self.backend)
        with self.read() as connection:
            self.backend.accept(connection)
        if not current:
            with self.write() as connection:
                versions.upgrade(connection, self.backend)

    @contextmanager
    def read(self) -> Iterator[Connection]:
        """Each statement sees what was committed before it."""
        self.require_open()
        try:
            with connections.using(), self.backend.engine.connect() as connection:
                yield connection
        except DBAPIError as error:
            raise (self._busy() if self.backend.is_busy(error) else self.backend.failure(error)) from error

    @contextmanager
    def snapshot(self) -> Iterator[Connection]:
        """All statements see the same moment."""
        with self.read() as connection:
            self.backend.begin_snapshot(connection)
            yield connection
            # After a rollback, psycopg would forget its prepared statements.
            connection.commit()

    @contextmanager
    def write(self, *, durable: bool = True, wait: bool = True) -> Iterator[Connection]:
        """One transaction. Do not nest it, or call a model or an embedder inside it.

        Every commit survives the death of the process. A durable one also waits for the disk, and so survives a
        power cut, along with all commits before it. Without `wait`, another writer in the way is an error at once.
        """
        with self._turn(wait=wait), self.read() as connection:
            self.backend.begin_write(connection, self._lock_scope, durable=durable, wait=wait)
            for check in self._checks:
                check(connection)
            yield connection
            if watcher := committing.get():
                watcher.set()
            connection.commit()

    def scrub(self) -> None:
        """Remove the bytes of deleted rows from the database's files, where they are ours."""
        with self._turn(), self.read() as connection:
            self.backend.scrub(connection)

    def close(self) -> None:
        self._closed.set()
        self.backend.engine.dispose()
        if self._scratch:
            self._scratch.cleanup()

    @contextmanager
    def _turn(self, *, wait: bool = True) -> Iterator[None]:
        """Threads queue here rather than each hold a connection that waits. A forked child has queues of its own."""
        queue = self._queues.setdefault(
            (os.getpid(), self._lock_scope if self.backend.has_lock_scopes else ()), threading.Lock()
        )
        if not queue.acquire(timeout=self._timeout if wait else 0):
            raise self._busy()
        try:
            yield
        finally:
            queue.release()

    def _busy(self) -> StoreError:
        return StoreError(
            f"Another writer kept {self.name} locked for over {self._timeout:g} s. Nothing was saved; try again."
        )


@cache
def _empty_file() -> bytes:
    """Each case of an evaluation has a scratch database, and making its tables would take longer than the case."""
    with TemporaryDirectory(prefix="hardwon-") as folder:
        Database(path := Path(folder, "empty.db")).close()
        return path.read_bytes()


def _backend(location: object, timeout: float) -> Backend:
    if not isinstance(location, str | os.PathLike) or not (given := os.fspath(location)) or "\0" in given:
        raise InputError("Name the database with the path of a file, such as 'hardwon.db', or a postgresql:// URL.")
    scheme, is_url, _ = given.partition("://")
    if is_url and scheme.strip().lower() in _POSTGRESQL:
        from hardwon.store.engine.postgresql import PostgreSQL

        return PostgreSQL(given.strip(), timeout=timeout)
    if is_url:
        raise InputError(f"{scheme}:// databases are not supported. Give a SQLite file's path, or a postgresql:// URL.")
    if _MEANT_FOR_POSTGRESQL.search(given):
        raise InputError("A PostgreSQL database's URL starts with postgresql:// and is a string, not a Path.")
    return SQLite(Path(given).expanduser().absolute(), timeout=timeout)
