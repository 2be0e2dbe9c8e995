"""Sign-ins, jobs, retention, and what large scopes and the dashboard need to be quick. No stored row changes."""

import sqlalchemy as sa
from alembic import op

revision = "0002"
down_revision = "0001"


def upgrade() -> None:
    op.create_table(
        "credit_totals",
        sa.Column("tenant", sa.Text(), nullable=False),
        sa.Column("agent", sa.Text(), nullable=False),
        sa.Column("lesson", sa.Text(), nullable=False),
        sa.Column("user", sa.Text(), nullable=False),
        sa.Column("episodes", sa.BigInteger(), nullable=False),
        sa.Column("total", sa.Double(), nullable=False),
        sa.Column("at", sa.DateTime(), nullable=False),
        sa.PrimaryKeyConstraint("tenant", "agent", "lesson", "user"),
    )
    op.create_table(
        "erasures",
        sa.Column("tenant", sa.Text(), nullable=False),
        sa.Column("agent", sa.Text(), nullable=False),
        sa.Column("count", sa.Integer(), nullable=False),
        sa.PrimaryKeyConstraint("tenant", "agent"),
        info={"derived": True},
    )
    op.create_table(
        "forecasts",
        sa.Column("tenant", sa.Text(), nullable=False),
        sa.Column("agent", sa.Text(), nullable=False),
        sa.Column("user", sa.Text(), nullable=False),
        sa.Column("answered", sa.BigInteger(), nullable=False),
        sa.Column("digest", sa.Text(), nullable=False),
        sa.Column("numbers", sa.LargeBinary(), nullable=False),
        sa.PrimaryKeyConstraint("tenant", "agent", "user"),
        info={"derived": True},
    )
    op.create_table(
        "handed_runs",
        sa.Column("tenant", sa.Text(), nullable=False),
        sa.Column("agent", sa.Text(), nullable=False),
        sa.Column("owner", sa.Text(), nullable=False),
        sa.Column("id", sa.Text(), nullable=False),
        sa.Column("user", sa.Text(), nullable=False),
        sa.Column("ticket", sa.BigInteger(), nullable=False),
        sa.Column("attempts", sa.Integer(), nullable=False),
        sa.Column("request", sa.Text()),
        sa.Column("result", sa.Text()),
        sa.Column("at", sa.DateTime(), nullable=False),
        sa.PrimaryKeyConstraint("tenant", "agent", "owner", "id"),
        info={"derived": True},
    )
    op.create_table(
        "jobs",
        sa.Column("tenant", sa.Text(), nullable=False),
        sa.Column("agent", sa.Text(), nullable=False),
        sa.Column("id", sa.Text(), nullable=False),
        sa.Column("user", sa.Text(), nullable=False),
        sa.Column("kind", sa.Text(), nullable=False),
        sa.Column("subject", sa.Text()),
        sa.Column("options", sa.JSON(), nullable=False),
        sa.Column("status", sa.Text(), nullable=False),
        sa.Column("attempts", sa.Integer(), nullable=False),
        sa.Column("error", sa.Text()),
        sa.Column("made", sa.JSON(), nullable=False),
        sa.Column("at", sa.DateTime(), nullable=False),
        sa.PrimaryKeyConstraint("tenant", "agent", "id"),
        info={"derived": True},
    )
    op.create_index("jobs_by_subject", "jobs", ["tenant", "agent", "kind", "subject"])
    op.create_table(
        "memory_cards",
        sa.Column("tenant", sa.Text(), nullable=False),
        sa.Column("agent", sa.Text(), nullable=False),
        sa.Column("user", sa.Text(), nullable=False),
        sa.Column("revision", sa.BigInteger(), nullable=False),
        sa.Column("id", sa.Text(), nullable=False),
        sa.Column("recipe", sa.BigInteger(), nullable=False),
        sa.Column("embedder", sa.Text()),
        sa.Column("session", sa.Text()),
        sa.Column("text", sa.Text(), nullable=False),
        sa.Column("labels", sa.Text(), nullable=False),
        sa.Column("head", sa.LargeBinary(), nullable=False),
        sa.Column("terms", sa.LargeBinary(), nullable=False),
        sa.Column("codes", sa.LargeBinary(), nullable=False),
        sa.PrimaryKeyConstraint("tenant", "agent", "user", "revision", "id"),
        info={"derived": True},
        sqlite_with_rowid=False,
    )
    op.create_table(
        "past_sharers",
        sa.Column("tenant", sa.Text(), nullable=False),
        sa.Column("agent", sa.Text(), nullable=False),
        sa.Column("user", sa.Text(), nullable=False),
        sa.PrimaryKeyConstraint("tenant", "agent", "user"),
    )
    op.create_table(
        "shelves",
        sa.Column("tenant", sa.Text(), nullable=False),
        sa.Column("agent", sa.Text(), nullable=False),
        sa.Column("user", sa.Text(), nullable=False),
        sa.Column("embedder", sa.Text(), nullable=False),
        sa.Column("recipe", sa.BigInteger(), nullable=False),
        sa.Column("name", sa.Text(), nullable=False),
        sa.Column("seen", sa.BigInteger(), nullable=False),
        sa.Column("epoch", sa.BigInteger(), nullable=False),
        sa.Column("size", sa.BigInteger(), nullable=False),
        sa.Column("slots", sa.BigInteger(), nullable=False),
        sa.Column("ready", sa.Boolean(), nullable=False),
        sa.PrimaryKeyConstraint("tenant", "agent", "user", "embedder", "recipe"),
        info={"derived": True},
    )
    op.create_table(
        "sign_ins",
        sa.Column("tenant", sa.Text(), nullable=False),
        sa.Column("digest", sa.Text(), nullable=False),
        sa.Column("key", sa.Text(), nullable=False),
        sa.Column("kind", sa.Text(), nullable=False),
        sa.Column("expires_at", sa.DateTime(), nullable=False),
        sa.PrimaryKeyConstraint("tenant", "digest"),
    )
    op.create_index("sign_ins_by_digest", "sign_ins", ["digest"], unique=True)
    op.create_index("sign_ins_by_expiry", "sign_ins", ["expires_at"])
    op.create_index("changes_by_subject", "changes", ["tenant", "agent", "subject", "id"])
    op.create_index(
        "episodes_by_share",
        "episodes",
        ["tenant", "agent", "share", "revision"],
        sqlite_where=sa.text("share IS NOT NULL"),
        postgresql_where=sa.text("share IS NOT NULL"),
    )
    op.create_index("episodes_by_time", "episodes", ["tenant", "agent", "at", "id"])
    op.create_index("episodes_by_user_time", "episodes", ["tenant", "agent", "user", "at", "id"])
    op.create_index(
        "episodes_by_version",
        "episodes",
        ["tenant", "agent", "workflow", "workflow_version", "at", "id"],
        sqlite_where=sa.text("workflow IS NOT NULL"),
        postgresql_where=sa.text("workflow IS NOT NULL"),
    )
    op.create_index("handovers_by_age", "handovers", ["tenant", "agent", "status", "id"])
    op.create_index("lessons_by_status", "lessons", ["tenant", "agent", "status", "id"])
    op.create_index("lessons_by_user", "lessons", ["tenant", "agent", "user", "id"])
    op.create_index(
        "lessons_under_review",
        "lessons",
        ["tenant", "agent", "status", "id"],
        sqlite_where=sa.text("review IS NOT NULL"),
        postgresql_where=sa.text("review IS NOT NULL"),
    )
    op.create_index(
        "memories_by_session",
        "memories",
        ["tenant", "agent", "user", "session", "at", "id"],
        postgresql_where=sa.text("session IS NOT NULL"),
        sqlite_where=sa.text("session IS NOT NULL"),
    )
    if op.get_bind().dialect.name == "postgresql":
        from hardwon.store import queue

        queue.install(op.get_bind())
