"""Sign-ins to the dashboard, and the indexes that keep its lists quick."""

from sqlalchemy import Column, Index, Table, Text

from hardwon.store.schema.columns import Moment, metadata, required
from hardwon.store.schema.core import changes, episodes, lessons
from hardwon.store.schema.desk import handovers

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
Index("episodes_by_user_time", *episodes.c["tenant", "agent", "user", "at", "id"])
Index(
    "episodes_by_version",
    *episodes.c["tenant", "agent", "workflow", "workflow_version", "at", "id"],
    sqlite_where=episodes.c.workflow.is_not(None),
)
Index("lessons_by_user", *lessons.c["tenant", "agent", "user", "id"])
Index("lessons_by_status", *lessons.c["tenant", "agent", "status", "id"])
Index(
    "lessons_under_review",
    *lessons.c["tenant", "agent", "status", "id"],
    sqlite_where=lessons.c.review.is_not(None),
)
Index("changes_by_subject", *changes.c["tenant", "agent", "subject", "id"])
Index("handovers_by_age", *handovers.c["tenant", "agent", "status", "id"])
