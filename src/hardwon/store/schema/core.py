"""The tables of the learning loop."""

from typing import Any, Literal

from sqlalchemy import JSON, BigInteger, Boolean, Column, Double, Integer, LargeBinary, Text

from hardwon.records.episodes import RuleReceipt, Served, Step
from hardwon.records.lessons import Check, Origin, Status
from hardwon.records.workflows import WorkflowStatus
from hardwon.store.schema.columns import Moment, agent_index, agent_table, id_column, required, shaped, user_column

_Object = dict[str, Any]


def _indexed() -> list[Column[Any]]:
    """For rows that an in-process index holds: the vector, its maker, and the agent's counter at the last change."""
    return [Column("vector", LargeBinary), Column("embedder", Text), Column("revision", BigInteger)]


agents = agent_table(
    "agents",
    Column("embedder", Text),
    # Set while vectors of an earlier embedder remain.
    Column("former_embedder", Text),
    # Goes up when an index cannot catch up row by row, and must be built again.
    required("epoch", BigInteger),
    required("memories", BigInteger),
    required("episodes", BigInteger),
    required("lessons", BigInteger),
    required("workflows", BigInteger),
)

removals = agent_table(
    "removals",
    Column("source", Text, primary_key=True),
    Column("revision", BigInteger, primary_key=True),
    id_column(),
)

memories = agent_table(
    "memories",
    id_column(),
    user_column(),
    Column("session", Text),
    required("text"),
    shaped("metadata", _Object),
    shaped("tags", list[str]),
    required("importance", Double),
    required("at", Moment),
    Column("expires_at", Moment),
    required("created_at", Moment),
    required("updated_at", Moment),
    required("fingerprint"),
    *_indexed(),
    agent_index("memories_by_user", "user", "id"),
    agent_index("memories_by_revision", "user", "revision"),
    agent_index("memories_by_fingerprint", "fingerprint"),
)

episodes = agent_table(
    "episodes",
    id_column(),
    user_column(),
    Column("session", Text),
    Column("ref", Text),
    Column("context", Text),
    required("at", Moment),
    required("created_at", Moment),
    Column("workflow", Text),
    Column("workflow_version", Integer),
    Column("ending", Text),
    Column("tokens", BigInteger),
    Column("cost", Double),
    Column("seconds", Double),
    Column("rating", Double),
    Column("outcome_at", Moment),
    Column("success", Boolean),
    Column("score", Double),
    Column("share", Text),
    shaped("outcome_metadata", _Object),
    Column("confidence", Double),
    Column("suggestion", Text),
    Column("expected", Text),
    required("task"),
    shaped("metadata", _Object),
    Column("reply", Text),
    shaped("served", Served),
    shaped("steps", list[Step]),
    *_indexed(),
    agent_index("episodes_by_user", "user", "id"),
    agent_index("episodes_by_ref", "ref", "id"),
    agent_index("episodes_by_session", "session", "id"),
    agent_index("episodes_by_revision", "revision"),
    agent_index("episodes_by_user_revision", "user", "revision"),
)

feedback = agent_table(
    "feedback",
    id_column(),
    user_column(),
    required("episode"),
    Column("key", Text),
    Column("message", Text),
    Column("rating", Double),
    Column("edited", Text),
    required("kind"),
    required("action"),
    required("reason"),
    shaped("rules", list[RuleReceipt]),
    Column("error", Text),
    required("at", Moment),
    Column("facts", JSON, info={"shape": list[str]}),
    agent_index("feedback_by_episode", "episode", "key", unique=True),
)

# What `observe` was given. The text is kept only until it has been read.
messages = agent_table(
    "messages",
    id_column(),
    user_column(),
    Column("session", Text),
    Column("key", Text),
    required("digest"),
    Column("unread", Text),
    Column("said_at", Moment),
    required("at", Moment),
    shaped("rules", list[RuleReceipt]),
    shaped("facts", list[str]),
    Column("error", Text),
    agent_index("messages_by_user", "user", "id"),
    agent_index("messages_by_key", "user", "key"),
)

# How far each conversation has come that names neither its user nor its session.
open_chats = agent_table(
    "open_chats",
    user_column(primary_key=True),
    required("story"),
    required("session"),
    required("at", Moment),
    agent_index("open_chats_by_story", "story", "at"),
)

lessons = agent_table(
    "lessons",
    id_column(),
    user_column(),
    required("text"),
    shaped("origin", Origin, Text),
    shaped("status", Status, Text),
    required("domain"),
    required("standing", Boolean),
    Column("context", Text),
    Column("until", Moment),
    shaped("checks", list[Check]),
    Column("words", Text),
    shaped("episodes", list[str]),
    required("support", Integer),
    Column("exception_to", Text),
    Column("replaced_by", Text),
    shaped("may_conflict_with", list[str]),
    Column("review", Text),
    required("created_at", Moment),
    required("updated_at", Moment),
    *_indexed(),
    Column("session", Text),
    Column("unconfirmed", Boolean),
    Column("confidence", Double),
    Column("drawn_from", Text),
    Column("said_at", Moment, info={"if_absent": "created_at"}),
    agent_index("lessons_by_revision", "user", "revision"),
)

credits = agent_table(
    "credits",
    Column("lesson", Text, primary_key=True),
    Column("episode", Text, primary_key=True),
    user_column(),
    required("served", Boolean),
    required("probability", Double),
    required("value", Double),
    required("at", Moment),
)

workflows = agent_table(
    "workflows",
    id_column(),
    required("name"),
    required("version", Integer),
    required("text"),
    shaped("status", WorkflowStatus, Text),
    Column("parent", Integer),
    shaped("origin", Origin, Text),
    required("reason"),
    shaped("episodes", list[str]),
    Column("review", Text),
    required("created_at", Moment),
    *_indexed(),
    agent_index("workflows_by_name", "name", "version", unique=True),
)

changes = agent_table(
    "changes",
    id_column(),
    user_column(),
    required("action"),
    required("subject"),
    required("by"),
    required("reason"),
    shaped("evidence", _Object),
    shaped("edits", list[tuple[Literal["lessons", "workflows", "memories"], str, str, Any, Any]]),
    required("at", Moment),
    Column("undone_by", Text),
    agent_index("changes_by_user", "user", "id"),
)
