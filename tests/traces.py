"""Look for what a database still holds."""

from pathlib import Path

import psycopg
from psycopg import sql


def stored_bytes(db):
    """Every byte of a SQLite database's files. Of PostgreSQL, every live value: its files are the server's."""
    if isinstance(db, Path):
        return b"\0".join(file.read_bytes() for file in db.parent.glob(f"{db.name}*"))
    with psycopg.connect(db) as connection:
        tables = connection.execute("SELECT schemaname, tablename FROM pg_tables WHERE schemaname = 'hardwon'")
        return b"\0".join(
            value if isinstance(value, bytes) else str(value).encode()
            for table in tables.fetchall()
            for row in connection.execute(sql.SQL("SELECT * FROM {}").format(sql.Identifier(*table)))
            for value in row
        )
