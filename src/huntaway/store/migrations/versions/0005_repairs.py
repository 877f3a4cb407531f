"""What it takes to find unreadable images again, damaged releases, and networks that must forget."""

import sqlalchemy as sa
from alembic import op

revision = "0005"
down_revision = "0004"


def upgrade() -> None:
    blank = sa.text("length(vector) = 0")
    op.create_index(
        "ix_embeddings_blank",
        "embeddings",
        ["task", "space", "sample_id"],
        sqlite_where=blank,
        postgresql_where=blank,
    )
    op.add_column("releases", sa.Column("damage_found", sa.DateTime()))
    op.add_column("releases", sa.Column("damaged", sa.Boolean(), nullable=False, server_default=sa.false()))
    for name in ("label_position", "newest_sample", "removals"):
        op.add_column("deep_trainings", sa.Column(name, sa.BigInteger(), nullable=False, server_default="0"))
    # Nothing says what an older training learnt from, so all that was removed after its request counts.
    op.execute("""
        UPDATE deep_trainings SET
            label_position = (SELECT coalesce(max(position), 0) FROM label_log),
            newest_sample = (
                SELECT coalesce(max(id), 0)
                FROM (SELECT max(id) AS id FROM samples UNION SELECT max(sample_id) FROM tombstones) AS ids
            ),
            removals = (
                SELECT count(*) FROM tombstones WHERE task = deep_trainings.task AND erased < requested
            ) + (
                SELECT count(*) FROM label_log
                WHERE task = deep_trainings.task AND retracts IS NOT NULL AND time < requested
            )
    """)
