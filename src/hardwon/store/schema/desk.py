"""The tables of the support desk."""

from sqlalchemy import BigInteger, Column, Integer, Text

from hardwon.store.schema.columns import Moment, agent_index, agent_table, id_column, required, shaped, user_column

handovers = agent_table(
    "handovers",
    id_column(),
    user_column(),
    required("name"),
    required("session"),
    required("episode"),
    required("topic"),
    required("message"),
    shaped("notes", list[str]),
    required("status"),
    required("created_at", Moment),
    Column("answer", Text),
    Column("answered_by", Text),
    Column("answered_at", Moment),
    Column("shared", Text),
    Column("why_private", Text),
    agent_index("handovers_by_status", "status", "user"),
    agent_index("handovers_by_episode", "episode"),
)

# It names no customer and holds none of their words, so it outlives their erasure and no order is paid back twice.
remedies = agent_table(
    "remedies",
    Column("order", Text, primary_key=True),
    # Two writers who read the same lines of an order choose the same position, and only one of them gets it.
    Column("position", Integer, primary_key=True, autoincrement=False),
    required("kind"),
    required("cents", BigInteger),
    required("item"),
    required("approval"),
    required("at", Moment),
)
