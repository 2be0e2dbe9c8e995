"""Check a database: its own structures, its tables against the schema, and what our records promise of each other."""

from collections.abc import Iterator
from typing import Any

from sqlalchemy import ColumnElement, Connection, Table, and_, exists, func, inspect, or_, select, text

from hardwon.store.engine.database import Database
from hardwon.store.schema import metadata
from hardwon.store.schema.core import agents, episodes, feedback, lessons, memories, removals, workflows
from hardwon.store.schema.desk import handovers
from hardwon.store.schema.indexes import search_rows
from hardwon.store.schema.runtime import approvals, pauses
from hardwon.store.schema.vendors import dakera_votes, memory_links

_INDEXED = (memories, episodes, lessons, workflows)
# Other references may dangle by design: to what was deleted, erased or pruned since.
_REFERENCES = (
    (feedback.c.episode, episodes),
    (approvals.c.episode, episodes),
    (pauses.c.id, episodes),
    (handovers.c.episode, episodes),
    (memory_links.c.memory, memories),
    (dakera_votes.c.memory, memories),
)
_OURS = "FROM pg_class c LEFT JOIN pg_index i ON i.indexrelid = c.oid WHERE c.relnamespace = to_regnamespace(:schema)"


def problems(database: Database) -> list[str]:
    """In every tenant, at one moment. It only reads, but it reads everything."""
    with database.snapshot() as connection:
        schema = database.backend.schema
        own = _postgresql(connection, schema) if database.is_postgresql else _sqlite(connection)
        # Our own queries need sound tables.
        return [*own, *_missing(connection, schema)] or list(_records(connection))


def missing(database: Database) -> list[str]:
    """Only the tables, columns and indexes, which is quick."""
    with database.snapshot() as connection:
        return list(_missing(connection, database.backend.schema))


def _sqlite(connection: Connection) -> Iterator[str]:
    found = connection.exec_driver_sql("PRAGMA integrity_check(10)").scalars()
    yield from (f"SQLite reports: {line}" for line in found if line != "ok")


def _postgresql(connection: Connection, schema: str | None) -> Iterator[str]:
    def ask(query: str) -> list[Any]:
        return list(connection.scalars(text(query), {"schema": schema}))

    # An index that is being built is not valid yet.
    building = "SELECT index_relid FROM pg_stat_progress_create_index WHERE index_relid IS NOT NULL"
    for name in ask(f"SELECT c.relname {_OURS} AND NOT i.indisvalid AND c.oid NOT IN ({building})"):
        yield f"The index {name} is not valid"
    for count in ask("SELECT checksum_failures FROM pg_stat_database WHERE datname = current_database()"):
        if count:
            yield f"PostgreSQL has read {count:,} pages with a wrong checksum"
    amcheck = "proname IN ('verify_heapam', 'bt_index_check') AND has_function_privilege(oid, 'EXECUTE')"
    if ask(f"SELECT count(DISTINCT proname) FROM pg_proc WHERE {amcheck} AND pg_function_is_visible(oid)") == [2]:
        heaps = f"(SELECT c.oid, c.relname {_OURS} AND c.relkind = 'r') t, verify_heapam(t.oid, check_toast => true) v"
        yield from ask(f"SELECT 'amcheck reports in ' || t.relname || ': ' || v.msg FROM {heaps} LIMIT 10")
        # It raises what it finds.
        btrees = "c.relkind = 'i' AND i.indisvalid AND c.relam = (SELECT oid FROM pg_am WHERE amname = 'btree')"
        ask(f"SELECT bt_index_check(c.oid)::text {_OURS} AND {btrees}")


def _missing(connection: Connection, schema: str | None) -> Iterator[str]:
    inspector = inspect(connection)
    columns, indexes = inspector.get_multi_columns(schema), inspector.get_multi_indexes(schema)
    for table in metadata.sorted_tables:
        if (schema, table.name) not in columns:
            yield f"The table {table.name} is missing"
            continue
        present = {it["name"] for it in (*columns[schema, table.name], *indexes[schema, table.name])}
        yield from (f"The column {table.name}.{it.name} is missing" for it in table.c if it.name not in present)
        yield from (f"The index {it.name} is missing" for it in table.indexes if it.name not in present)


def _records(connection: Connection) -> Iterator[str]:
    for table in _INDEXED:
        covered = exists().where(_same_agent(agents, table), agents.c[table.name] >= func.coalesce(table.c.revision, 0))
        yield from _count(connection, table, ~covered, f"{table.name} are ahead of their agent's counter")
        late = exists().where(_same_agent(agents, removals), agents.c[table.name] < removals.c.revision)
        ahead = and_(removals.c.source == table.name, late)
        yield from _count(connection, removals, ahead, f"removals of {table.name} are ahead of their agent's counter")
        yield from _vectors(connection, table)
    for column, target in _REFERENCES:
        found = exists().where(_same_agent(target, column.table), target.c.id == column)
        yield from _count(connection, column.table, ~found, f"{column.table.name} refer to missing {target.name}")
    indexed = exists().where(*(memories.c[key.name] == key for key in search_rows.primary_key))
    yield from _count(connection, search_rows, ~indexed, "search rows belong to no memory")
    other = workflows.alias()
    rival = exists().where(
        _same_agent(other, workflows),
        other.c.name == workflows.c.name,
        other.c.id != workflows.c.id,
        other.c.status == "live",
    )
    doubled = and_(workflows.c.status == "live", rival)
    yield from _count(connection, workflows, doubled, "workflow versions are live beside another of the same name")


def _vectors(connection: Connection, table: Table) -> Iterator[str]:
    size = func.length(table.c.vector)
    for embedder, length in connection.execute(select(table.c.embedder, size).distinct()).all():
        dimensions = (embedder or "").rpartition("/")[2]
        width = 4 * int(dimensions) if dimensions.isdecimal() else 0
        if (embedder, length) != (None, None) and not (width and length and length % width == 0):
            these = and_(table.c.embedder.is_not_distinct_from(embedder), size.is_not_distinct_from(length))
            yield from _count(connection, table, these, f"{table.name} have a vector of the wrong size for {embedder}")
    foreign = exists().where(
        _same_agent(agents, table),
        agents.c.former_embedder.is_(None),
        or_(agents.c.embedder.is_(None), agents.c.embedder != table.c.embedder),
    )
    stray = and_(table.c.embedder.is_not(None), foreign)
    yield from _count(connection, table, stray, f"{table.name} have a vector from another embedder than their agent's")


def _same_agent(one: Any, other: Any) -> ColumnElement[bool]:
    return and_(one.c.tenant == other.c.tenant, one.c.agent == other.c.agent)


def _count(connection: Connection, table: Table, wrong: ColumnElement[bool], what: str) -> Iterator[str]:
    where = (table.c.tenant, table.c.agent)
    for tenant, agent, count in connection.execute(select(*where, func.count()).where(wrong).group_by(*where)):
        yield f"In the agent {agent!r} of the tenant {tenant!r}, {count:,} {what}"
