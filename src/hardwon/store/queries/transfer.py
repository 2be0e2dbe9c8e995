"""Carry a tenant's records out of one database and into another, as JSON objects."""

from base64 import b64decode, b64encode
from collections import Counter
from collections.abc import Iterable, Iterator
from datetime import datetime
from functools import cache
from itertools import groupby
from typing import TYPE_CHECKING, Any

from sqlalchemy import JSON, Boolean, Column, Connection, Double, Integer, LargeBinary, Table, func, select
from sqlalchemy.exc import IntegrityError

from hardwon.records import inputs
from hardwon.records.errors import ConflictError, InputError
from hardwon.records.identity import Scope
from hardwon.records.limits import MAX_JSON
from hardwon.store.schema import REVISION, core, metadata
from hardwon.store.schema.columns import Moment, User
from hardwon.store.schema.runtime import approvals
from hardwon.store.tables import agents, rows
from hardwon.store.tables.agents import AgentState

if TYPE_CHECKING:
    from pydantic import TypeAdapter

Line = dict[str, Any]
_ROWS_AT_ONCE = 100
_TABLES = {
    name: table
    for name, table in metadata.tables.items()
    if "agent" in table.c and table not in (core.agents, core.removals) and not table.info.get("derived")
}


def export_lines(connection: Connection, tenant: str, *, agent: str | None, user: str | None) -> Iterator[Line]:
    """A header, a line for each row, and a last line with their number, by which a cut-off file is noticed."""
    yield {"hardwon": "export", "format": REVISION}
    count = 0
    for name, table in _TABLES.items():
        if user is not None and "user" not in table.c:
            continue
        query = select(table).where(table.c.tenant == tenant).order_by(*table.primary_key)
        query = query if agent is None else query.where(table.c.agent == agent)
        query = query if user is None else query.where(table.c.user == user)
        for row in connection.execute(query.execution_options(yield_per=_ROWS_AT_ONCE)):
            count += 1
            yield {
                "table": name,
                "row": {str(key): _dump(value) for key, value in row._mapping.items() if key != "tenant"},
            }
    yield {"end": True, "rows": count}


def import_lines(connection: Connection, tenant: str, lines: Iterable[tuple[int, Line]], name: str) -> dict[str, int]:
    """Return how many rows each table gained. A row whose id is already here is left as it is."""
    added: Counter[str] = Counter()
    scopes: set[Scope] = set()
    for (table, agent), group in groupby(_rows(lines, name), key=lambda item: (item[0], item[1]["agent"])):
        scope = Scope(tenant, agent)
        scopes.add(scope)
        agents.register(connection, scope)
        # Imported revisions follow those already here, in their own order.
        base = getattr(agents.state(connection, scope), table.name) if "revision" in table.c else 0
        for chunk in rows.chunked(row for _, row in group):
            for row in chunk:
                row["tenant"] = tenant
                if row.get("revision") is not None:
                    row["revision"] += base
            try:
                added[table.name] += rows.insert_if_absent(connection, table, chunk)
            except IntegrityError as error:
                raise ConflictError(
                    f"{name} has {table.name} of the agent {agent!r} that clash with others already here. "
                    "Nothing was imported. Import into a new database."
                ) from error
    for scope in scopes:
        _adopt(connection, scope)
    return dict(added)


def arrivals(connection: Connection, scope: Scope, before: AgentState) -> dict[str, str | None]:
    """The user of each lesson and memory that was written since."""
    return {
        row.id: row.user
        for table in (core.lessons, core.memories)
        for row in connection.execute(
            select(*table.c["id", "user"]).where(
                rows.of_agent(table, scope), table.c.revision > getattr(before, table.name)
            )
        )
    }


