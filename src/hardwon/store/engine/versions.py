"""Tell which format a database is in, and bring it up to date."""

from pathlib import Path

from sqlalchemy import Column, Connection, MetaData, String, Table, inspect, select

from hardwon.records.errors import StoreError
from hardwon.store.engine.backend import Backend
from hardwon.store.schema import REVISION, VERSION_TABLE, metadata

_version = Table(VERSION_TABLE, MetaData(), Column("version_num", String(32), primary_key=True))


def is_current(connection: Connection, backend: Backend) -> bool:
    """Reads only, so that a database which is refused stays untouched."""
    return revision_of(connection, backend) == REVISION


def upgrade(connection: Connection, backend: Backend) -> None:
    """Call inside a write: of several processes that start at once, one does the work and the rest find it done."""
    revision = revision_of(connection, backend)
    if revision is None:
        backend.before_tables(connection)
        # The same tables as the migrations make, without the time it takes to import Alembic.
        metadata.create_all(connection, checkfirst=False)
        _version.create(connection)
        connection.execute(_version.insert().values(version_num=REVISION))
    elif revision != REVISION:
        migrate(connection)
    if revision != REVISION:
        backend.after_tables(connection, former=revision)


def migrate(connection: Connection, to: str = REVISION) -> None:
    from alembic import command
    from alembic.config import Config

    config = Config(attributes={"connection": connection})
    config.set_main_option("script_location", str(Path(__file__).parents[1] / "migrations").replace("%", "%%"))
    command.upgrade(config, to)


def revision_of(connection: Connection, backend: Backend) -> str | None:
    """The database's format, or None if it has no tables. Raises if it is not ours, or is newer."""
    name, tables = backend.name, inspect(connection).get_table_names(backend.schema)
    if not tables:
        return None
    revision: str | None = connection.scalar(select(_version.c.version_num)) if VERSION_TABLE in tables else None
    if revision is None:
        raise StoreError(f"{name} is not a hardwon database: it holds other tables. Choose another.")
    if not (revision.isdigit() and len(revision) == len(REVISION) and revision <= REVISION):
        raise StoreError(
            f"{name} was written by a newer hardwon (format {revision}; this one reads up to {REVISION}). "
            "Upgrade hardwon to open it."
        )
    return revision
