"""The tables of the agent runtime."""

from sqlalchemy import JSON, BigInteger, Column, Text

from hardwon.store.schema.columns import Moment, agent_index, agent_table, id_column, required, user_column

sessions = agent_table(
    "sessions",
    user_column(primary_key=True),
    Column("name", Text, primary_key=True),
    # Pairs rather than an object, since not every database keeps the order of keys.
    required("facts", JSON),
    required("history", JSON),
    required("steps", BigInteger),
)

# A message that is paused for approvals, under its episode's id.
pauses = agent_table("pauses", id_column(), user_column(), required("progress", JSON))

approvals = agent_table(
    "approvals",
    id_column(),
    user_column(),
    required("session"),
    required("episode"),
    required("tool"),
    required("arguments", JSON),
    required("status"),
    required("created_at", Moment),
    Column("decided_at", Moment),
    Column("decided_by", Text),
    required("reason"),
    required("lessons", JSON),
    # The process that runs the tool, and when its time is up.
    Column("runner", Text),
    Column("deadline", Moment),
    required("returned", JSON),
    Column("error", Text),
    required("app", JSON),
    agent_index("approvals_by_status", "status", "id"),
    agent_index("approvals_by_session", "user", "session", "status"),
    agent_index("approvals_by_episode", "episode"),
)
