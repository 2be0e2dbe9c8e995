"""What the suggestion needs to load quickly."""

from sqlalchemy import BigInteger, Index, LargeBinary

from hardwon.store.schema.columns import agent_table, required, user_column
from hardwon.store.schema.core import episodes

_SHARED = episodes.c.share.is_not(None)
Index(
    "episodes_by_share",
    *episodes.c["tenant", "agent", "share", "revision"],
    sqlite_where=_SHARED,
)

forecasts = agent_table(
    "forecasts",
    user_column(primary_key=True),
    required("answered", BigInteger),
    required("digest"),
    required("numbers", LargeBinary),
)
forecasts.info["derived"] = True
