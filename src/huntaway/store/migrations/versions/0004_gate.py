"""The gate, pins and deep training."""

import sqlalchemy as sa
from alembic import op

revision = "0004"
down_revision = "0003"


def upgrade() -> None:
    op.drop_table("live_releases")
    op.drop_table("releases")
    op.create_table(
        "deep_trainings",
        sa.Column("id", sa.Integer(), nullable=False),
        sa.Column("task", sa.Text(), nullable=False),
        sa.Column("kind", sa.Integer(), nullable=False),
        sa.Column("state", sa.Integer(), nullable=False),
        sa.Column("person", sa.Text(), nullable=False),
        sa.Column("requested", sa.DateTime(), nullable=False),
        sa.Column("step", sa.Integer(), server_default="0", nullable=False),
        sa.Column("steps", sa.Integer(), server_default="0", nullable=False),
        sa.Column("device", sa.Text(), server_default="", nullable=False),
        sa.Column("release", sa.Integer(), server_default="0", nullable=False),
        sa.Column("outcome", sa.Text(), server_default="", nullable=False),
        sa.Column("labels", sa.Integer(), nullable=False),
        sa.Column("job", sa.Integer(), server_default="0", nullable=False),
        sa.Column("starts", sa.Integer(), server_default="0", nullable=False),
        sa.Column("base_name", sa.Text(), nullable=True),
        sa.Column("base_space", sa.Text(), nullable=True),
        sa.Column("syllabus", sa.Text(), nullable=True),
        sa.Column("checkpoint", sa.Text(), nullable=True),
        sa.Column("weights", sa.Text(), nullable=True),
        sa.Column("space", sa.Text(), nullable=True),
        sa.ForeignKeyConstraint(["task"], ["tasks.name"], name=op.f("fk_deep_trainings_task")),
        sa.PrimaryKeyConstraint("id", name=op.f("pk_deep_trainings")),
    )
    op.create_index(op.f("ix_deep_trainings_state"), "deep_trainings", ["state"], unique=False)
    op.create_index(op.f("ix_deep_trainings_task"), "deep_trainings", ["task"], unique=False)
    op.create_table(
        "release_lines",
        sa.Column("task", sa.Text(), nullable=False),
        sa.Column("version", sa.BigInteger(), nullable=False),
        sa.Column("passed", sa.Integer(), nullable=False),
        sa.Column("best", sa.Integer(), nullable=False),
        sa.Column("settings", sa.LargeBinary(), nullable=False),
        sa.ForeignKeyConstraint(["task"], ["tasks.name"], name=op.f("fk_release_lines_task")),
        sa.PrimaryKeyConstraint("task", name=op.f("pk_release_lines")),
    )
    op.create_table(
        "releases",
        sa.Column("task", sa.Text(), nullable=False),
        sa.Column("number", sa.Integer(), autoincrement=False, nullable=False),
        sa.Column("created", sa.DateTime(), nullable=False),
        sa.Column("revision", sa.BigInteger(), nullable=False),
        sa.Column("standing", sa.Integer(), nullable=False),
        sa.Column("backbone", sa.Text(), nullable=False),
        sa.Column("head", sa.Text(), nullable=True),
        sa.Column("verdict", sa.LargeBinary(), nullable=False),
        sa.Column("content", sa.LargeBinary(), nullable=False),
        sa.Column("witnesses", sa.LargeBinary(), nullable=True),
        sa.ForeignKeyConstraint(["task"], ["tasks.name"], name=op.f("fk_releases_task")),
        sa.PrimaryKeyConstraint("task", "number", name=op.f("pk_releases")),
    )
    op.create_index(op.f("ix_releases_head"), "releases", ["head"], unique=False)
    op.create_table(
        "pins",
        sa.Column("task", sa.Text(), nullable=False),
        sa.Column("edge", sa.Text(), nullable=False),
        sa.Column("number", sa.Integer(), nullable=False),
        sa.Column("person", sa.Text(), nullable=False),
        sa.Column("time", sa.DateTime(), nullable=False),
        sa.ForeignKeyConstraint(
            ["task", "number"], ["releases.task", "releases.number"], name=op.f("fk_pins_task_number")
        ),
        sa.PrimaryKeyConstraint("task", "edge", name=op.f("pk_pins")),
    )
