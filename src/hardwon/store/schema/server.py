"""The server's own tables. They belong to no agent, and an export leaves them out."""

from sqlalchemy import Column, Index, Integer, LargeBinary, Table, Text

from hardwon.store.schema.columns import Moment, id_column, metadata, required

keys = Table(
    "keys",
    metadata,
    Column("tenant", Text, primary_key=True),
    id_column(),
    required("name"),
    required("role"),
    Column("only_agent", Text),
    Column("only_user", Text),
    required("digest"),
    required("created_at", Moment),
    Column("revoked_at", Moment),
    Index("keys_by_digest", "digest", unique=True),
)

answers = Table(
    "answers",
    metadata,
    Column("tenant", Text, primary_key=True),
    # Digests, since a caller may put anything in an idempotency key.
    id_column(),
    required("request"),
    # None while the request runs.
    Column("status", Integer),
    Column("body", LargeBinary),
    required("at", Moment),
    Index("answers_by_age", "at"),
)
