"""What replicas and retention need."""

import sqlalchemy as sa
from alembic import op

revision = "0003"
down_revision = "0002"


def upgrade() -> None:
    op.create_table(
        "work_leases",
        sa.Column("name", sa.Text(), nullable=False),
        sa.Column("holder", sa.Text(), nullable=False),
        sa.Column("expires", sa.DateTime(), nullable=False),
        sa.PrimaryKeyConstraint("name", name=op.f("pk_work_leases")),
    )
    op.create_table(
        "shared_backbones",
        sa.Column("place", sa.Integer(), autoincrement=False, nullable=False),
        sa.Column("name", sa.Text(), nullable=False),
        sa.Column("space", sa.Text(), nullable=False),
        sa.Column("view_widths", sa.JSON(), nullable=False),
        sa.PrimaryKeyConstraint("place", name=op.f("pk_shared_backbones")),
    )
    op.add_column("discarded_blobs", sa.Column("claimed", sa.DateTime(), nullable=True))
    op.add_column("discarded_blobs", sa.Column("swept", sa.DateTime(), nullable=True))
    op.create_index(op.f("ix_discarded_blobs_digest"), "discarded_blobs", ["digest"], unique=False)
    op.create_index(op.f("ix_discarded_blobs_swept"), "discarded_blobs", ["swept"], unique=False)
