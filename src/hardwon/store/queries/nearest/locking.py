"""Let one process at a time change a scope's database indexes, for as long as its database is open."""

import os
import time
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from typing import Any

from sqlalchemy import Connection, Engine, event
from sqlalchemy.exc import DBAPIError

from hardwon.records.identity import Scope
from hardwon.store.engine.database import Database

_LOCK = "hashtextextended(%(scope)s, 0)"
_TIMEOUT = 5.0
"""How long closing waits for upkeep that is busy outside the database, as in an embedder."""

_at_work: dict[Any, tuple[int, Database]] = {}
"""By the driver's connection, the process and the database that hold each lock."""


@contextmanager
def upkeep_lock(database: Database, scope: Scope, *, wait: bool) -> Iterator[Connection | None]:
    """A connection that holds the scope's upkeep lock, or None if another process has it.

    Unlike one from `Database.read`, it does not hold up a fork, however long it is kept.
    """
    named = {"scope": repr(("shelf", scope.tenant, scope.agent, scope.user))}
    with _interruptible(database) as connection, ExitStack() as more:
        holder, lock = connection, "pg_try_advisory_lock"
        if database.backend.is_pooled:
            # There a lock lasts only as long as a transaction, so a second connection keeps one open.
            more.enter_context(transaction(holder := more.enter_context(_interruptible(database))))
            lock = "pg_try_advisory_xact_lock"
        # Waiting inside a statement would deadlock with the other's CREATE INDEX CONCURRENTLY, which waits for it.
        while not holder.exec_driver_sql(f"SELECT {lock}({_LOCK})", named).scalar():
            if not wait:
                yield None
                return
            holder.exec_driver_sql("SELECT pg_sleep(0.1)")
        yield connection
        if holder is connection:
            connection.exec_driver_sql(f"SELECT pg_advisory_unlock({_LOCK})", named)


@contextmanager
def transaction(connection: Connection) -> Iterator[None]:
    """On the connection that holds the upkeep lock. It takes no write lock, so the agent's writers go on."""
    connection.exec_driver_sql("BEGIN ISOLATION LEVEL READ COMMITTED")
    try:
        yield
    except BaseException:
        connection.rollback()
        raise
    connection.commit()


@contextmanager
def _interruptible(database: Database) -> Iterator[Connection]:
    """After any failure the connection is closed, and its locks go with it."""
    engine = database.backend.engine
    if not event.contains(engine, "engine_disposed", _interrupt):
        event.listen(engine, "engine_disposed", _interrupt)
    try:
        with engine.connect() as connection:
            driver: Any = connection.connection.driver_connection
            _at_work[driver] = (os.getpid(), database)
            try:
                database.require_open()
                yield connection
            except BaseException:
                connection.invalidate()
                # One that a build took out of the pool would stay open until the garbage collector found it.
                driver.close()
                raise
            finally:
                # Before the pool can hand the connection to other upkeep.
                del _at_work[driver]
    except DBAPIError as error:
        raise database.backend.failure(error) from error


def _interrupt(engine: Engine) -> None:
    """An engine is also disposed of before a fork, which interrupts nobody."""
    deadline = time.monotonic() + _TIMEOUT
    while time.monotonic() < deadline:
        ours = [
            driver
            for driver, (process, database) in _at_work.copy().items()
            if process == os.getpid() and database.is_closed and database.backend.engine is engine
        ]
        if not ours:
            return
        # A request to cancel is lost if it arrives between two statements, so it is repeated.
        for driver in ours:
            with suppress(engine.dialect.loaded_dbapi.Error):
                driver.cancel_safe(timeout=1)
        time.sleep(0.02)
