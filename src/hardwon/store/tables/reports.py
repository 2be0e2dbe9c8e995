"""Read and write kept reports."""

from collections.abc import Mapping, Sequence
from typing import Any

from sqlalchemy import Connection, select

from hardwon.records.errors import NotFoundError
from hardwon.records.identity import Scope
from hardwon.records.reports import KeptReport
from hardwon.store.schema.core import episodes, lessons
from hardwon.store.schema.reports import report_texts, reports
from hardwon.store.tables import rows


def insert(
    connection: Connection,
    scope: Scope,
    entry: KeptReport,
    body: Mapping[str, Any],
    texts: Sequence[tuple[str, str | None]],
) -> None:
    """Each text comes with the id of its episode or lesson. It is left out if that has been erased meanwhile."""
    connection.execute(reports.insert(), rows.key(scope) | rows.columns_of(entry) | {"body": body})
    sources = {source for _, source in texts if source}
    owners = {
        row.id: row.user
        for table in (episodes, lessons)
        for row in rows.by_ids(connection, select(*table.c["id", "user"]).where(rows.of_agent(table, scope)), sources)
    }
    kept = [
        rows.key(scope) | {"report": entry.id, "number": number, "user": entry.user or owners[source], "text": text}
        for number, (text, source) in enumerate(texts)
        if source in owners
    ]
    if kept:
        connection.execute(report_texts.insert(), kept)


def get(connection: Connection, scope: Scope, id: str) -> tuple[dict[str, Any], dict[int, str]]:
    """The body, and the texts that remain by their numbers."""
    body = connection.scalar(
        select(reports.c.body).where(rows.of_agent(reports, scope), reports.c.user == scope.user, reports.c.id == id)
    )
    if body is None:
        raise NotFoundError(f"There is no kept report {id!r} for this agent and user.")
    query = select(*report_texts.c["number", "text"]).where(
        rows.of_agent(report_texts, scope), report_texts.c.report == id
    )
    return body, {row.number: row.text for row in connection.execute(query)}


def entries(connection: Connection, scope: Scope) -> list[KeptReport]:
    """Newest first. A report on everyone quotes everyone, so a user sees only those on themselves."""
    query = select(*reports.c["id", "user", "at", "episodes", "successes"]).where(
        rows.of_agent(reports, scope), reports.c.user == scope.user
    )
    return [rows.record_of(KeptReport, row) for row in connection.execute(query.order_by(reports.c.id.desc()))]
