"""The spans behind traced episodes, and links to conversations at a provider. No stored value changes."""

import sqlalchemy as sa
from alembic import op

revision = "0004"
down_revision = "0003"


def upgrade() -> None:
    op.create_table(
        "traced_runs",
        sa.Column("tenant", sa.Text(), nullable=False),
        sa.Column("agent", sa.Text(), nullable=False),
        sa.Column("trace", sa.Text(), nullable=False),
        sa.Column("position", sa.Integer(), nullable=False, autoincrement=False),
        sa.Column("user", sa.Text(), nullable=False),
        sa.Column("at", sa.DateTime(), nullable=False),
        sa.Column("idle", sa.Boolean(), nullable=False),
        sa.Column("spans", sa.LargeBinary(), nullable=False),
        sa.PrimaryKeyConstraint("tenant", "agent", "trace", "position"),
        info={"derived": True},
    )
    op.create_index("traced_runs_by_user", "traced_runs", ["tenant", "agent", "user"])
    op.create_index("traced_runs_by_time", "traced_runs", ["tenant", "agent", "idle", "at"])
    op.create_table(
        "chat_links",
        sa.Column("tenant", sa.Text(), nullable=False),
        sa.Column("agent", sa.Text(), nullable=False),
        sa.Column("id", sa.Text(), nullable=False),
        sa.Column("user", sa.Text(), nullable=False),
        sa.Column("episode", sa.Text(), nullable=False),
        sa.Column("calls", sa.JSON(), nullable=False),
        sa.Column("at", sa.DateTime(), nullable=False),
        sa.PrimaryKeyConstraint("tenant", "agent", "id"),
    )
    op.create_index("chat_links_by_user", "chat_links", ["tenant", "agent", "user"])
