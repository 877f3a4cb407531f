"""Sources' detectors, the frames that they learn from, and their word for each sighting."""

from typing import Any

import sqlalchemy as sa
from alembic import op

revision = "0006"
down_revision = "0005"


def upgrade() -> None:
    op.add_column("sightings", sa.Column("kind", sa.Text()))
    op.create_table(
        "frames",
        sa.Column("id", sa.BigInteger().with_variant(sa.Integer(), "sqlite"), nullable=False),
        *_of_a_source("frames"),
        *_columns(sa.Text(), "key", "footage"),
        *_columns(sa.Boolean(), "last", "held_out"),
        *_columns(sa.DateTime(), "time", "received"),
        *_columns(sa.Integer(), "source_width", "source_height"),
        *_columns(sa.Text(), "image", "person", "submission", nullable=True),
        *_columns(sa.LargeBinary(), "thumbnail", "pretrained", "motion", "drawn", nullable=True),
        *_columns(sa.LargeBinary(), "corrected", "removed", nullable=True),
        sa.Column("corrected_for", sa.JSON()),
        sa.Column("corrections", sa.Integer()),
        sa.PrimaryKeyConstraint("id", name=op.f("pk_frames")),
        sa.UniqueConstraint("task", "key", name=op.f("uq_frames_task_key")),
        sqlite_autoincrement=True,
    )
    op.create_table(
        "detector_states",
        *_of_a_source("detector_states"),
        *_columns(sa.BigInteger(), "version", "revision", "requests"),
        *_columns(sa.Text(), "footage", "pinned_by", "note", "rejections"),
        *_columns(sa.Integer(), "passed", "pinned", "phase", "done", "total", "erasures"),
        sa.Column("find", sa.JSON(), nullable=False),
        sa.Column("due", sa.DateTime()),
        sa.Column("rests_until", sa.DateTime(), nullable=False),
        sa.PrimaryKeyConstraint("source_id", name=op.f("pk_detector_states")),
    )
    op.create_table(
        "detectors",
        *_of_a_source("detectors"),
        *_columns(sa.Integer(), "number", "erasures"),
        *_columns(sa.Text(), "model", "weights", nullable=True),
        sa.Column("content", sa.LargeBinary(), nullable=False),
        sa.PrimaryKeyConstraint("source_id", "number", name=op.f("pk_detectors")),
    )
    for table, columns in (
        ("frames", ("source_id", "received", "image")),
        ("detector_states", ("task", "due")),
        ("detectors", ("model", "weights")),
    ):
        for column in columns:
            op.create_index(op.f(f"ix_{table}_{column}"), table, [column])


def _columns(kind: sa.types.TypeEngine[Any], *names: str, nullable: bool = False) -> list[sa.Column[Any]]:
    return [sa.Column(name, kind, nullable=nullable) for name in names]


def _of_a_source(table: str) -> list[sa.schema.SchemaItem]:
    return [
        sa.Column("task", sa.Text(), nullable=False),
        sa.Column("source_id", sa.Integer(), nullable=False, autoincrement=False),
        sa.ForeignKeyConstraint(["task"], ["tasks.name"], name=op.f(f"fk_{table}_task")),
        sa.ForeignKeyConstraint(
            ["source_id"], ["sources.id"], name=op.f(f"fk_{table}_source_id"), ondelete="CASCADE"
        ),
    ]
