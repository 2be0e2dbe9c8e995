"""The catalogue of large scopes that PostgreSQL searches itself. It stays empty on SQLite."""

from sqlalchemy import BigInteger, Boolean, Column, Index, Text

from hardwon.store.schema.columns import agent_table, required, user_column
from hardwon.store.schema.core import memories

# The stored names, here and in the tables and trigger of each index, say "shelf" for a database index.
db_indexes = agent_table(
    "shelves",
    user_column(primary_key=True),
    Column("embedder", Text, primary_key=True),
    Column("recipe", BigInteger, primary_key=True),
    required("name"),
    required("seen", BigInteger),
    required("epoch", BigInteger),
    required("size", BigInteger),
    required("slots", BigInteger),
    required("ready", Boolean),
)
db_indexes.info["derived"] = True

_in_session = memories.c.session.is_not(None)
Index(
    "memories_by_session",
    *memories.c["tenant", "agent", "user", "session", "at", "id"],
    sqlite_where=_in_session,
)
