"""The detectors of a task's sources, and their frames. Reach them as `client.detectors`."""

import uuid
from collections.abc import Iterable, Sequence

from huntaway.client.session import Session
from huntaway.v1 import detectors_pb2 as pb
from huntaway.v1.common_pb2 import FrameBox
from huntaway.v1.detectors_pb2_grpc import DetectorServiceStub
from huntaway.v1.release_pb2 import DetectorState


class Detectors:
    """`client.fleet.source` finds a source's id."""

    def __init__(self, client: Session) -> None:
        self._call, self._task, self._person = client.call, client.task, client.person
        self._service = client.stub(DetectorServiceStub)

    def every(self) -> Sequence[pb.SourceDetectors]:
        return self._call(self._service.ListDetectors, pb.ListDetectorsRequest(task=self._task)).sources

    def pin(self, source_id: int, detector: int = 0) -> DetectorState:
        request = pb.PinDetectorRequest(
            task=self._task, source_id=source_id, detector=detector, by=self._person
        )
        return self._call(self._service.PinDetector, request).state

    def roll_back(self, source_id: int, bad_detector: int = 0) -> DetectorState:
        """It stays until `unpin`. To go further back, name the detector to leave."""
        request = pb.RollBackDetectorRequest(
            task=self._task, source_id=source_id, bad_detector=bad_detector, by=self._person
        )
        return self._call(self._service.RollBackDetector, request).state

    def unpin(self, source_id: int) -> DetectorState:
        request = pb.UnpinDetectorRequest(task=self._task, source_id=source_id)
        return self._call(self._service.UnpinDetector, request).state

    def frames(self, source_id: int) -> Sequence[pb.Frame]:
        """Those most worth a look first."""
        request = pb.ListFramesRequest(task=self._task, source_id=source_id)
        return self._call(self._service.ListFrames, request).frames

    def image(self, frame_id: int) -> bytes:
        request = pb.GetFrameImageRequest(task=self._task, frame_id=frame_id)
        return self._call(self._service.GetFrameImage, request).image

    def correct(self, frame: pb.Frame, boxes: Iterable[FrameBox]) -> int:
        """`boxes` are all of the frame's objects. Returns how many corrections that took."""
        request = pb.CorrectFrameRequest(
            task=self._task,
            frame_id=frame.id,
            submission_id=uuid.uuid4().hex,
            person=self._person,
            boxes=boxes,
            shown=frame.boxes,
        )
        return self._call(self._service.CorrectFrame, request).corrections

    def delete_frames(self, source_id: int, frame_ids: Iterable[int]) -> int:
        request = pb.DeleteFramesRequest(task=self._task, source_id=source_id, frame_ids=frame_ids)
        return self._call(self._service.DeleteFrames, request).deleted