def _adopt(connection: Connection, scope: Scope) -> None:
    """Bring an agent's counters and embedder in line with the rows that it now has."""
    state = agents.state(connection, scope)
    values: dict[str, Any] = {"epoch": state.epoch + 1}
    embedders: set[str] = set()
    for table in (core.memories, core.episodes, core.lessons, core.workflows):
        here = rows.of_agent(table, scope)
        newest = connection.scalar(select(func.max(table.c.revision)).where(here))
        values[table.name] = max(newest or 0, getattr(state, table.name))
        embedders.update(
            connection.scalars(select(table.c.embedder).distinct().where(here, table.c.vector.is_not(None)))
        )
    embedder = state.embedder or min(embedders, default=None)
    others = embedders - {embedder}
    agents.amend(connection, scope, **values, embedder=embedder, former_embedder=min(others, default=None))


def _rows(lines: Iterable[tuple[int, Line]], name: str) -> Iterator[tuple[Table, Line]]:
    remaining = iter(lines)
    _, header = next(remaining, (0, {}))
    if header.get("hardwon") != "export":
        raise InputError(f"{name} is not a hardwon export: its first line is not an export's header.")
    if not isinstance(header.get("format"), str) or header["format"] > REVISION:
        raise InputError(f"{name} was exported by a newer hardwon (format {header.get('format')}). Upgrade hardwon.")
    for count, (number, line) in enumerate(remaining):
        if "end" in line:
            if line.get("rows") != count or next(remaining, None):
                raise InputError(f"{name} holds other rows than its line {number} counts. Nothing was imported.")
            return
        try:
            yield _row(line)
        except ValueError as error:
            raise InputError(f"{name}, line {number}: {error} Nothing was imported.") from error
    raise InputError(f"{name} is cut off: the last line of an export is missing. Nothing was imported.")


def _row(line: Line) -> tuple[Table, Line]:
    table, row = _TABLES.get(str(line.get("table"))), line.get("row")
    if table is None or not isinstance(row, dict):
        raise InputError(f"expected a row of one of these tables: {', '.join(_TABLES)}.")
    columns = [column for column in table.c if column.name != "tenant"]
    if unknown := set(row).difference(column.name for column in columns):
        raise InputError(f"{table.name} has no column {min(unknown)!r}.")
    loaded = {
        column.name: _load(column, row.get(column.name, row.get(column.info.get("if_absent")))) for column in columns
    }
    if table is approvals:
        # It names a module to import and servers to call, which a file must not choose.
        loaded["app"] = {}
    if loaded.get("vector") is not None:
        size = (loaded["embedder"] or "").rpartition("/")[2]
        if not size.isdigit() or not int(size) or not loaded["vector"] or len(loaded["vector"]) % (4 * int(size)):
            raise InputError("the vector does not have its embedder's size.")
    return table, loaded


def _dump(value: object) -> object:
    if isinstance(value, datetime):
        return value.isoformat()
    return b64encode(value).decode() if isinstance(value, bytes) else value


def _shaped(column: Column[Any], value: Any) -> Any:
    from pydantic import ValidationError

    adapter = _adapter(column)
    try:
        return adapter.dump_python(adapter.validate_python(value, extra="forbid"), mode="json")
    except ValidationError as error:
        raise InputError(f"{column.name} has the wrong shape: {error.errors()[0]['msg']}.") from None


@cache
def _adapter(column: Column[Any]) -> "TypeAdapter[Any]":
    from pydantic import TypeAdapter

    return TypeAdapter(column.info.get("shape", dict[str, Any] | list[Any]))


def _load(column: Column[Any], value: Any) -> Any:
    kind, name = column.type, column.name
    if value is None and (column.nullable or isinstance(kind, User)):
        return None
    if isinstance(kind, JSON) or "shape" in column.info:
        return _shaped(column, value)
    if isinstance(kind, Boolean):
        return inputs.flag(value, name)
    if isinstance(kind, Integer):
        return inputs.count(value, name)
    if isinstance(kind, Double):
        return inputs.number(value, name, low=-1e300)
    text = inputs.text(value, name, limit=100 * MAX_JSON, allow_empty=name != "agent")
    if isinstance(kind, Moment):
        return inputs.moment(datetime.fromisoformat(text), name)
    return b64decode(text, validate=True) if isinstance(kind, LargeBinary) else text
