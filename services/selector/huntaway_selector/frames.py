"""Storing whole frames, and keeping each source's few and varied."""

from collections import defaultdict
from collections.abc import Sequence
from datetime import datetime
from typing import NamedTuple

import numpy as np

from huntaway import frame_boxes, images
from huntaway.errors import InvalidInput
from huntaway.frame_boxes import FRAME_SIDE
from huntaway.names import check_text
from huntaway.store.database import Connection, now
from huntaway.store.detection import frames, removal, states
from huntaway.store.detection.frames import Frame
from huntaway.store.files import garbage
from huntaway.store.files.blobs import digest_of
from huntaway.store.fleet import sources
from huntaway.store.labelling import tasks
from huntaway.store.store import Store
from huntaway.v1.ingest_pb2 import NewFrame, UploadFramesRequest
from huntaway_selector.fields import MAX_ID_LENGTH, sender_of, time_of

MOST_KEPT = 150
# However many frames people have corrected, this many are left for what the camera sees next.
_ROOM_FOR_NEW = 30
_MOST_IN_A_CALL, _MOST_BYTES = 128, 4 * 2**20
_THUMBNAIL_SIDE = 24


class _Arrival(NamedTuple):
    frame: NewFrame
    mention: sources.Mention
    time: datetime
    digest: str
    thumbnail: bytes


def store_frames(store: Store, call: UploadFramesRequest) -> None:
    if len(call.frames) > _MOST_IN_A_CALL:
        raise InvalidInput(f"The call has {len(call.frames):,} frames; the limit is {_MOST_IN_A_CALL}.")
    with store.database.reading() as connection:
        known_tasks = tasks.names(connection)
    arrivals = [
        _checked(each, sources.Mention(sender_of(call), tasks.among(known_tasks, each.task), each.source))
        for each in call.frames
    ]
    files = {each.digest: each.frame.image for each in arrivals}
    store.blobs.put_all(files)
    with store.database.writing() as connection:
        garbage.keep(connection, store.blobs, files)
        origins = sources.identify(connection, (each.mention for each in arrivals))
        added = defaultdict(list)
        for frame, mention, time, digest, thumbnail in arrivals:
            _, source = origins[mention]
            if frames.add(connection, source, frame, time, digest, thumbnail):
                added[source].append(frame)
            else:
                garbage.discard(connection, [digest])
        for source, new in added.items():
            _take_in(connection, source, any(each.last for each in new))


def _checked(frame: NewFrame, mention: sources.Mention) -> _Arrival:
    check_text("frame's key", frame.key, MAX_ID_LENGTH)
    check_text("source's name", frame.source)
    if frame.footage:
        check_text("footage's id", frame.footage, MAX_ID_LENGTH)
    if min(frame.source_width, frame.source_height) < 1:
        raise InvalidInput("The frame lacks its source's width and height.")
    frame_boxes.check(frame.motion.boxes, [""])
    if len(frame.image) > _MOST_BYTES or images.suffix(frame.image) != ".jpg":
        raise InvalidInput(f"A frame must be a JPEG of at most {_MOST_BYTES >> 20} MB.")
    pixels = images.decode(frame.image, FRAME_SIDE + 1)
    if max(pixels.shape) > FRAME_SIDE:
        raise InvalidInput(f"A frame may have at most {FRAME_SIDE:,} pixels a side.")
    frame.motion.DiscardUnknownFields()
    thumbnail = images.square(pixels, _THUMBNAIL_SIDE).mean(axis=2).astype(np.uint8).tobytes()
    return _Arrival(frame, mention, time_of(frame, now()), digest_of(frame.image), thumbnail)


def _take_in(connection: Connection, source: sources.Source, complete: bool) -> None:
    kept = frames.every(connection, source.id)
    while len(kept) > MOST_KEPT:
        removal.shed_frames(connection, [kept.pop(_most_redundant(kept)).id])
    state = states.ensure(connection, source)
    if complete:
        states.request_refit(connection, state)
    else:
        states.note_frames(connection, state, len(kept))


def _most_redundant(kept: Sequence[Frame]) -> int:
    """The place of the one that is most like a newer one. People's corrected frames go last."""
    views = np.array([np.frombuffer(each.thumbnail, np.uint8) for each in kept], np.float64)
    squares = (views**2).sum(axis=1)
    distances = squares[:, np.newaxis] + squares - 2 * views @ views.T
    distances[np.tril_indices(len(kept))] = np.inf
    corrected = np.array([each.corrected is not None for each in kept])
    candidates = np.flatnonzero(~corrected if (~corrected).sum() > _ROOM_FOR_NEW else corrected)
    return int(candidates[distances[candidates].min(axis=1).argmin()])
