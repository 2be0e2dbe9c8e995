"""Open a database, and give out transactions on it."""

import os
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory

from sqlalchemy import Connection, Insert, Table
from sqlalchemy.exc import DBAPIError

from hardwon.records.errors import InputError, StoreError
from hardwon.store import sqlite, versions
from hardwon.store.forks import connections


class Database:
    """Safe to share between threads. Any number of processes may open the same one."""

    def __init__(self, location: str | os.PathLike[str], *, timeout: float = 30) -> None:
        self._scratch = TemporaryDirectory(prefix="hardwon-") if location == ":memory:" else None
        self.path = Path(self._scratch.name, "scratch.db") if self._scratch else _path(location)
        self._timeout = timeout
        self._engine = sqlite.connect(self.path, timeout=timeout)
        connections.watch(self._engine)
        self._queues: dict[int, threading.Lock] = {}
        self._closed = False
        try:
            self._prepare()
        except BaseException:
            self.close()
            raise

    def _prepare(self) -> None:
        with self.snapshot() as connection:
            current = versions.is_current(connection, self.path.name)
        with self.read() as connection:
            sqlite.share_between_processes(connection, timeout=self._timeout)
        if not current:
            with self.write() as connection:
                versions.upgrade(connection, self.path.name)

    @contextmanager
    def read(self) -> Iterator[Connection]:
        """Each statement sees what was committed before it."""
        if self._closed:
            raise StoreError(f"{self.path.name} has been closed. Open it again with Hardwon(...).")
        try:
            with connections.using(), self._engine.connect() as connection:
                yield connection
        except DBAPIError as error:
            if sqlite.is_busy(error.orig):
                raise self._busy() from error
            raise StoreError(f"The database {self.path} cannot be used: {error.orig}.") from error

    @contextmanager
    def snapshot(self) -> Iterator[Connection]:
        """All statements see the same moment."""
        with self.read() as connection:
            sqlite.begin_snapshot(connection)
            yield connection

    @contextmanager
    def write(self, *, durable: bool = True) -> Iterator[Connection]:
        """One transaction. Do not nest it, or call a model or an embedder inside it.

        Every commit survives the death of the process. A durable one also waits for the disk, and so survives a
        power cut, along with all commits before it.
        """
        with self._turn(), self.read() as connection:
            sqlite.begin_write(connection, durable=durable)
            yield connection
            connection.commit()

    def scrub(self) -> None:
        """Remove the bytes of deleted rows from the database's files."""
        with self._turn(), self.read() as connection:
            sqlite.scrub(connection)

    def close(self) -> None:
        self._closed = True
        self._engine.dispose()
        if self._scratch:
            self._scratch.cleanup()

    @contextmanager
    def _turn(self) -> Iterator[None]:
        """Threads queue here rather than poll the file's lock. A forked child has a queue of its own."""
        queue = self._queues.setdefault(os.getpid(), threading.Lock())
        if not queue.acquire(timeout=self._timeout):
            raise self._busy()
        try:
            yield
        finally:
            queue.release()

    def _busy(self) -> StoreError:
        return StoreError(
            f"Another writer kept {self.path.name} locked for over {self._timeout:g} s. Nothing was saved; try again."
        )


def insert_if_absent(table: Table) -> Insert:
    """An insert that skips rows whose key is taken."""
    return sqlite.insert_if_absent(table)


def _path(location: object) -> Path:
    if not isinstance(location, str | os.PathLike) or not (given := os.fspath(location)) or "\0" in given:
        raise InputError("Name the database with the path of a file, such as 'hardwon.db'.")
    if "://" in given:
        raise InputError(f"{given.partition('://')[0]}:// databases are not supported. Give the path of a SQLite file.")
    path = Path(given).expanduser().absolute()
    if not path.parent.is_dir():
        raise StoreError(f"The folder {path.parent} does not exist, so {path.name} cannot be kept there.")
    return path
