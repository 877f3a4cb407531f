"""A sighting has its crossings of lines, its stays in zones, and whether it may hold several objects."""

import sqlalchemy as sa
from alembic import op

revision = "0008"
down_revision = "0007"


def upgrade() -> None:
    op.add_column("sightings", sa.Column("crowded", sa.Boolean(), nullable=False, server_default=sa.false()))
    op.create_index(
        "ix_sightings_crowded",
        "sightings",
        ["task", "time"],
        sqlite_where=sa.text("crowded = 1"),
        postgresql_where=sa.text("crowded"),
    )
    number = sa.BigInteger().with_variant(sa.Integer(), "sqlite")
    op.create_table(
        "crossings",
        sa.Column("sighting", number, nullable=False),
        sa.Column("line", sa.Text(), nullable=False),
        sa.Column("place", sa.Integer(), nullable=False),
        sa.Column("time", sa.DateTime(), nullable=False),
        sa.Column("direction", sa.Text(), nullable=False),
        _of_a_sighting("crossings"),
        sa.PrimaryKeyConstraint("sighting", "line", "place", name=op.f("pk_crossings")),
    )
    op.create_index(op.f("ix_crossings_time"), "crossings", ["time"])
    op.create_table(
        "zone_stays",
        sa.Column("sighting", number, nullable=False),
        sa.Column("zone", sa.Text(), nullable=False),
        sa.Column("seconds", sa.Double(), nullable=False),
        sa.Column("time", sa.DateTime(), nullable=False),
        _of_a_sighting("zone_stays"),
        sa.PrimaryKeyConstraint("sighting", "zone", name=op.f("pk_zone_stays")),
    )
    op.create_index(op.f("ix_zone_stays_time"), "zone_stays", ["time"])


def _of_a_sighting(table: str) -> sa.ForeignKeyConstraint:
    return sa.ForeignKeyConstraint(
        ["sighting"], ["sightings.number"], name=op.f(f"fk_{table}_sighting"), ondelete="CASCADE"
    )
