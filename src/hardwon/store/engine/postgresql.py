"""Everything that is particular to PostgreSQL, apart from its vector search and its queue of jobs."""

import hashlib
import math
import re
from pathlib import Path
from typing import Any

from sqlalchemy import Column, Connection, create_engine, event, text
from sqlalchemy.dialects.postgresql.base import PGDDLCompiler
from sqlalchemy.engine.default import DefaultExecutionContext
from sqlalchemy.exc import DBAPIError, DisconnectionError

from hardwon.records.errors import HardwonError, InputError, MissingExtraError, StoreError
from hardwon.store.engine.backend import LockScope, dump_json
from hardwon.store.schema import VERSION_TABLE, metadata

try:
    import psycopg
    from psycopg import errors
    from psycopg.conninfo import conninfo_to_dict

    from hardwon.store.engine import pooled
except ImportError as error:
    raise MissingExtraError("PostgreSQL", "postgres") from error

SCHEMA = "hardwon"
_OLDEST_PGVECTOR = (0, 8)
# Without these, a call waits for minutes on a host that has vanished.
_TIMEOUTS = {"connect_timeout": 10, "keepalives_idle": 30, "tcp_user_timeout": 30_000}
_OWN_THE_SCHEMA = (
    "Connect as the role that made hardwon's tables. If there are none yet, have a superuser run "
    f"`CREATE SCHEMA {SCHEMA} AUTHORIZATION your_role`"
)
_UNREADABLE = (
    "The PostgreSQL URL cannot be read. Write it like postgresql://user:password@host:5432/database, with a % in the "
    "password as %25, and only libpq's options after a ?."
)


# Said in the schema, this would make every process on SQLite import the dialect.
for index in (index for table in metadata.tables.values() for index in table.indexes):
    if (condition := index.dialect_options["sqlite"]["where"]) is not None:
        index.dialect_options["postgresql"]["where"] = condition


class PostgreSQL:
    path: Path | None = None
    schema: str | None = SCHEMA
    has_lock_scopes = True

    def __init__(self, url: str, *, timeout: float) -> None:
        self.parameters = {"application_name": "hardwon", **_TIMEOUTS, **_parse(url), "client_encoding": "utf8"}
        """For `psycopg.connect`. Each connection then needs `settings`."""
        self._timeout = timeout
        self.is_pooled = False
        """Known once a connection has been made."""
        host, port, database = (self.parameters.get(key) for key in ("host", "port", "dbname"))
        self.name = f"{database or 'PostgreSQL'} at {host or 'localhost'}{f':{port}' if port else ''}"
        self.engine = create_engine(
            "postgresql+psycopg://",
            connect_args=self.parameters,
            isolation_level="AUTOCOMMIT",
            json_serializer=dump_json,
            hide_parameters=True,
            use_native_hstore=False,
            pool_size=10,
            max_overflow=-1,
        )
        self.engine.dialect.ddl_compiler = _TextInByteOrder
        event.listen(self.engine, "connect", self._set_up)
        event.listen(self.engine, "checkout", _require_open)
        event.listen(self.engine, "do_execute", _fetch_binary)

    def settings(self) -> str:
        """The statement that makes ours: for the session or, behind a pooler, for the transaction."""
        vector_schema = "(SELECT extnamespace::regnamespace FROM pg_extension WHERE extname = 'vector')"
        values = {
            "search_path": f"concat_ws(',', '{SCHEMA}', current_setting('search_path'), {vector_schema})",
            "lock_timeout": f"'{max(1, math.ceil(self._timeout * 1000))}'",
            # Compiling a plan takes longer than any of our queries.
            "jit": "'off'",
            "hnsw.iterative_scan": "'relaxed_order'",
            "hnsw.ef_search": "'40'",
        }
        if not self.is_pooled:
            # A host that vanishes in the middle of a write would otherwise keep its lock for two hours.
            values |= {"tcp_keepalives_idle": "'30'", "tcp_keepalives_interval": "'10'", "tcp_keepalives_count": "'3'"}
        return "SELECT " + ", ".join(f"set_config('{name}', {it}, {self.is_pooled})" for name, it in values.items())

    def _set_up(self, connection: psycopg.Connection[Any], _: object) -> None:
        self.is_pooled = connection.execute(pooled.WHO_ANSWERS).fetchone() != (connection.info.backend_pid,)
        if self.is_pooled:
            connection.prepare_threshold, connection.cursor_factory = None, pooled.cursor_with(self.settings())
        else:
            connection.execute(self.settings().encode())

    def accept(self, connection: Connection) -> None:
        encoding, pgvector = connection.exec_driver_sql(
            "SELECT current_setting('server_encoding'), (SELECT coalesce(installed_version, default_version) "
            "FROM pg_available_extensions WHERE name = 'vector')"
        ).one()
        if encoding != "UTF8":
            raise StoreError(f"The database {self.name} is in {encoding}. Create one with ENCODING 'UTF8'.")
        if pgvector is None:
            raise StoreError(f"The server of {self.name} lacks the pgvector extension. Install pgvector 0.8 or later.")
        if tuple(map(int, pgvector.split(".")[:2])) < _OLDEST_PGVECTOR:
            raise StoreError(
                f"The database {self.name} has pgvector {pgvector}. Install 0.8 or later, and run "
                "`ALTER EXTENSION vector UPDATE`."
            )

    def before_tables(self, connection: Connection) -> None:
        """A schema of our own, so that the database can be shared with an application."""
        try:
            connection.exec_driver_sql("CREATE EXTENSION IF NOT EXISTS vector")
        except DBAPIError as error:
            if not isinstance(error.orig, errors.InsufficientPrivilege):
                raise
            raise StoreError(
                f"The pgvector extension is not switched on in {self.name}, and this role may not do it. "
                "Have a superuser run `CREATE EXTENSION vector` there."
            ) from error
        # IF NOT EXISTS would still need the right to create schemas.
        if connection.scalar(text("SELECT to_regnamespace(:name)"), {"name": SCHEMA}) is None:
            connection.exec_driver_sql(f"CREATE SCHEMA {SCHEMA}")

    def after_tables(self, connection: Connection, *, former: str | None) -> None:
        """The planner takes an agent that its statistics lack for empty, and may then walk all its rows to find one.

        By default that would last until a tenth of the table had changed.
        """
        for table in metadata.tables:
            connection.exec_driver_sql(f"ALTER TABLE {table} SET (autovacuum_analyze_scale_factor = 0.001)")

    def begin_snapshot(self, connection: Connection) -> None:
        connection.exec_driver_sql("BEGIN ISOLATION LEVEL REPEATABLE READ READ ONLY")

    def begin_write(self, connection: Connection, lock_scope: LockScope, *, durable: bool, wait: bool) -> None:
        """Every commit waits for the disk: one that did not would be lost in a mere restart of the server."""
        around = [f"pg_advisory_xact_lock_shared({_lock(lock_scope[:depth])})" for depth in range(len(lock_scope))]
        locks = ", ".join([*around, f"pg_advisory_xact_lock({_lock(lock_scope)})"])
        timeout = "" if wait else "SET LOCAL lock_timeout = 1; "
        # At a stricter level, the transaction would see the moment before it waited for its lock.
        connection.exec_driver_sql(f"BEGIN ISOLATION LEVEL READ COMMITTED; {timeout}SELECT {locks}")

    def scrub(self, connection: Connection) -> None:
        """Dead rows, the write-ahead log and backups are the server's, and its administrator's to clear."""

    def is_busy(self, error: DBAPIError) -> bool:
        return isinstance(error.orig, errors.LockNotAvailable)

    def failure(self, error: DBAPIError) -> HardwonError:
        cause = error.orig
        if not isinstance(cause, psycopg.Error):
            return StoreError(f"The database {self.name} cannot be used: {cause}.")
        # The rest of a message may quote a row, or repeat the same for each address that was tried.
        reason = (cause.diag.message_primary or str(cause)).splitlines()[0].rpartition("failed: ")[2]
        reason = reason.removeprefix("FATAL:").strip().rstrip(".")
        if isinstance(cause, errors.NumericValueOutOfRange | errors.ProgramLimitExceeded):
            return InputError(f"A number or a name is too large for PostgreSQL: {reason}.")
        # The search path skips a schema that the role may not use, so its tables seem to be missing.
        shut_out = isinstance(cause, errors.UndefinedTable) and VERSION_TABLE in reason
        if shut_out or isinstance(cause, errors.InsufficientPrivilege):
            reason = f"{f'permission denied for schema {SCHEMA}' if shut_out else reason}. {_OWN_THE_SCHEMA}"
        elif reason.endswith("no password supplied"):
            reason = "no password was given. Put it in PGPASSWORD or in the URL"
        return StoreError(f"The database {self.name} cannot be used: {reason}.")


