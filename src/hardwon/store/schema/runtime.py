"""The tables of the agent runtime."""

from typing import Any

from sqlalchemy import BigInteger, Column, Text

from hardwon.records.approvals import ApprovalStatus
from hardwon.store.schema.columns import Moment, agent_index, agent_table, id_column, required, shaped, user_column

_Object = dict[str, Any]

sessions = agent_table(
    "sessions",
    user_column(primary_key=True),
    Column("name", Text, primary_key=True),
    # Pairs rather than an object, since not every database keeps the order of keys.
    shaped("facts", list[tuple[str, str]]),
    shaped("history", list[tuple[str, str, str]]),
    required("steps", BigInteger),
)

# A message that is paused for approvals, under its episode's id.
pauses = agent_table("pauses", id_column(), user_column(), shaped("progress", _Object))

approvals = agent_table(
    "approvals",
    id_column(),
    user_column(),
    required("session"),
    required("episode"),
    required("tool"),
    shaped("arguments", _Object),
    shaped("status", ApprovalStatus, Text),
    required("created_at", Moment),
    Column("decided_at", Moment),
    Column("decided_by", Text),
    required("reason"),
    shaped("lessons", list[str]),
    # The process that runs the tool, and when its time is up.
    Column("runner", Text),
    Column("deadline", Moment),
    shaped("returned", list[Any]),
    Column("error", Text),
    shaped("app", _Object),
    agent_index("approvals_by_status", "status", "id"),
    agent_index("approvals_by_session", "user", "session", "status"),
    agent_index("approvals_by_episode", "episode"),
)
