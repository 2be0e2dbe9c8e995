"""Find, create and drop database indexes."""

import secrets
from contextlib import nullcontext
from dataclasses import dataclass
from typing import Any

from sqlalchemy import ColumnElement, Connection, func, select

from hardwon.records.identity import Scope
from hardwon.store.engine.database import Database
from hardwon.store.queries.nearest.locking import transaction
from hardwon.store.schema.core import memories
from hardwon.store.schema.nearest import db_indexes
from hardwon.store.tables import rows
from hardwon.store.tables.agents import AgentState

MOST_DIMENSIONS = 4_000
"""Of a `halfvec` in an HNSW index."""
_GRAPH_BYTES_PER_VECTOR = 900
_MOST_BUILD_BYTES = 1 << 30

_TABLES = """
CREATE TABLE {name}_facts (
    slot integer PRIMARY KEY, id text COLLATE "C" NOT NULL UNIQUE, revision bigint, importance float8 NOT NULL,
    at timestamp NOT NULL, expires_at timestamp, session text COLLATE "C", tags jsonb NOT NULL, metadata jsonb NOT NULL,
    terms bytea NOT NULL);
CREATE TABLE {name}_vectors (slot integer NOT NULL, vector halfvec({dimensions}) NOT NULL);
CREATE INDEX ON {name}_vectors (slot);
CREATE TABLE {name}_words (term bigint, block integer, entries bytea NOT NULL, PRIMARY KEY (term, block));
ALTER TABLE {name}_vectors ALTER vector SET STORAGE PLAIN;
ALTER TABLE {name}_words ALTER entries SET STORAGE PLAIN
"""
_INDEXES = {
    "nearest": "vectors USING hnsw (vector halfvec_ip_ops)",
    "by_time": "facts (at)",
    "by_session": "facts (session) WHERE session IS NOT NULL",
    "by_labels": "facts USING gin (metadata jsonb_path_ops, tags jsonb_path_ops) WITH (fastupdate = off)",
}
# Erasing a user deletes their row in `shelves`. A DROP would wait for a build or a backup, where a DELETE does not.
_CLEARING = """
CREATE OR REPLACE FUNCTION clear_shelf() RETURNS trigger LANGUAGE plpgsql AS $$
DECLARE part text;
BEGIN
    FOREACH part IN ARRAY ARRAY['_facts', '_vectors', '_words'] LOOP
        part := quote_ident(TG_TABLE_SCHEMA) || '.' || quote_ident(OLD.name || part);
        CONTINUE WHEN to_regclass(part) IS NULL;
        BEGIN
            EXECUTE 'LOCK ' || part || ' NOWAIT; DROP TABLE ' || part;
        EXCEPTION WHEN lock_not_available OR insufficient_privilege THEN
            EXECUTE 'DELETE FROM ' || part;
        END;
    END LOOP;
    RETURN NULL;
END $$;
CREATE TRIGGER clear_shelf AFTER DELETE ON shelves FOR EACH ROW EXECUTE FUNCTION clear_shelf()
"""
_ABANDONED = """
SELECT tablename FROM pg_tables
WHERE schemaname = current_schema() AND tablename ~ '^shelf_[0-9a-f]{16}_(facts|vectors|words)$'
    AND left(tablename, 22) NOT IN (SELECT name FROM shelves)
"""


@dataclass(frozen=True, slots=True)
class DbIndex:
    tenant: str
    agent: str
    user: str | None
    embedder: str
    """Empty if it holds words only."""
    recipe: int
    """Of the code that cut its texts into terms."""
    name: str
    """Its tables' names start with this."""
    seen: int = -1
    """It holds every change up to this revision, and perhaps some later ones."""
    epoch: int = -1
    size: int = 0
    slots: int = 0
    """How many have been given out. None is used twice."""
    ready: bool = False

    @property
    def scope(self) -> Scope:
        return Scope(self.tenant, self.agent, self.user)

    @property
    def dimensions(self) -> int:
        return min(int(self.embedder.rpartition("/")[2] or 1), MOST_DIMENSIONS)

    def is_behind(self, state: AgentState) -> bool:
        return self.seen < state.memories or self.epoch < state.epoch


def listed(connection: Connection, within: Scope | None = None) -> list[DbIndex]:
    """Those of one agent, or all."""
    query = select(db_indexes) if within is None else select(db_indexes).where(rows.of_agent(db_indexes, within))
    return [rows.record_of(DbIndex, row) for row in connection.execute(query)]


def large_scopes(connection: Connection, least: int, within: Scope | None = None) -> dict[Scope, int]:
    """The scopes with at least so many memories of their own, and how many."""
    owner = memories.c["tenant", "agent", "user"]
    query = select(*owner, func.count().label("size")).group_by(*owner).having(func.count() >= least)
    query = query if within is None else query.where(rows.of_agent(memories, within))
    return {Scope(row.tenant, row.agent, row.user): row.size for row in connection.execute(query)}


