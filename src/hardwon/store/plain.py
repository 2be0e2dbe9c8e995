"""Read lessons from a SQLite file with the standard library alone, for a process that has no time for SQLAlchemy."""

import json
import os
import sqlite3
import time
from collections.abc import Sequence
from contextlib import closing
from typing import Any, NamedTuple

_IN_FORCE = """
    SELECT id, agent, text, domain, checks, session, standing, support, exception_to, may_conflict_with, until,
        embedder, vector
    FROM lessons
    WHERE tenant = 'default' AND agent IN (SELECT value FROM json_each(?)) AND user = '' AND status = 'active'
        AND (session IS NULL OR session = ?) AND (until IS NULL OR until > ?)
    ORDER BY id DESC
"""


class PlainLesson(NamedTuple):
    id: str
    agent: str
    text: str
    domain: str
    checks: list[dict[str, Any]]
    session: str | None
    standing: bool
    support: int
    exception_to: str | None
    may_conflict_with: list[str]
    until: str | None
    embedder: str | None
    vector: bytes | None


def lessons_in_force(file: str, agents: Sequence[str], session: str) -> list[PlainLesson]:
    """The agent-wide ones, newest first."""
    moment = time.strftime("%Y-%m-%d %H:%M:%S", time.gmtime())
    rows = [PlainLesson(*row) for row in _rows(file, _IN_FORCE, json.dumps(agents), session, moment)]
    return [
        it._replace(checks=json.loads(str(it.checks)), may_conflict_with=json.loads(str(it.may_conflict_with)))
        for it in rows
    ]


def has_agent(file: str, name: str) -> bool:
    return bool(_rows(file, "SELECT 1 FROM agents WHERE tenant = 'default' AND agent = ?", name))


def _rows(file: str, query: str, *values: str) -> list[Any]:
    """Readers of a write-ahead log do not wait for a writer."""
    if not os.path.exists(file):
        return []
    with closing(sqlite3.connect(file, timeout=1)) as connection:
        # Another process may be creating the tables just now.
        is_made = connection.execute("SELECT 1 FROM sqlite_master WHERE name = 'lessons'").fetchone()
        return connection.execute(query, values).fetchall() if is_made else []
