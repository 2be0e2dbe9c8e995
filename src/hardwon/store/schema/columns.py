"""Column types, and the shape that every table shares."""

from datetime import UTC, datetime
from typing import Any

from sqlalchemy import JSON, Column, DateTime, Dialect, Index, MetaData, Table, Text, TypeDecorator
from sqlalchemy.schema import SchemaItem

metadata = MetaData()


class Moment(TypeDecorator[datetime]):
    """An instant, stored in UTC: SQLite would drop an offset without converting it."""

    impl = DateTime
    cache_ok = True

    def process_bind_param(self, value: datetime | None, dialect: Dialect) -> datetime | None:
        return None if value is None else value.astimezone(UTC).replace(tzinfo=None)

    def process_result_value(self, value: datetime | None, dialect: Dialect) -> datetime | None:
        return None if value is None else value.replace(tzinfo=UTC)


class User(TypeDecorator[str]):
    """A user, or None for agent-wide. None is stored as "", so that one index and one comparison serve both."""

    impl = Text
    cache_ok = True
    coerce_to_is_types = ()
    should_evaluate_none = True

    def process_bind_param(self, value: str | None, dialect: Dialect) -> str:
        return value or ""

    def process_result_value(self, value: str | None, dialect: Dialect) -> str | None:
        return value or None


def agent_table(name: str, *items: SchemaItem) -> Table:
    """A table whose key starts with the tenant and agent. Export and import carry every such table."""
    key = (Column("tenant", Text, primary_key=True), Column("agent", Text, primary_key=True))
    return Table(name, metadata, *key, *items)


def agent_index(name: str, *columns: str, unique: bool = False) -> Index:
    return Index(name, "tenant", "agent", *columns, unique=unique)


def required(name: str, kind: Any = Text) -> Column[Any]:
    return Column(name, kind, nullable=False)


def shaped(name: str, shape: Any, kind: Any = JSON) -> Column[Any]:
    """A column whose values have this Python type, which an import checks."""
    return Column(name, kind, nullable=False, info={"shape": shape})


def id_column() -> Column[str]:
    return Column("id", Text, primary_key=True)


def user_column(*, primary_key: bool = False) -> Column[str]:
    """Erasing a user deletes their rows from every table that has this column."""
    return Column("user", User, nullable=False, primary_key=primary_key)
