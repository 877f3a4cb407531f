"""Release states, projections and training sets under those names."""

import sqlalchemy as sa
from alembic import op

revision = "0002"
down_revision = "0001"


def upgrade() -> None:
    op.alter_column("deep_trainings", "syllabus", new_column_name="training_set")
    op.alter_column("teachers", "lens", new_column_name="projection")
    # A new table, as SQLite cannot rename a constraint.
    op.create_table(
        "release_states",
        sa.Column("task", sa.Text(), nullable=False),
        sa.Column("version", sa.BigInteger(), nullable=False),
        sa.Column("passed", sa.Integer(), nullable=False),
        sa.Column("best", sa.Integer(), nullable=False),
        sa.Column("settings", sa.LargeBinary(), nullable=False),
        sa.ForeignKeyConstraint(["task"], ["tasks.name"], name=op.f("fk_release_states_task")),
        sa.PrimaryKeyConstraint("task", name=op.f("pk_release_states")),
    )
    op.execute("INSERT INTO release_states SELECT task, version, passed, best, settings FROM release_lines")
    op.drop_table("release_lines")
