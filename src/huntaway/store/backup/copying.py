"""Copying every record from one database to another of either kind."""

import contextlib
import importlib
import pkgutil

import sqlalchemy as sa

import huntaway.store
from huntaway.errors import Conflict
from huntaway.store.database import insert_new, metadata, upsert
from huntaway.store.fleet.edges import edges
from huntaway.store.labelling import tasks
from huntaway.store.tokens import good, tokens

# Few, as a row can hold megabytes.
_ROWS_AT_ONCE = 500
# Services, their set-up and waiting edges write these before anyone has done any work.
_SET_UP = {"tokens", "tasks", "task_names", "edges"}
_SEQUENCE = "pg_get_serial_sequence(:table, :column)"


def tables() -> list[sa.Table]:
    """All that are worth copying, each after those that it refers to."""
    for module in pkgutil.walk_packages(huntaway.store.__path__, "huntaway.store."):
        if ".migrations" not in module.name:
            importlib.import_module(module.name)
    return [table for table in metadata.sorted_tables if not table.info.get("transient")]


def check_unused(connection: sa.Connection) -> None:
    """Refuse a database in which a copy would overwrite something."""
    for table in tables():
        rows = sa.exists().select_from(table)
        if table is tasks.classes:
            rows = rows.where(table.c.kind.not_in(tasks.BUILT_IN_CLASSES))
        if table.name not in _SET_UP and connection.scalar(sa.select(rows)):
            raise Conflict(
                f"This store already has {table.name.replace('_', ' ')}, and nothing was changed. "
                "Restore into a new data folder or an empty database."
            )


def copy(source: sa.Connection, target: sa.Connection) -> None:
    check_unused(target)
    own_tasks = tasks.every(target)
    # Their ids may be the source's too. Edges come back with their next reports.
    for table in (tasks.classes, tasks.task_names, tasks.tasks, edges):
        target.execute(table.delete())
    for table in tables():
        _copy_rows(source, target, table)
        if (column := table.autoincrement_column) is not None:
            _skip_ids(target, column, _last_id(source, column))
    # A token that either has revoked is revoked. Otherwise the target's row stays.
    upsert(target, tokens, [row._asdict() for row in source.execute(tokens.select().where(~good))])
    for task in own_tasks:
        # The copy may have a task of that name.
        with contextlib.suppress(Conflict):
            tasks.create(target, task.title, task.strategy)


def _copy_rows(source: sa.Connection, target: sa.Connection, table: sa.Table) -> None:
    # A row may refer to a later one of its own table, so those references are filled in afterwards.
    inward = [key.parent for key in table.foreign_keys if key.column.table is table]
    blank = {column.name: None for column in inward}
    streamed = {"yield_per": _ROWS_AT_ONCE}
    in_order = table.select().order_by(*table.primary_key)
    for part in source.execute(in_order, execution_options=streamed).mappings().partitions():
        rows = [{**row, **blank} for row in part]
        if table is tokens:
            insert_new(target, table, rows)
        else:
            target.execute(table.insert(), rows)
    for column in inward:
        keys = [key.label(f"old_{key.name}") for key in table.primary_key]
        fill = table.update().where(*(key == sa.bindparam(f"old_{key.name}") for key in table.primary_key))
        referring = sa.select(*keys, column).where(column.is_not(None))
        for part in source.execute(referring, execution_options=streamed).mappings().partitions():
            target.execute(fill, [dict(row) for row in part])


def _last_id(connection: sa.Connection, column: sa.Column[int]) -> int:
    """The highest that was ever given. Its row may be gone, while the label log still names it."""
    if connection.dialect.name == "sqlite":
        query = "SELECT seq FROM sqlite_sequence WHERE name = :table"
    else:
        query = f"SELECT pg_sequence_last_value({_SEQUENCE})"
    given = connection.scalar(sa.text(query), {"table": column.table.name, "column": column.name})
    return max(given or 0, connection.scalar(sa.select(sa.func.max(column))) or 0)


def _skip_ids(connection: sa.Connection, column: sa.Column[int], last: int) -> None:
    values = {
        "table": column.table.name,
        "column": column.name,
        "last": max(last, _last_id(connection, column)),
    }
    if not values["last"]:
        return
    if connection.dialect.name != "sqlite":
        connection.execute(sa.text(f"SELECT setval({_SEQUENCE}, :last)"), values)
    elif column.table.dialect_options["sqlite"]["autoincrement"]:
        connection.execute(sa.text("DELETE FROM sqlite_sequence WHERE name = :table"), values)
        connection.execute(sa.text("INSERT INTO sqlite_sequence VALUES (:table, :last)"), values)
