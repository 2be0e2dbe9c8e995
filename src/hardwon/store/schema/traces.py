"""The spans behind traced episodes."""

from sqlalchemy import Boolean, Column, Integer, LargeBinary, Text

from hardwon.store.schema.columns import Moment, agent_index, agent_table, required, user_column

# Kept so that a span that comes late, or in another file, can be put together with the rest of its trace.
traced_runs = agent_table(
    "traced_runs",
    Column("trace", Text, primary_key=True),
    Column("position", Integer, primary_key=True, autoincrement=False),
    user_column(),
    required("at", Moment),
    # No agent has shown up in the trace so far.
    required("idle", Boolean),
    required("spans", LargeBinary),
    agent_index("traced_runs_by_user", "user"),
    agent_index("traced_runs_by_time", "idle", "at"),
)
traced_runs.info["derived"] = True
