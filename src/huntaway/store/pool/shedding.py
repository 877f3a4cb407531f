"""Which of a pool's samples may be shed, and which of those would be missed least."""

from collections.abc import Sequence
from datetime import datetime

import numpy as np
import sqlalchemy as sa

from huntaway.learning.arrays import Floats
from huntaway.store.labelling.labels import label_log
from huntaway.store.labelling.training import is_leader
from huntaway.store.models import teachers
from huntaway.store.pool.batches import leases
from huntaway.store.pool.embeddings import embeddings, load
from huntaway.store.pool.samples import samples

# Samples that wait to be embedded are spared up to this share of the limit, so that new ones get their turn.
_WAITING_SHARE = 0.1
# Look-alikes are sought among this many at a time, and at most one in four of them is shed.
_COMPARED, _DRAWN_FOR_EACH = 2_000, 4

_follower = samples.alias("follower")

_audit = sa.func.coalesce(samples.c.audit_probability, 0) > 0


def _ever_labelled(sample_id: sa.ColumnElement[int]) -> sa.Exists:
    """Even if the label was retracted, or deleting a class by mistake would cost its older pictures."""
    return sa.exists().where(label_log.c.sample_id == sample_id)


# What counts towards the limit. A near-duplicate of a labelled sample has that label.
_pooled = (samples.c.edge != "") & ~_ever_labelled(samples.c.id) & ~_ever_labelled(samples.c.leader_id)

# Not while a person is looking at it. Nor if a follower that must stay would take over, label and all.
_sheddable = (
    _pooled
    & ~sa.exists().where(leases.c.sample_id == samples.c.id)
    & ~_ever_labelled(_follower.c.id).where(_follower.c.leader_id == samples.c.id)
)


def count(connection: sa.Connection, task: str, only_audits: bool = False) -> int:
    """Of the samples that count towards the limit."""
    query = sa.select(sa.func.count()).select_from(samples).where(samples.c.task == task, _pooled)
    return connection.execute(query.where(_audit) if only_audits else query).scalar_one()


def sheddable(connection: sa.Connection, sample_ids: Sequence[int]) -> set[int]:
    return set(connection.scalars(sa.select(samples.c.id).where(samples.c.id.in_(sample_ids), _sheddable)))


def received_before(connection: sa.Connection, moment: datetime, most: int) -> Sequence[int]:
    old = sa.select(samples.c.id).where(samples.c.received < moment, _sheddable)
    return connection.scalars(old.limit(most)).all()


def likeliest_audits(connection: sa.Connection, task: str, most: int) -> Sequence[int]:
    query = sa.select(samples.c.id).where(samples.c.task == task, _sheddable, _audit)
    query = query.order_by(samples.c.audit_probability.desc(), samples.c.id)
    return connection.scalars(query.limit(most)).all()


def halve_audit_probability(connection: sa.Connection, sample_ids: Sequence[int]) -> None:
    halved = samples.update().values(audit_probability=samples.c.audit_probability / 2)
    connection.execute(halved.where(samples.c.id.in_(sample_ids)))


def most_redundant(
    connection: sa.Connection, task: str, count: int, limit: int, rng: np.random.Generator
) -> list[int]:
    """Up to `count` samples, none of them for audit, to shed from a pool with this limit.

    First near-duplicates; then a glut that has not been embedded; then those most like a newer one.
    """
    candidates = sa.select(samples.c.id).where(samples.c.task == task, _sheddable, ~_audit)
    doomed = list(connection.scalars(candidates.where(~is_leader).order_by(samples.c.id).limit(count)))
    space = next(iter(teachers.spaces(connection, task)), "")
    embedded = sa.exists().where(
        embeddings.c.sample_id == samples.c.id,
        embeddings.c.space == space,
        sa.func.length(embeddings.c.vector) > 0,
    )
    waiting = candidates.where(is_leader, ~embedded)
    if len(doomed) < count:
        size = connection.execute(sa.select(sa.func.count()).select_from(waiting.subquery())).scalar_one()
        glut = max(size - int(_WAITING_SHARE * limit), 0)
        doomed += _from_busiest_sources(connection, waiting, min(glut, count - len(doomed)))
    if wanted := count - len(doomed):
        draw = candidates.where(is_leader, embedded).order_by(sa.func.random())
        drawn = rng.permutation(
            connection.scalars(draw.limit(max(_DRAWN_FOR_EACH * wanted, _COMPARED))).all()
        )
        likeness: dict[int, float] = {}
        for some in np.array_split(drawn, max(len(drawn) // _COMPARED, 1)) if len(drawn) else ():
            ids, vectors = load(connection, space, sorted(some.tolist()))
            likeness.update(zip(ids.tolist(), likeness_to_later(vectors).tolist(), strict=True))
        doomed += sorted(likeness, key=likeness.__getitem__, reverse=True)[:wanted]
    return doomed


def likeness_to_later(vectors: Floats) -> Floats:
    """Each row's highest cosine with a later one. So of any set of look-alikes, the last scores low."""
    centred = vectors - vectors.mean(axis=0)
    unit = centred / np.maximum(np.linalg.norm(centred, axis=1, keepdims=True), 1e-12)
    likeness: Floats = np.triu(unit @ unit.T + 1, 1).max(axis=1) - 1
    return likeness


def _from_busiest_sources(connection: sa.Connection, among: sa.Select[int], count: int) -> list[int]:
    """At random within a source, and always from the source that has most left."""
    if not count:
        return []
    place = sa.func.row_number().over(
        partition_by=samples.c["source", "source_id"], order_by=sa.func.random()
    )
    placed = among.add_columns(place.label("place")).subquery()
    return list(connection.scalars(sa.select(placed.c.id).order_by(placed.c.place.desc()).limit(count)))
