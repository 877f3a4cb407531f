"""DetectorService."""

from collections.abc import Sequence
from datetime import timedelta

from huntaway import frame_boxes
from huntaway.errors import Conflict
from huntaway.frame_boxes import corners_of
from huntaway.names import check_text
from huntaway.store.database import Connection
from huntaway.store.detection import detectors, frames, removal, states
from huntaway.store.detection.states import State
from huntaway.v1 import detectors_pb2 as pb
from huntaway.v1.common_pb2 import FrameBox
from huntaway.v1.release_pb2 import DetectorState
from huntaway_annotator import fields
from huntaway_annotator.backend import Backend

_NEWEST = 20
# A person is likely to correct the next frame too, and one refit will do for both.
_PAUSE_BEFORE_REFIT = timedelta(seconds=30)


def list_detectors(backend: Backend, request: pb.ListDetectorsRequest) -> pb.ListDetectorsResponse:
    response = pb.ListDetectorsResponse()
    with backend.reading(request.task) as (connection, task):
        for state in states.every(connection, task):
            newest = detectors.newest(connection, state.source_id, _NEWEST)
            response.sources.add(state=state.message(), records=(each.record for each in newest))
    return response


def pin_detector(backend: Backend, request: pb.PinDetectorRequest) -> pb.PinDetectorResponse:
    by = fields.person(request.by, "by")
    with backend.changing(request.task) as (connection, task):
        state = states.get(connection, task, request.source_id)
        chosen = detectors.get(connection, state.source_id, _or_live(request.detector, state))
        if not chosen.suits(state):
            why = "was taught for other names or another file" if chosen.record.kept else "is no longer kept"
            raise Conflict(f"Detector {chosen.number} {why}.")
        return pb.PinDetectorResponse(state=_pin(connection, state, chosen.number, by))


def roll_back_detector(backend: Backend, request: pb.RollBackDetectorRequest) -> pb.RollBackDetectorResponse:
    by = fields.person(request.by, "by")
    with backend.changing(request.task) as (connection, task):
        state = states.get(connection, task, request.source_id)
        if not request.bad_detector and 0 < state.pinned < state.passed:
            return pb.RollBackDetectorResponse(state=state.message())
        bad = detectors.get(connection, state.source_id, _or_live(request.bad_detector, state)).number
        for each in detectors.every_kept(connection, state.source_id):
            if each.number < bad and each.passed and each.suits(state):
                return pb.RollBackDetectorResponse(state=_pin(connection, state, each.number, by))
    raise Conflict(f"{state.source} has no detector before number {bad} to go back to.")


def unpin_detector(backend: Backend, request: pb.UnpinDetectorRequest) -> pb.UnpinDetectorResponse:
    with backend.changing(request.task) as (connection, task):
        state = states.get(connection, task, request.source_id)
        return pb.UnpinDetectorResponse(state=_pin(connection, state, 0, ""))


def list_frames(backend: Backend, request: pb.ListFramesRequest) -> pb.ListFramesResponse:
    with backend.reading(request.task) as (connection, task):
        state = states.get(connection, task, request.source_id)
        every = frames.every(connection, state.source_id)
        response = pb.ListFramesResponse(corrections=frames.corrections(connection, task, state.source_id))
    for frame in sorted(every, key=lambda each: (bool(each.person), each.held_out, -_doubts(each))):
        response.frames.add(
            id=frame.id,
            time=fields.timestamp(frame.time),
            boxes=_shown(frame, state.find),
            person=frame.person or "",
            held_out=frame.held_out,
        )
    return response


def get_frame_image(backend: Backend, request: pb.GetFrameImageRequest) -> pb.GetFrameImageResponse:
    with backend.reading(request.task) as (connection, task):
        frame = frames.get(connection, task, request.frame_id)
    return pb.GetFrameImageResponse(image=backend.store.blobs.get(frame.image))


def correct_frame(backend: Backend, request: pb.CorrectFrameRequest) -> pb.CorrectFrameResponse:
    person, submission = fields.person(request.person), check_text("submission's id", request.submission_id)
    request.DiscardUnknownFields()
    with backend.changing(request.task) as (connection, task):
        frame = frames.get(connection, task, request.frame_id)
        state = states.get(connection, task, frame.source_id)
        frame_boxes.check(request.boxes, state.find)
        frame_boxes.check(request.shown, state.find)
        shown, chosen = (
            {corners_of(box): box.kind for box in each} for each in (request.shown, request.boxes)
        )
        cost = sum(shown.get(corners) != chosen.get(corners) for corners in shown.keys() | chosen.keys())
        if submission != frame.submission:
            gone = {corners_of(box): box for box in (*request.shown, *(frame.removed or ()))}
            removed = [box for corners, box in gone.items() if corners not in chosen][
                : frame_boxes.MOST_BOXES
            ]
            frames.correct(connection, frame.id, request.boxes, removed, state.find, person, submission, cost)
            states.request_refit(connection, state, _PAUSE_BEFORE_REFIT)
    return pb.CorrectFrameResponse(corrections=cost)


def delete_frames(backend: Backend, request: pb.DeleteFramesRequest) -> pb.DeleteFramesResponse:
    fields.check_count("frames", request.frame_ids)
    with backend.changing(request.task) as (connection, task):
        state = states.get(connection, task, request.source_id)
        return pb.DeleteFramesResponse(
            deleted=removal.erase_frames(connection, state, list(request.frame_ids))
        )


def _or_live(number: int, state: State) -> int:
    if not (number or state.live):
        raise Conflict(f"{state.source} has no live detector.")
    return number or state.live


def _pin(connection: Connection, state: State, number: int, by: str) -> DetectorState:
    states.change(connection, state.source_id, pinned=number, pinned_by=by)
    return states.get(connection, state.task, state.source_id).message()


def _doubts(frame: frames.Frame) -> int:
    return sum(box.doubtful for box in frame.drawn or frame.motion or ())


def _shown(frame: frames.Frame, names: Sequence[str]) -> list[FrameBox]:
    """Until the trainer has drawn on it, a frame has motion's boxes, under the first name."""
    known = frame.corrected_for or ()
    drawn = (frame.motion or ()) if frame.drawn is None else frame.drawn
    for box in drawn:
        box.kind = box.kind or names[0]
    boxes = [*(frame.corrected or ()), *(box for box in drawn if box.kind not in known and not box.doubtful)]
    return [box for box in boxes if box.kind in names]
