"""Lessons for one session, when each was said, and the record of observed messages. No stored value changes."""

import sqlalchemy as sa
from alembic import op

revision = "0003"
down_revision = "0002"


def upgrade() -> None:
    op.add_column("lessons", sa.Column("session", sa.Text()))
    op.add_column("lessons", sa.Column("unconfirmed", sa.Boolean()))
    op.add_column("lessons", sa.Column("confidence", sa.Double()))
    op.add_column("lessons", sa.Column("drawn_from", sa.Text()))
    op.add_column("lessons", sa.Column("said_at", sa.DateTime()))
    op.execute("UPDATE lessons SET said_at = created_at")
    op.add_column("feedback", sa.Column("facts", sa.JSON()))
    op.create_table(
        "messages",
        sa.Column("tenant", sa.Text(), nullable=False),
        sa.Column("agent", sa.Text(), nullable=False),
        sa.Column("id", sa.Text(), nullable=False),
        sa.Column("user", sa.Text(), nullable=False),
        sa.Column("session", sa.Text()),
        sa.Column("key", sa.Text()),
        sa.Column("digest", sa.Text(), nullable=False),
        sa.Column("unread", sa.Text()),
        sa.Column("said_at", sa.DateTime()),
        sa.Column("at", sa.DateTime(), nullable=False),
        sa.Column("rules", sa.JSON(), nullable=False),
        sa.Column("facts", sa.JSON(), nullable=False),
        sa.Column("error", sa.Text()),
        sa.PrimaryKeyConstraint("tenant", "agent", "id"),
    )
    op.create_index("messages_by_user", "messages", ["tenant", "agent", "user", "id"])
    op.create_index("messages_by_key", "messages", ["tenant", "agent", "user", "key"])
    op.create_table(
        "open_chats",
        sa.Column("tenant", sa.Text(), nullable=False),
        sa.Column("agent", sa.Text(), nullable=False),
        sa.Column("user", sa.Text(), nullable=False),
        sa.Column("story", sa.Text(), nullable=False),
        sa.Column("session", sa.Text(), nullable=False),
        sa.Column("at", sa.DateTime(), nullable=False),
        sa.PrimaryKeyConstraint("tenant", "agent", "user"),
    )
    op.create_index("open_chats_by_story", "open_chats", ["tenant", "agent", "story", "at"])
