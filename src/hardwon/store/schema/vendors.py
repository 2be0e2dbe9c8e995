"""What Dakera's and Papr's clients keep beside their memories, which are ordinary ones."""

from typing import Any

from sqlalchemy import Boolean, Column, Double, Integer, Text

from hardwon.store.schema.columns import Moment, agent_index, agent_table, id_column, required, shaped, user_column

_Object = dict[str, Any]

memory_links = agent_table(
    "mirrors",
    Column("memory", Text, primary_key=True),
    Column("digest", Text, primary_key=True),
    user_column(),
    required("dialect"),
    required("kind"),
    Column("record", Text),
    Column("label", Text),
    required("trusted", Boolean),
    agent_index("mirrors_by_record", "record"),
    agent_index("mirrors_by_label", "label"),
)

dakera_votes = agent_table(
    "dakera_votes",
    id_column(),
    user_column(),
    required("memory"),
    required("signal"),
    required("old_importance", Double),
    required("new_importance", Double),
    required("at", Moment),
    agent_index("dakera_votes_by_memory", "memory", "id"),
)

dakera_sessions = agent_table(
    "dakera_sessions",
    id_column(),
    user_column(),
    shaped("metadata", _Object),
    Column("summary", Text),
    Column("idle_timeout", Integer),
    required("started_at", Moment),
    required("touched_at", Moment),
    Column("ended_at", Moment),
)

papr_users = agent_table(
    "papr_users",
    id_column(),
    user_column(),
    Column("email", Text),
    shaped("metadata", _Object),
    required("created_at", Moment),
    required("updated_at", Moment),
    agent_index("papr_users_by_user", "user", unique=True),
)

papr_searches = agent_table(
    "papr_searches",
    id_column(),
    user_column(),
    required("query"),
    required("at", Moment),
    agent_index("papr_searches_by_time", "at"),
)

papr_feedback = agent_table(
    "papr_feedback",
    id_column(),
    user_column(),
    required("search"),
    shaped("details", _Object),
    required("at", Moment),
)