class _TextInByteOrder(PGDDLCompiler):
    """Ids and names sort as in SQLite and Python, whatever the database's locale. This holds for migrations too."""

    def get_column_specification(self, column: Column[Any], **options: Any) -> str:
        written: str = super().get_column_specification(column, **options)  # type: ignore[no-untyped-call]
        name = self.preparer.format_column(column)
        return written.replace(f"{name} TEXT", f'{name} TEXT COLLATE "C"', 1)


def _require_open(connection: psycopg.Connection[Any], *_: object) -> None:
    """Have the pool replace a connection that the server closed, without the round trip of a ping."""
    try:
        # The server's farewell comes first, and then the end of the stream.
        connection.pgconn.consume_input()
        connection.pgconn.consume_input()
    except psycopg.OperationalError as error:
        raise DisconnectionError from error


def _fetch_binary(cursor: psycopg.Cursor[Any], statement: Any, values: Any, context: DefaultExecutionContext) -> bool:
    """Run a statement that has the option `binary`. As text, its bytes would travel as hexadecimal digits."""
    if binary := bool(context.execution_options.get("binary")):
        cursor.execute(statement, values, binary=True)
    return binary


def _parse(url: str) -> dict[str, Any]:
    """No message quotes the URL: where it is malformed, any part of it may be the password."""
    address = url.partition("://")[2]
    if "@" in address and (re.search("/|[?&]password=", address.partition("@")[0]) or address.count("@") > 1):
        raise InputError("In a PostgreSQL URL, write an @ in a name or password as %40, and a / as %2F.")
    try:
        parameters = dict(conninfo_to_dict(f"postgresql://{address}"))
    except (psycopg.ProgrammingError, UnicodeError):
        raise InputError(_UNREADABLE) from None
    if str(parameters.get("port", "")).strip("0123456789,"):
        raise InputError(_UNREADABLE)
    return parameters


def _lock(lock_scope: LockScope) -> int:
    digest = hashlib.blake2b("\0".join((SCHEMA, *lock_scope)).encode(), digest_size=8).digest()
    return int.from_bytes(digest) >> 1
