"""Storing samples: durably, and once each however often they are sent."""

import hashlib
from collections.abc import Callable, Collection, Iterable, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field
from functools import partial
from typing import Any

from huntaway import images, machine
from huntaway.errors import HuntawayError, InvalidInput
from huntaway.learning.audits import IMPORT_AUDIT_SHARE, UNAUDITED_IMPORTS
from huntaway.names import check_text, task_name
from huntaway.store.database import Connection, now
from huntaway.store.files import garbage
from huntaway.store.files.blobs import digest_of
from huntaway.store.labelling import tasks
from huntaway.store.pool import groups, intake
from huntaway.store.pool.samples import box_values
from huntaway.store.store import Store
from huntaway.v1 import common_pb2, ingest_pb2
from huntaway.v1.ingest_pb2 import NewSample, Receipt, UploadSamplesRequest
from huntaway_selector.fields import MAX_ID_LENGTH, time_of
from huntaway_selector.gathering import outcomes

MAX_SAMPLES = 256
# PostgreSQL cannot index much more.
MAX_PATH_BYTES = 2_048
_DECODERS = min(machine.cores(), 4)


@dataclass(frozen=True)
class _Arrival:
    """A sample on its way in. Its receipt has no outcome until its fate is known."""

    receipt: Receipt
    key: intake.Key = ("", "")
    path: str = ""
    row: dict[str, Any] = field(default_factory=dict)
    files: dict[str, bytes] = field(default_factory=dict)
    never_audit: bool = False


_Map = Callable[[Callable[[NewSample], _Arrival], Iterable[NewSample]], Iterable[_Arrival]]


def store_samples(store: Store, edge: str, sent: Sequence[NewSample]) -> list[Receipt]:
    """One call's. They may be large photos, so they are decoded side by side."""
    with ThreadPoolExecutor(_DECODERS, "decoding") as decoders:
        (answer,) = store_calls(store, [UploadSamplesRequest(edge=edge, samples=sent)], decoders.map)
    if isinstance(answer, HuntawayError):
        raise answer
    return answer


def store_calls(
    store: Store, calls: Sequence[UploadSamplesRequest], each: _Map = map
) -> list[list[Receipt] | HuntawayError]:
    """Each call's receipts, or why all of it was refused."""
    with store.database.reading() as connection:
        known_tasks = tasks.names(connection)
    # Decoding and writing files are the slow parts, so they come before the transaction that others wait for.
    checked = outcomes(lambda call: _check_call(call, known_tasks, each), calls)
    arrivals = [arrival for call in checked if isinstance(call, list) for arrival in call]
    with store.database.reading() as connection:
        arrivals = _not_erased(connection, arrivals)
    if arrivals:
        store.blobs.put_all(_files(arrivals))
        with store.database.writing() as connection:
            _record(store, connection, arrivals)
    return [[one.receipt for one in call] if isinstance(call, list) else call for call in checked]


def _check_call(call: UploadSamplesRequest, known_tasks: Collection[str], each: _Map) -> list[_Arrival]:
    if len(call.samples) > MAX_SAMPLES:
        raise InvalidInput(f"The call has {len(call.samples):,} samples; the limit is {MAX_SAMPLES}.")
    if call.edge:
        check_text("edge's name", call.edge)
    for sample in call.samples:
        tasks.among(known_tasks, sample.task)
    return list(each(partial(_check, call.edge), call.samples))


def _check(edge: str, sample: NewSample) -> _Arrival:
    image, origin, received = sample.image, sample.origin, now()
    try:
        if not 0 <= origin.audit_probability <= 1:
            raise InvalidInput(f"The audit probability {origin.audit_probability} is not between 0 and 1.")
        if origin.path and len(check_text("path", origin.path, MAX_PATH_BYTES).encode()) > MAX_PATH_BYTES:
            raise InvalidInput(f"The path is longer than the limit of {MAX_PATH_BYTES:,} bytes.")
        row: dict[str, Any] = {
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
        preview = images.preview(image)
    except InvalidInput as error:
        return _Arrival(Receipt(outcome=ingest_pb2.OUTCOME_REFUSED, problem=str(error)))
    row["image"] = digest_of(image)
    row["preview"] = row["image"] if preview is image else digest_of(preview)
    files = {row["image"]: image, row["preview"]: preview}
    return _Arrival(Receipt(), (row["task"], row["key"]), origin.path, row, files, sample.never_audit)


def _record(store: Store, connection: Connection, arrivals: Sequence[_Arrival]) -> None:
    wanted = _not_erased(connection, arrivals)
    stored = intake.stored(connection, [each.key for each in wanted])
    ids = {key: sample_id for key, (sample_id, _) in stored.items()}
    new: dict[intake.Key, _Arrival] = {}
    for arrival in wanted:
        first = arrival.key not in stored and new.setdefault(arrival.key, arrival) is arrival
        arrival.receipt.outcome = ingest_pb2.OUTCOME_STORED if first else ingest_pb2.OUTCOME_REPEATED
    garbage.keep(connection, store.blobs, _files(new.values()))
    rows = [arrival.row for arrival in new.values()]
    _draw_imports_for_audit(connection, [each.row for each in new.values() if not each.never_audit])
    ids.update(zip(new, groups.insert(connection, rows), strict=True))
    for arrival in wanted:
        arrival.receipt.sample_id = ids[arrival.key]
    intake.add_paths(connection, [(ids[each.key], each.path) for each in wanted if each.path])
    # The files of a sample that was erased meanwhile, or of a second picture under one key.
    recorded = {image for _, image in stored.values()} | {row["image"] for row in rows}
    garbage.discard(connection, _files(each for each in arrivals if each.row["image"] not in recorded))


def _not_erased(connection: Connection, arrivals: Sequence[_Arrival]) -> list[_Arrival]:
    """Give those that have a tombstone their outcome, and return those that have none yet."""
    undecided = [arrival for arrival in arrivals if not arrival.receipt.outcome]
    erased = intake.erased(connection, [each.key for each in undecided])
    for arrival in undecided:
        if arrival.key in erased:
            arrival.receipt.outcome = ingest_pb2.OUTCOME_DELETED
    return [arrival for arrival in undecided if arrival.key not in erased]


def _files(arrivals: Iterable[_Arrival]) -> dict[str, bytes]:
    return {digest: data for arrival in arrivals for digest, data in arrival.files.items()}


def _draw_imports_for_audit(connection: Connection, rows: Sequence[dict[str, Any]]) -> None:
    """Edges draw their own. For an import the key's hash is the die, so a second import draws the same."""
    imports = [row for row in rows if row["reason"] == common_pb2.REASON_IMPORTED]
    for task in {row["task"] for row in imports}:
        spared = UNAUDITED_IMPORTS - intake.count_up_to(connection, task, UNAUDITED_IMPORTS)
        for row in [row for row in imports if row["task"] == task][spared:]:
            die = int.from_bytes(hashlib.sha256(row["key"].encode()).digest()[:4])
            if die < IMPORT_AUDIT_SHARE * 2**32 and not row["audit_probability"]:
                row["audit_probability"] = IMPORT_AUDIT_SHARE
