"""Clearing away what deleted tasks had, in steps short enough to hold up no other writer."""

import sqlalchemy as sa

from huntaway.store.backup.copying import tables
from huntaway.store.detection import removal
from huntaway.store.files import garbage
from huntaway.store.labelling.tasks import classes, tasks
from huntaway.store.models import releases
from huntaway.store.pool import erasure
from huntaway.store.pool.samples import samples

_SAMPLES_AT_ONCE, _ROWS_AT_ONCE = 250, 5_000


def every(connection: sa.Connection) -> set[str]:
    return set(connection.scalars(sa.select(tasks.c.name).where(tasks.c.title.is_(None))))


def clear_some(connection: sa.Connection, task: str) -> bool:
    """Delete from every table that has a `task` column. Returns whether there may be more."""
    newest = sa.select(samples.c.id).filter_by(task=task).order_by(samples.c.id.desc())
    if sample_ids := connection.scalars(newest.limit(_SAMPLES_AT_ONCE)).all():
        erasure.remove(connection, sample_ids)
        return True
    if removal.clear_one_source(connection, task):
        return True
    files, more = releases.files_in_use(connection), False
    for table in reversed(tables()):
        if "task" in table.c and table is not classes and not more:
            some = sa.select(*table.primary_key).where(table.c.task == task).limit(_ROWS_AT_ONCE)
            gone = connection.execute(table.delete().where(sa.tuple_(*table.primary_key).in_(some)))
            more = gone.rowcount == _ROWS_AT_ONCE
    garbage.discard(connection, files - releases.files_in_use(connection))
    # Their ids must never be given again, as an edge may still hold a release that has them.
    connection.execute(classes.update().filter_by(task=task).where(classes.c.name != "").values(name=""))
    return more
