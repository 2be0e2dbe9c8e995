"""Work behind a pooler, where each transaction may run in another server session, which other programs use too.

Nothing may be left in a session, so no statement is prepared, and the settings are made anew in each transaction.
"""

from typing import Any, Self

import psycopg
from psycopg.pq import TransactionStatus

WHO_ANSWERS = "SELECT pg_backend_pid()"
"""A pooler gives its clients a process id of its own making, and not this one."""


def cursor_with(settings: str) -> type[psycopg.Cursor[Any]]:
    """For a connection that commits each statement unless it is told BEGIN."""

    class PooledCursor(psycopg.Cursor[Any]):
        def execute(self, query: Any, params: Any = None, **options: Any) -> Self:
            if self.connection.info.transaction_status != TransactionStatus.IDLE:
                return super().execute(query, params, **options)
            if isinstance(query, str) and query.startswith("BEGIN"):
                begin, _, rest = query.partition(";")
                return super().execute(f"{begin}; {settings}; {rest}".encode())
            psycopg.Cursor(self.connection).execute(f"BEGIN; {settings}".encode())
            try:
                return super().execute(query, params, **options)
            finally:
                # After an error this rolls back.
                if not self.connection.broken:
                    self.connection.commit()

    return PooledCursor


def async_cursor_with(settings: str) -> type[psycopg.AsyncCursor[Any]]:
    """For a connection whose first statement begins a transaction, as the queue's do."""

    class PooledCursor(psycopg.AsyncCursor[Any]):
        async def execute(self, query: Any, params: Any = None, **options: Any) -> Self:
            if self.connection.info.transaction_status == TransactionStatus.IDLE:
                await super().execute(settings.encode())
            return await super().execute(query, params, **options)

    return PooledCursor
