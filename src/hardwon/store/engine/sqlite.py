"""Everything that is particular to SQLite."""

import sqlite3
import time
from pathlib import Path

from sqlalchemy import URL, Connection, create_engine
from sqlalchemy.exc import DBAPIError, OperationalError

from hardwon.records.errors import StoreError
from hardwon.store.engine.backend import LockScope, dump_json


class SQLite:
    schema: str | None = None
    has_lock_scopes = False
    is_pooled = False

    def __init__(self, path: Path, *, timeout: float) -> None:
        if sqlite3.sqlite_version_info < (3, 35):
            raise StoreError(
                f"hardwon needs SQLite 3.35 or later, and this Python has {sqlite3.sqlite_version}. "
                "Use a newer Python, such as one from `uv python install`."
            )
        if not path.parent.is_dir():
            raise StoreError(f"The folder {path.parent} does not exist, so {path.name} cannot be kept there.")
        # SQLite refuses any other file that is not a database, but would overwrite one of a single byte.
        if path.is_file() and path.stat().st_size == 1:
            raise StoreError(f"{path.name} is not a database. Choose another file.")
        self.path: Path | None = path
        self.name = path.name
        self._timeout = timeout
        self.engine = create_engine(
            URL.create("sqlite", database=str(path)),
            # The driver's own transactions are off, because it cannot begin an immediate one.
            connect_args={"timeout": timeout, "isolation_level": None},
            json_serializer=dump_json,
            hide_parameters=True,
            max_overflow=-1,
        )

    def accept(self, connection: Connection) -> None:
        """Switch to the write-ahead log, so that reads go on during a write."""
        deadline = time.monotonic() + self._timeout
        while True:
            try:
                connection.exec_driver_sql("PRAGMA journal_mode=WAL")
            except OperationalError as error:
                # This one statement does not wait for the busy timeout.
                if not self.is_busy(error) or time.monotonic() > deadline:
                    raise
                time.sleep(0.01)
            else:
                return

    def before_tables(self, connection: Connection) -> None:
        """The file is all that the tables need."""

    def after_tables(self, connection: Connection, *, former: str | None) -> None:
        """A process of format 0001 may still have the file open. Its writes must leave no stale search row."""
        if former != "0001":
            return
        same = " AND ".join(f"{key} = old.{key}" for key in ("tenant", "agent", "user", "revision", "id"))
        action = f"BEGIN DELETE FROM memory_cards WHERE {same}; END"
        for name, event in (("deleted", "DELETE"), ("rewritten", "UPDATE OF revision")):
            connection.exec_driver_sql(f"CREATE TRIGGER memory_{name} AFTER {event} ON memories {action}")

    def begin_snapshot(self, connection: Connection) -> None:
        connection.exec_driver_sql("BEGIN")

    def begin_write(self, connection: Connection, lock_scope: LockScope, *, durable: bool, wait: bool) -> None:
        if connection.info.get("durable") != durable:
            connection.exec_driver_sql("PRAGMA synchronous=FULL" if durable else "PRAGMA synchronous=NORMAL")
            connection.info["durable"] = durable
        # A transaction that reads first and locks later fails at once if another wrote in between.
        if wait:
            connection.exec_driver_sql("BEGIN IMMEDIATE")
            return
        connection.exec_driver_sql("PRAGMA busy_timeout=0")
        try:
            connection.exec_driver_sql("BEGIN IMMEDIATE")
        finally:
            connection.exec_driver_sql(f"PRAGMA busy_timeout={round(self._timeout * 1000)}")

    def scrub(self, connection: Connection) -> None:
        """Rewrite the file and empty its log, since deleted rows linger in both."""
        try:
            connection.exec_driver_sql("VACUUM")
        except OperationalError as error:
            raise StoreError(
                f"The records are deleted, but the file could not be rewritten to remove their bytes: {error.orig}. "
                "Erase again."
            ) from error
        if connection.exec_driver_sql("PRAGMA wal_checkpoint(TRUNCATE)").one()[0]:
            raise StoreError(
                "The records are deleted, but a long read by another program keeps their bytes in the database's log. "
                "Erase again when it has finished."
            )

    def is_busy(self, error: DBAPIError) -> bool:
        return getattr(error.orig, "sqlite_errorcode", 0) & 0xFF == sqlite3.SQLITE_BUSY

    def failure(self, error: DBAPIError) -> StoreError:
        return StoreError(f"The database {self.path} cannot be used: {error.orig}.")
