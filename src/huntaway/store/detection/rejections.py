"""The crops that people have labelled "not an object", which teach their sources' detectors too."""

from collections import defaultdict
from typing import NamedTuple

import sqlalchemy as sa

from huntaway.store.detection.states import detector_states
from huntaway.store.labelling.labels import labels
from huntaway.store.labelling.tasks import classes, present, tasks
from huntaway.store.labelling.training import not_audited, own_vote
from huntaway.store.pool.samples import samples
from huntaway.v1.common_pb2 import CLASS_KIND_NOT_AN_OBJECT

_MOST_OF_A_TASK, _MOST_OF_A_SOURCE = 5_000, 60


class Rejection(NamedTuple):
    id: int
    preview: str
    box_x: int
    box_y: int
    box_width: int
    box_height: int


def revisions(connection: sa.Connection) -> dict[str, int]:
    """Of the tasks that have a source with `find`. Any label changes its task's."""
    finding = sa.exists().where(detector_states.c.task == tasks.c.name)
    return dict(connection.execute(sa.select(tasks.c.name, tasks.c.revision).where(present, finding)).all())


def newest(connection: sa.Connection, task: str) -> defaultdict[int, list[Rejection]]:
    """By source id, the newest first."""
    rejected = sa.select(classes.c.id).filter_by(task=task, kind=CLASS_KIND_NOT_AN_OBJECT).scalar_subquery()
    query = (
        sa.select(samples.c.source_id, *samples.c[Rejection._fields])
        .select_from(labels.join(samples))
        .where(labels.c.task == task, labels.c.class_id == rejected, not_audited, own_vote)
        .where(samples.c.box_width > 0, samples.c.box_height > 0)
    )
    found = defaultdict[int, list[Rejection]](list)
    for row in map(
        tuple, connection.execute(query.order_by(labels.c.sample_id.desc()).limit(_MOST_OF_A_TASK))
    ):
        if len(found[row[0]]) < _MOST_OF_A_SOURCE:
            found[row[0]].append(Rejection._make(row[1:]))
    return found
