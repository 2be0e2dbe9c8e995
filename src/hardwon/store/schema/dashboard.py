"""Sign-ins to the dashboard, and the indexes that keep its lists quick."""

from sqlalchemy import Column, Index, Table, Text

from hardwon.store.schema.columns import Moment, metadata, required
from hardwon.store.schema.core import episodes

# It belongs to no agent, so an export leaves it out.
sign_ins = Table(
    "sign_ins",
    metadata,
    Column("tenant", Text, primary_key=True),
    Column("digest", Text, primary_key=True),
    required("key"),
    required("kind"),
    required("expires_at", Moment),
    Index("sign_ins_by_digest", "digest", unique=True),
    Index("sign_ins_by_expiry", "expires_at"),
)

Index("episodes_by_time", *episodes.c["tenant", "agent", "at", "id"])
