"""What the suggestion needs to load quickly."""

from sqlalchemy import BigInteger, Index, LargeBinary, text

from hardwon.store.schema.columns import agent_table, required, user_column
from hardwon.store.schema.core import episodes

# SQLite uses a partial index only for a query that spells out its condition, with no parameter.
SHARED = text("""("user" = '' OR share IS NOT NULL)""")

Index("episodes_shared", *episodes.c["tenant", "agent", "revision"], sqlite_where=SHARED, postgresql_where=SHARED)

forecasts = agent_table(
    "forecasts",
    user_column(primary_key=True),
    required("answered", BigInteger),
    required("digest"),
    required("numbers", LargeBinary),
)
forecasts.info["derived"] = True
