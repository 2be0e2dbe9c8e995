"""Try what hardwon needs of a database, without changing it."""

from sqlalchemy import false

from hardwon.records.errors import StoreError
from hardwon.records.identity import Scope
from hardwon.store.engine.database import Database
from hardwon.store.schema import core
from hardwon.store.tables import agents
from hardwon.store.tables.agents import AgentState

_MAY_SET_UP = """
SELECT NOT current_setting('transaction_read_only')::bool,
    current_setting('is_superuser')::bool OR EXISTS (SELECT FROM pg_extension WHERE extname = 'vector'),
    coalesce(has_schema_privilege(to_regnamespace(%(schema)s), 'CREATE'),
        has_database_privilege(current_database(), 'CREATE'))
"""


def engine(database: Database) -> str:
    """Its name and version, once it is sure to have what we need."""
    with database.read() as connection:
        if not database.is_postgresql:
            return f"SQLite {connection.exec_driver_sql('SELECT sqlite_version()').scalar()}"
        database.backend.accept(connection)
        return f"PostgreSQL {connection.exec_driver_sql('SHOW server_version').scalar()} with pgvector"


def try_writing(database: Database) -> None:
    """Take a write lock and change no row. No tenant has an empty name, so on PostgreSQL nobody has to wait."""
    with database.within("").write() as connection:
        connection.execute(core.agents.update().where(false()).values(epoch=0))


def require_room(database: Database) -> None:
    """For a database with no tables yet: make sure that this role could make them."""
    if not database.is_postgresql:
        return
    with database.read() as connection:
        schema = database.backend.schema
        writable, has_vector, may_create = connection.exec_driver_sql(_MAY_SET_UP, {"schema": schema}).one()
    if not writable:
        raise StoreError(f"{database.name} is read-only. Name the primary server.")
    if not has_vector:
        raise StoreError(f"pgvector is not switched on in {database.name}. Have a superuser `CREATE EXTENSION vector`.")
    if not may_create:
        raise StoreError(f"This role cannot make tables in {database.name}. Give it a schema `{schema}` of its own.")


def agent_states(database: Database, tenant: str) -> dict[str, AgentState]:
    with database.snapshot() as connection:
        return {name: agents.state(connection, Scope(tenant, name)) for name in agents.names(connection, tenant)}
