"""Queries that go straight to the driver, for the few where SQLAlchemy would take as long as the database."""

from collections.abc import Mapping
from typing import Any

from sqlalchemy import Connection
from sqlalchemy.exc import DBAPIError


def fetch(connection: Connection, query: str, values: Mapping[str, Any]) -> list[Any]:
    """The query is in the driver's own style, and its values are not converted."""
    driver: Any = connection.connection.driver_connection
    on_postgresql = connection.dialect.name == "postgresql"
    try:
        cursor = driver.execute(query, values, binary=True) if on_postgresql else driver.execute(query, values)
        found: list[Any] = cursor.fetchall()
    except connection.dialect.loaded_dbapi.Error as error:
        if on_postgresql and driver.broken:
            connection.invalidate()
        raise DBAPIError.instance(query, None, error, connection.dialect.loaded_dbapi.Error) from error
    return found
