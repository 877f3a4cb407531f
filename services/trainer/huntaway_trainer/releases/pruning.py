"""Deleting old releases' files. There is a release for every submit, and the record of each stays."""

from datetime import timedelta

import sqlalchemy as sa

from huntaway.store.database import now
from huntaway.store.files import garbage
from huntaway.store.models import release_states
from huntaway.store.models.releases import LET_THROUGH, kept, releases

NEWEST = 50
# However many are held back, there are some to roll back to. So is the last of each day.
NEWEST_LET_THROUGH, _DAYS = 10, timedelta(days=30)


def prune(connection: sa.Connection, task: str) -> None:
    columns = releases.c["number", "created", "standing", "backbone", "basis", "head"]
    query = sa.select(*columns).where(releases.c.task == task, kept).order_by(releases.c.number)
    rows, state = connection.execute(query).all(), release_states.get(connection, task)
    through, since = [row for row in rows if row.standing in LET_THROUGH], now() - _DAYS
    daily = {row.created.date(): row for row in through if row.created > since}
    wanted = {row.number for row in (*rows[-NEWEST:], *through[-NEWEST_LET_THROUGH:], *daily.values())}
    wanted |= {state.passed, state.best, *(pin.release for pin in state.pins.values())}
    if doomed := [row for row in rows if row.number not in wanted]:
        numbers = releases.c.number.in_([row.number for row in doomed])
        connection.execute(
            releases.update().filter_by(task=task).where(numbers).values(head=None, witnesses=None)
        )
        garbage.discard(connection, {each for row in doomed for each in (row.backbone, row.basis, row.head)})
