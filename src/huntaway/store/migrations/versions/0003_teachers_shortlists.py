"""A teacher keeps its shortlist. An older one has none until the trainer starts and replaces it."""

import sqlalchemy as sa
from alembic import op

revision = "0003"
down_revision = "0002"


def upgrade() -> None:
    op.add_column("teachers", sa.Column("shortlist", sa.JSON(), nullable=False, server_default="[]"))
