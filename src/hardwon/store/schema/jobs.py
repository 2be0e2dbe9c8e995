"""The tables of background work. None is exported, and a move carries only the jobs."""

from typing import Any

from sqlalchemy import BigInteger, Column, Connection, Integer, Table, Text, event

from hardwon.records.jobs import JobKind, JobStatus
from hardwon.store import queue
from hardwon.store.schema.columns import Moment, agent_index, agent_table, id_column, required, shaped, user_column

# What Procrastinate does not keep: whose job it is, why it failed and what came of it.
jobs = agent_table(
    "jobs",
    id_column(),
    user_column(),
    shaped("kind", JobKind, Text),
    Column("subject", Text),
    shaped("options", dict[str, bool]),
    shaped("status", JobStatus, Text),
    required("attempts", Integer),
    Column("error", Text),
    shaped("made", list[str]),
    required("at", Moment),
    agent_index("jobs_by_subject", "kind", "subject"),
)

# Runs that were handed to workers, under the keys of `paid_runs`, and kept as long as those.
handed_runs = agent_table(
    "handed_runs",
    Column("owner", Text, primary_key=True),
    id_column(),
    user_column(),
    required("ticket", BigInteger),
    required("attempts", Integer),
    Column("request", Text),
    Column("result", Text),
    required("at", Moment),
)

# How many erasures an agent has had. Work that began before the last one may store no user's words.
erasures = agent_table("erasures", required("count", Integer))

for table in (jobs, handed_runs, erasures):
    table.info["derived"] = True


@event.listens_for(jobs, "after_create")
def _add_queue(table: Table, connection: Connection, **details: Any) -> None:
    """Procrastinate's own tables lie beside ours on PostgreSQL, and are not in the metadata."""
    if connection.dialect.name == "postgresql":
        queue.install(connection)
