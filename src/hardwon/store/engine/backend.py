"""What `Database` needs from a kind of database. `sqlite.py` and `postgresql.py` each hold one."""

import json
from functools import partial
from pathlib import Path
from typing import Protocol

from sqlalchemy import Connection, Engine
from sqlalchemy.exc import DBAPIError

from hardwon.records.errors import HardwonError

LockScope = tuple[str, ...]
"""What a write may touch: () is everything, then a tenant, then one of its agents."""

dump_json = partial(json.dumps, ensure_ascii=False, separators=(",", ":"))


class Backend(Protocol):
    engine: Engine
    """Its connections begin no transaction by themselves."""
    name: str
    """For messages, so it holds no password."""
    path: Path | None
    schema: str | None
    is_pooled: bool
    has_lock_scopes: bool
    """Whether writers in different lock scopes may go at once."""

    def accept(self, connection: Connection) -> None:
        """Check and set up what is needed on each opening, once the database is known to be ours or empty."""

    def before_tables(self, connection: Connection) -> None:
        """Set up what the tables of a new database need."""

    def after_tables(self, connection: Connection, *, former: str | None) -> None:
        """Add what the metadata cannot say, once the tables are made or have been migrated from a former format."""

    def begin_snapshot(self, connection: Connection) -> None: ...

    def begin_write(self, connection: Connection, lock_scope: LockScope, *, durable: bool, wait: bool) -> None:
        """Returns when no other write that overlaps the lock scope is under way."""

    def scrub(self, connection: Connection) -> None: ...

    def is_busy(self, error: DBAPIError) -> bool: ...

    def failure(self, error: DBAPIError) -> HardwonError: ...
