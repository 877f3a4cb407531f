"""Storing samples: durably, and once each however often they are sent."""

import hashlib
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import sqlalchemy as sa

from huntaway import images
from huntaway.errors import InvalidInput
from huntaway.learning.audits import IMPORT_AUDIT_SHARE, UNAUDITED_IMPORTS
from huntaway.names import check_text, task_name
from huntaway.store import tasks
from huntaway.store.database import now
from huntaway.store.samples import box_values, sample_paths, samples, tombstones
from huntaway.store.store import Store
from huntaway.v1 import common_pb2, ingest_pb2
from huntaway.v1.ingest_pb2 import NewSample, Receipt
from huntaway_selector import groups
from huntaway_selector.fields import MAX_ID_LENGTH, time_of

MAX_SAMPLES = 256
MAX_PATH_LENGTH = 4_096


@dataclass(frozen=True)
class _Checked:
    sample: NewSample
    preview: bytes
    row: dict[str, Any]


def store_samples(store: Store, edge: str, sent: Sequence[NewSample]) -> list[Receipt]:
    if len(sent) > MAX_SAMPLES:
        raise InvalidInput(f"The call has {len(sent):,} samples; the limit is {MAX_SAMPLES}.")
    if edge:
        check_text("edge's name", edge)
    with store.database.reading() as connection:
        for task in {sample.task for sample in sent}:
            tasks.get(connection, task)
        erased = [_erased(connection, sample) for sample in sent]
    # Decoding and writing files are the slow parts, so they come before the transaction that others wait for.
    checked = [
        Receipt(outcome=ingest_pb2.OUTCOME_DELETED) if gone else _check(store, edge, sample)
        for sample, gone in zip(sent, erased, strict=True)
    ]
    with store.database.writing() as connection:
        return [each if isinstance(each, Receipt) else _record(store, connection, each) for each in checked]


def _check(store: Store, edge: str, sample: NewSample) -> _Checked | Receipt:
    origin, received = sample.origin, now()
    try:
        if not 0 <= origin.audit_probability <= 1:
            raise InvalidInput(f"The audit probability {origin.audit_probability} is not between 0 and 1.")
        if origin.path:
            check_text("path", origin.path, MAX_PATH_LENGTH)
        row = {
            "task": task_name(sample.task),
            "key": check_text("sample's key", sample.key, MAX_ID_LENGTH),
            "edge": edge,
            "source": check_text("source's name", origin.source),
            "reason": origin.reason,
            "sighting_id": check_text("sighting's id", origin.sighting_id, MAX_ID_LENGTH)
            if origin.sighting_id
            else None,
            **box_values(origin.box if origin.HasField("box") else None),
            "time": time_of(origin, received),
            "received": received,
            "audit_probability": origin.audit_probability or None,
        }
        preview = images.preview(sample.image)
    except InvalidInput as error:
        return Receipt(outcome=ingest_pb2.OUTCOME_REFUSED, problem=str(error))
    digests = {"image": store.blobs.put(sample.image), "preview": store.blobs.put(preview)}
    return _Checked(sample, preview, row | digests)


def _record(store: Store, connection: sa.Connection, checked: _Checked) -> Receipt:
    sample, row = checked.sample, checked.row
    if _erased(connection, sample):
        return Receipt(outcome=ingest_pb2.OUTCOME_DELETED)
    known = sa.select(samples.c.id).where(samples.c.task == row["task"], samples.c.key == sample.key)
    sample_id, outcome = connection.scalar(known), ingest_pb2.OUTCOME_REPEATED
    if sample_id is None:
        # An erasure of the same picture may have swept the files since they were written.
        store.blobs.put(sample.image)
        store.blobs.put(checked.preview)
        if _drawn_for_audit(connection, row):
            row["audit_probability"] = IMPORT_AUDIT_SHARE
        sample_id, outcome = groups.insert(connection, row), ingest_pb2.OUTCOME_STORED
    if sample.origin.path:
        path = {"sample_id": sample_id, "path": sample.origin.path}
        if not connection.execute(sample_paths.select().filter_by(**path)).first():
            connection.execute(sample_paths.insert(), path)
    return Receipt(outcome=outcome, sample_id=sample_id)


def _erased(connection: sa.Connection, sample: NewSample) -> bool:
    query = tombstones.select().filter_by(task=task_name(sample.task), key=sample.key)
    return connection.execute(query).first() is not None


def _drawn_for_audit(connection: sa.Connection, row: dict[str, Any]) -> bool:
    """Edges draw their own. For an import the key's hash is the die, so a second import draws the same."""
    if row["reason"] != common_pb2.REASON_IMPORTED or row["audit_probability"]:
        return False
    if int.from_bytes(hashlib.sha256(row["key"].encode()).digest()[:4]) >= IMPORT_AUDIT_SHARE * 2**32:
        return False
    enough = sa.select(samples.c.id).where(samples.c.task == row["task"]).offset(UNAUDITED_IMPORTS - 1)
    return connection.scalar(enough.limit(1)) is not None
