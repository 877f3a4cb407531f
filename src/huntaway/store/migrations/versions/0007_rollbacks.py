"""A pin says which release it was rolled back from. Older ones count as plain pins."""

import sqlalchemy as sa
from alembic import op

revision = "0007"
down_revision = "0006"


def upgrade() -> None:
    op.add_column("pins", sa.Column("rolled_back_from", sa.Integer(), nullable=False, server_default="0"))
