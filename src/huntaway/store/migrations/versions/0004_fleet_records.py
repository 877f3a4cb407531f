"""Edges, sources and sightings as records with ids, and tasks that can be renamed."""

import sqlalchemy as sa
from alembic import op

revision = "0004"
down_revision = "0003"

_NAMING = ("sightings", "source_events", "samples")


def upgrade() -> None:
    _tasks()
    _edges()
    _sources()
    for table in ("sightings", "source_events"):
        _refer_by_id(table)
    # Only added to. SQLite would rebuild the table for more, and the labels would go with the old one.
    op.add_column("samples", sa.Column("source_id", sa.Integer()))
    op.execute(f"UPDATE samples SET source_id = {_named('source_id', 'samples')} WHERE edge <> ''")


def _tasks() -> None:
    op.add_column("tasks", sa.Column("title", sa.Text()))
    op.create_table(
        "task_names",
        sa.Column("name", sa.Text(), nullable=False),
        sa.Column("task", sa.Text(), nullable=False),
        sa.ForeignKeyConstraint(["task"], ["tasks.name"], name=op.f("fk_task_names_task")),
        sa.PrimaryKeyConstraint("name", name=op.f("pk_task_names")),
    )
    op.execute("UPDATE tasks SET title = name")
    op.execute("INSERT INTO task_names SELECT name, name FROM tasks")


def _edges() -> None:
    op.execute("CREATE TABLE old_edges AS SELECT * FROM edges")
    op.drop_table("edges")
    op.create_table(
        "edges",
        sa.Column("id", sa.Integer(), nullable=False),
        sa.Column("name", sa.Text(), nullable=False),
        sa.Column("own_name", sa.Text(), nullable=False),
        sa.Column("owner", sa.Text()),
        sa.Column("created", sa.DateTime(), nullable=False),
        sa.Column("report", sa.LargeBinary(), nullable=False),
        sa.Column("seen", sa.DateTime()),
        sa.PrimaryKeyConstraint("id", name=op.f("pk_edges")),
        sa.UniqueConstraint("name", name=op.f("uq_edges_name")),
        sa.UniqueConstraint("own_name", "owner", name=op.f("uq_edges_own_name_owner")),
        sqlite_autoincrement=True,
    )
    op.execute(
        "INSERT INTO edges (name, own_name, created, report, seen) "
        "SELECT name, name, seen, report, seen FROM old_edges"
    )
    op.drop_table("old_edges")
    senders = " UNION ALL ".join(f"SELECT edge, received FROM {table}" for table in _NAMING)
    op.execute(
        sa.text(
            "INSERT INTO edges (name, own_name, created, report) SELECT edge, edge, max(received), :none "
            f"FROM ({senders} UNION ALL SELECT edge, time FROM pins) AS senders "
            "WHERE edge <> '' AND edge NOT IN (SELECT name FROM edges) GROUP BY edge"
        ).bindparams(none=b"")
    )


def _sources() -> None:
    op.create_table(
        "sources",
        sa.Column("id", sa.Integer(), nullable=False),
        sa.Column("task", sa.Text(), nullable=False),
        sa.Column("edge_id", sa.Integer()),
        sa.Column("name", sa.Text(), nullable=False),
        sa.Column("created", sa.DateTime(), nullable=False),
        sa.ForeignKeyConstraint(["task"], ["tasks.name"], name=op.f("fk_sources_task")),
        sa.ForeignKeyConstraint(["edge_id"], ["edges.id"], op.f("fk_sources_edge_id"), ondelete="SET NULL"),
        sa.PrimaryKeyConstraint("id", name=op.f("pk_sources")),
        sqlite_autoincrement=True,
    )
    op.create_table(
        "source_names",
        sa.Column("edge_id", sa.Integer(), nullable=False),
        sa.Column("task", sa.Text(), nullable=False),
        sa.Column("name", sa.Text(), nullable=False),
        sa.Column("source_id", sa.Integer(), nullable=False),
        sa.Column("former", sa.Boolean(), nullable=False),
        sa.ForeignKeyConstraint(
            ["edge_id"], ["edges.id"], op.f("fk_source_names_edge_id"), ondelete="CASCADE"
        ),
        sa.ForeignKeyConstraint(
            ["source_id"], ["sources.id"], op.f("fk_source_names_source_id"), ondelete="CASCADE"
        ),
        sa.PrimaryKeyConstraint("edge_id", "task", "name", name=op.f("pk_source_names")),
    )
    _index("sources", "edge_id")
    _index("sources", "task", "name")
    _index("source_names", "source_id")
    _index("source_names", "former")
    mentions = " UNION ALL ".join(f"SELECT task, edge, source, received FROM {table}" for table in _NAMING)
    op.execute(
        "INSERT INTO sources (task, edge_id, name, created) SELECT task, edges.id, source, min(received) "
        f"FROM ({mentions}) AS mentions JOIN edges ON edges.name = edge GROUP BY task, edges.id, source"
    )
    op.execute("INSERT INTO source_names SELECT edge_id, task, name, id, false FROM sources")


def _refer_by_id(table: str) -> None:
    for column in ("source_id", "edge_id"):
        op.add_column(table, sa.Column(column, sa.Integer()))
    op.execute(f"UPDATE {table} SET (source_id, edge_id) = {_named('source_id, edge_id', table)}")
    with op.batch_alter_table(table, table_kwargs={"sqlite_autoincrement": table == "sightings"}) as change:
        for column in ("source", "edge"):
            change.alter_column(f"{column}_id", nullable=False)
            change.drop_column(column)
        change.create_foreign_key(
            f"fk_{table}_source_id", "sources", ["source_id"], ["id"], ondelete="CASCADE"
        )
    if table == "sightings":
        op.add_column(table, sa.Column("path", sa.Text()))
        _index(table, "source_id", "time", "class_id")
    else:
        op.drop_index("ix_source_events_task_time", table)
        _index(table, "source_id", "time")


def _named(columns: str, table: str) -> str:
    """From the entry in `source_names` for a row of the table."""
    return (
        f"(SELECT {columns} FROM source_names AS n JOIN edges ON edges.id = n.edge_id "
        f"WHERE edges.name = {table}.edge AND n.task = {table}.task AND n.name = {table}.source)"
    )


def _index(table: str, *columns: str) -> None:
    op.create_index(op.f(f"ix_{table}_{'_'.join(columns)}"), table, columns)
