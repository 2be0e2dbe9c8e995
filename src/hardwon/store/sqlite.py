"""Everything that is particular to SQLite."""

import json
import sqlite3
import time
from functools import partial
from pathlib import Path

from sqlalchemy import URL, Connection, Engine, Insert, Table, create_engine
from sqlalchemy.dialects.sqlite import insert
from sqlalchemy.exc import OperationalError

from hardwon.records.errors import StoreError


def connect(path: Path, *, timeout: float) -> Engine:
    # SQLite refuses any other file that is not a database, but would overwrite one of a single byte.
    if path.is_file() and path.stat().st_size == 1:
        raise StoreError(f"{path.name} is not a database. Choose another file.")
    return create_engine(
        URL.create("sqlite", database=str(path)),
        # The driver's own transactions are off, because it cannot begin an immediate one.
        connect_args={"timeout": timeout, "isolation_level": None},
        json_serializer=partial(json.dumps, ensure_ascii=False, separators=(",", ":")),
        hide_parameters=True,
        max_overflow=-1,
    )


def share_between_processes(connection: Connection, *, timeout: float) -> None:
    """Switch to the write-ahead log, so that reads go on during a write."""
    deadline = time.monotonic() + timeout
    while True:
        try:
            connection.exec_driver_sql("PRAGMA journal_mode=WAL")
        except OperationalError as error:
            # This one statement does not wait for the busy timeout.
            if not is_busy(error.orig) or time.monotonic() > deadline:
                raise
            time.sleep(0.01)
        else:
            return


def begin_snapshot(connection: Connection) -> None:
    connection.exec_driver_sql("BEGIN")


def begin_write(connection: Connection, *, durable: bool) -> None:
    if connection.info.get("durable") != durable:
        connection.exec_driver_sql("PRAGMA synchronous=FULL" if durable else "PRAGMA synchronous=NORMAL")
        connection.info["durable"] = durable
    # A transaction that reads first and locks later fails at once if another wrote in between.
    connection.exec_driver_sql("BEGIN IMMEDIATE")


def insert_if_absent(table: Table) -> Insert:
    return insert(table).on_conflict_do_nothing(index_elements=list(table.primary_key))


def scrub(connection: Connection) -> None:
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


def is_busy(error: BaseException | None) -> bool:
    return getattr(error, "sqlite_errorcode", 0) & 0xFF == sqlite3.SQLITE_BUSY
