"""What ties episodes to records kept elsewhere: the spans of traces, and conversations at a provider."""

from typing import Any

from sqlalchemy import Boolean, Column, Integer, LargeBinary, Text

from hardwon.store.schema.columns import Moment, agent_index, agent_table, id_column, required, shaped, user_column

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

# A provider that keeps a conversation is sent only its new messages, with an id for the rest.
chat_links = agent_table(
    "chat_links",
    id_column(),
    user_column(),
    required("episode"),
    # The id, tool and arguments of each call that waits for its result.
    shaped("calls", list[tuple[str | None, str, dict[str, Any]]]),
    required("at", Moment),
    agent_index("chat_links_by_user", "user"),
)
