"""Copy every tenant's rows into an empty database of either kind, and prove that they arrived.

Rows travel one at a time, in the form that SQLite stores: JSON and times as text, truth as 0 or 1. Nothing is parsed.
"""

import marshal
from collections.abc import Callable, Generator, Iterable, Iterator
from contextlib import closing, contextmanager
from dataclasses import dataclass
from hashlib import blake2b
from itertools import groupby
from operator import itemgetter
from pathlib import Path
from typing import Any

from sqlalchemy import JSON, Boolean, Column, Connection, Double, Integer, LargeBinary, Table, func, inspect, select
from sqlalchemy.exc import DBAPIError

from hardwon.records.errors import ConflictError, StoreError
from hardwon.store.engine import versions
from hardwon.store.engine.database import Database
from hardwon.store.schema import metadata
from hardwon.store.schema.columns import Moment
from hardwon.store.schema.core import agents
from hardwon.store.schema.jobs import jobs as job_records
from hardwon.store.tables import jobs

Values = tuple[Any, ...]
Progress = Callable[[int], None]
_TABLES = [table for table in metadata.sorted_tables if not table.info.get("derived") or table is job_records]
_ROWS_PER_REPORT = 5_000


@dataclass(slots=True)
class _Content:
    """A table's rows, whatever their order."""

    count: int = 0
    digest: int = 0

    def add(self, row: Values) -> Values:
        self.count += 1
        # From version 3 on, equal values can be written differently.
        self.digest += int.from_bytes(blake2b(marshal.dumps(row, 2), digest_size=16).digest())
        return row


def require_empty(target: Database) -> None:
    """Reads only. It also refuses a database that is not ours, or is of a newer format."""
    with target.snapshot() as connection:
        if versions.is_current(connection, target.backend):
            _require_no_rows(connection, target)


def copy(source: Database, target: Database, progress: Progress | None = None) -> dict[str, int]:
    """One snapshot into one transaction, which also makes the target's tables. Returns the rows of each table."""
    sent = {table: _Content() for table in _TABLES}
    with target.write() as connection, closing(_snapshot(source, progress)) as rows:
        versions.upgrade(connection, target.backend)
        _require_no_rows(connection, target)
        for table, group in groupby(rows, key=itemgetter(0)):
            _write(connection, table, (sent[table].add(row) for _, row in group))
        for table in _TABLES:
            arrived = _Content()
            for row in _read(connection, table):
                arrived.add(row)
            if arrived != sent[table]:
                raise StoreError(f"The {table.name} in {target.name} differ from those sent, so nothing was kept.")
        # Derived tables stay behind, and this has them built again.
        connection.execute(agents.update().values(epoch=agents.c.epoch + 1))
        jobs.resume_all(connection)
        if target.is_postgresql and (filled := [table.name for table in _TABLES if sent[table].count]):
            connection.exec_driver_sql(f"ANALYZE {', '.join(filled)}")
    return {table.name: content.count for table, content in sent.items() if content.count}


def duplicate_file(source: Database, to: Path) -> None:
    """A SQLite database as it is, whatever its format."""
    with source.read() as connection:
        connection.exec_driver_sql("VACUUM INTO ?", (str(to),))


def copy_as_it_is(source: Database, target: Database, to: Path) -> dict[str, int]:
    """A SQLite database of an earlier format, into the target's empty file. Returns the rows of each table."""
    duplicate_file(source, to)
    with target.read() as connection:
        if connection.exec_driver_sql("PRAGMA integrity_check(1)").scalar() != "ok":
            raise StoreError(f"The copy of {source.name} is damaged, so nothing was kept.")
        present = [table for table in _TABLES if inspect(connection).has_table(table.name)]
        counts = {it.name: connection.scalar(select(func.count()).select_from(it)) for it in present}
    return {name: count for name, count in counts.items() if count}


def drop_journal(target: Database) -> None:
    """For a SQLite file that is thrown away if anything fails. Its journal would be left lying beside it."""
    with target.read() as connection:
        connection.exec_driver_sql("PRAGMA journal_mode=MEMORY")


def _require_no_rows(connection: Connection, target: Database) -> None:
    for table in _TABLES:
        if connection.execute(select(*table.primary_key).limit(1)).first():
            raise ConflictError(
                f"{target.name} already holds {table.name}, and was left as it is. Name a new or empty database, "
                "or use export and import to add to this one."
            )


def _snapshot(source: Database, progress: Progress | None) -> Generator[tuple[Table, Values]]:
    """A generator of its own, so that a failure to read is not laid at the target's door."""
    with source.snapshot() as connection:
        count = 0
        for table in _TABLES:
            with closing(_read(connection, table)) as rows:
                for row in rows:
                    count += 1
                    if progress and count % _ROWS_PER_REPORT == 0:
                        progress(count)
                    yield table, row


def _read(connection: Connection, table: Table) -> Generator[Values]:
    with _cursor(connection) as cursor:
        if connection.dialect.name == "sqlite":
            yield from cursor.execute(f"SELECT {_names(table)} FROM {table.name}")
            return
        expressions, types = zip(*map(_as_in_sqlite, table.c), strict=True)
        with cursor.copy(f"COPY (SELECT {', '.join(expressions)} FROM {table.name}) TO STDOUT BINARY") as stream:
            stream.set_types(types)
            yield from stream.rows()


def _write(connection: Connection, table: Table, rows: Iterable[Values]) -> None:
    into = f"{table.name} ({_names(table)})"
    with _cursor(connection) as cursor:
        if connection.dialect.name == "sqlite":
            cursor.executemany(f"INSERT INTO {into} VALUES ({', '.join('?' * len(table.c))})", rows)
            return
        with cursor.copy(f"COPY {into} FROM STDIN") as stream:
            for row in rows:
                stream.write_row(row)


def _as_in_sqlite(column: Column[Any]) -> tuple[str, str]:
    """PostgreSQL's expression for a column's value, and its type."""
    name, kind = f'"{column.name}"', column.type
    if isinstance(kind, Moment):
        return f"to_char({name}, 'YYYY-MM-DD HH24:MI:SS.US')", "text"
    if isinstance(kind, Boolean | Integer):
        return f"{name}::int::int8" if isinstance(kind, Boolean) else f"{name}::int8", "int8"
    if isinstance(kind, Double):
        # SQLite has no negative zero.
        return f"{name} + 0", "float8"
    if isinstance(kind, LargeBinary):
        return name, "bytea"
    return f"{name}::text" if isinstance(kind, JSON) else name, "text"


def _names(table: Table) -> str:
    return ", ".join(f'"{column.name}"' for column in table.c)


@contextmanager
def _cursor(connection: Connection) -> Iterator[Any]:
    """The driver's own, with its errors in the form that `Database` explains."""
    try:
        with closing(connection.connection.cursor()) as cursor:
            yield cursor
    except connection.dialect.loaded_dbapi.Error as error:
        raise DBAPIError(None, None, error) from error
