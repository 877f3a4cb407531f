"""Groups of near-duplicates. Each has a leader, which stands for the rest; a follower never has followers."""

from collections.abc import Mapping
from typing import Any

import sqlalchemy as sa

from huntaway.store.samples import samples
from huntaway.store.training import unlabelled

_group = sa.func.coalesce(samples.c.leader_id, samples.c.id)


def insert(connection: sa.Connection, row: Mapping[str, Any]) -> int:
    """Store a sample, in the group of its sighting or of the very same picture. Returns its id."""
    audit = row["audit_probability"] is not None
    # An audit sample stays its own leader, as it must be judged on its own.
    leader = None if audit else _group_of_sighting(connection, row) or _group_of_picture(connection, row)
    statement = samples.insert().returning(samples.c.id)
    return int(connection.execute(statement, {**row, "leader_id": leader}).scalar_one())


def join(connection: sa.Connection, sample_id: int, leader_id: int) -> bool:
    """Move a pool sample and its followers under a leader, unless either has changed meanwhile."""
    leading = sa.select(samples.c.id).where(samples.c.leader_id.is_(None))
    if not (
        connection.scalar(leading.where(samples.c.id == leader_id))
        and connection.scalar(leading.where(samples.c.id == sample_id, unlabelled))
    ):
        return False
    moved = (samples.c.id == sample_id) | (samples.c.leader_id == sample_id)
    connection.execute(samples.update().where(moved).values(leader_id=leader_id))
    return True


def abdicate(connection: sa.Connection, leader_id: int) -> None:
    """Hand a leader's followers to the oldest of them."""
    followers = samples.c.leader_id == leader_id
    if heir := connection.scalar(sa.select(sa.func.min(samples.c.id)).where(followers)):
        connection.execute(
            samples.update().where(followers).values(leader_id=sa.case((samples.c.id != heir, heir)))
        )


def _group_of_sighting(connection: sa.Connection, row: Mapping[str, Any]) -> int | None:
    if row["sighting_id"] is None:
        return None
    query = sa.select(_group).where(
        samples.c.task == row["task"], samples.c.sighting_id == row["sighting_id"]
    )
    leader: int | None = connection.scalar(query.limit(1))
    return leader


def _group_of_picture(connection: sa.Connection, row: Mapping[str, Any]) -> int | None:
    # The task is compared outside the query, which keeps the planner on the index of digests.
    query = sa.select(samples.c.task, _group).where(samples.c.preview == row["preview"])
    with connection.execute(query) as found:
        return next((leader for task, leader in found if task == row["task"]), None)