def count_since(connection: Connection, scope: Scope, seen: int, *, at_most: int | None = None) -> int:
    """How many of the scope's own memories were written after a revision."""
    own = rows.of_agent(memories, scope) & (memories.c.user == scope.user)
    later = select(memories.c.revision).where(own, memories.c.revision > seen).limit(at_most)
    return connection.execute(select(func.count()).select_from(later.subquery())).scalar_one()


def create(connection: Connection, scope: Scope, embedder: str, recipe: int) -> DbIndex:
    """Call inside a write."""
    connection.exec_driver_sql("SELECT pg_advisory_xact_lock('shelves'::regclass::oid::integer, 0)")
    installed = "SELECT 1 FROM pg_trigger WHERE tgrelid = 'shelves'::regclass AND tgname = 'clear_shelf'"
    if not connection.exec_driver_sql(installed).first():
        connection.exec_driver_sql(_CLEARING)
    db_index = DbIndex(scope.tenant, scope.agent, scope.user, embedder, recipe, f"shelf_{secrets.token_hex(8)}")
    connection.exec_driver_sql(_TABLES.format(name=db_index.name, dimensions=db_index.dimensions))
    connection.execute(db_indexes.insert(), rows.columns_of(db_index))
    return db_index


def hold(connection: Connection, db_index: DbIndex) -> DbIndex | None:
    """The database index as it is now, locked against erasure until the transaction ends. None if it has gone."""
    row = connection.execute(select(db_indexes).where(_row_of(db_index)).with_for_update()).first()
    return None if row is None else rows.record_of(DbIndex, row)


def amend(connection: Connection, db_index: DbIndex, **columns: Any) -> None:
    connection.execute(db_indexes.update().where(_row_of(db_index)).values(columns))


def build_indexes(connection: Connection, db_index: DbIndex, *, is_pooled: bool) -> None:
    """In one go, which is several times faster than row by row, and without locking an erasure out.

    The server goes on with a build whose process has died. The upkeep lock keeps others out meanwhile. Behind a pooler
    the settings need a transaction, in which nothing is built concurrently, so there an erasure does wait.
    """
    # It will be closed rather than used again, and its settings go with it.
    connection.detach()
    passages = connection.exec_driver_sql(f"SELECT count(*) FROM {db_index.name}_vectors").scalar_one()
    room = min(passages * (2 * db_index.dimensions + _GRAPH_BYTES_PER_VECTOR), _MOST_BUILD_BYTES)
    setting, how, tidying = ("SET LOCAL", "", "ANALYZE") if is_pooled else ("SET", "CONCURRENTLY", "VACUUM ANALYZE")
    with transaction(connection) if is_pooled else nullcontext():
        # Parallel workers would take the cores that searches need, and more shared memory than a container has.
        connection.exec_driver_sql(
            f"{setting} lock_timeout = 0; {setting} statement_timeout = 0; {setting} max_parallel_maintenance_workers "
            "= 0; "
            f"SELECT set_config('maintenance_work_mem', greatest(setting::bigint, {room >> 10})::text, {is_pooled}) "
            "FROM pg_settings WHERE name = 'maintenance_work_mem'"
        )
        for index, definition in _INDEXES.items():
            name = f"{db_index.name}_{index}"
            valid = f"SELECT indisvalid FROM pg_index WHERE indexrelid = to_regclass('{name}')"
            if not connection.exec_driver_sql(valid).scalar():
                connection.exec_driver_sql(f"DROP INDEX {how} IF EXISTS {name}")
                connection.exec_driver_sql(f"CREATE INDEX {how} {name} ON {db_index.name}_{definition}")
        connection.exec_driver_sql(f"{tidying} {_tables_of(db_index)}")
    amend(connection, db_index, ready=True)


def drop(connection: Connection, db_index: DbIndex) -> None:
    """The tables are dropped rather than emptied, so that a search under way notices."""
    with transaction(connection):
        if hold(connection, db_index):
            # While this waited for a backup, every search would wait behind it.
            connection.exec_driver_sql("SET LOCAL lock_timeout = '250ms'")
            connection.exec_driver_sql(f"DROP TABLE {_tables_of(db_index)}")
            connection.execute(db_indexes.delete().where(_row_of(db_index)))


def drop_abandoned(database: Database) -> None:
    """The tables that an erasure could only empty. Those still in use are left for next time."""
    with database.read() as connection:
        for table in connection.exec_driver_sql(_ABANDONED).scalars().all():
            connection.exec_driver_sql(
                f"DO $$ BEGIN LOCK {table} NOWAIT; DROP TABLE {table}; "
                "EXCEPTION WHEN lock_not_available OR undefined_table THEN NULL; END $$"
            )


def _row_of(db_index: DbIndex) -> ColumnElement[bool]:
    return rows.of_agent(db_indexes, db_index.scope) & (db_indexes.c.name == db_index.name)


def _tables_of(db_index: DbIndex) -> str:
    return f"{db_index.name}_facts, {db_index.name}_vectors, {db_index.name}_words"
