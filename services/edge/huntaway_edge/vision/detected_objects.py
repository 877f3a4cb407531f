"""Finding objects with the detector that was taught for this view, and following them."""

from collections import Counter
from collections.abc import Sequence

from huntaway.detector import Detector
from huntaway.learning.detection.boxes import Boxes
from huntaway.learning.detection.maps import FOUND
from huntaway_edge.vision import tracker
from huntaway_edge.vision.boxes import Box
from huntaway_edge.vision.detection_plan import DetectionPlan
from huntaway_edge.vision.frames import Frame
from huntaway_edge.vision.tracks import MOST_TRACKS, Track
from huntaway_edge.vision.zones import Zones

# An object counts once it has been seen this often and for this long, with scores that add up to this.
_PROOF_SIGHTS, _PROOF_SECONDS, _PROOF_SCORE = 3, 0.25, 2.5
# A mere glimpse continues only a track that was seen this lately, and must fit it well.
_GLIMPSE_SECONDS, _GLIMPSE_COST = 0.5, 5.0
_CLEAR_SCORE = 0.6
# A new box that lies this much within a known object's is a part of it.
_PART_SHARE = 0.6
# After the longer time unseen, an object must prove itself again, and is then known by its look and heading.
_LEAVING_SECONDS, _COASTING_SECONDS = 0.3, 1.5


class _Object(Track):
    def __init__(self, frame: Frame, box: Box) -> None:
        super().__init__(frame, box)
        self.sights = 0
        self.scores: Counter[str] = Counter()

    def detect(self, frame: Frame, box: Box, kind: str, score: float) -> None:
        self.sights += 1
        self.scores[kind] += score  # type: ignore[assignment]
        self.kind = max(self.scores, key=self.scores.__getitem__)
        self.see(frame, box)

    @property
    def proven(self) -> bool:
        lasting = self.sights >= _PROOF_SIGHTS and self.end - self.start >= _PROOF_SECONDS
        return lasting and self.scores.total() >= _PROOF_SCORE

    def lost(self, frame: Frame) -> bool:
        return frame.seconds - self.end > _LEAVING_SECONDS and not (self.proven and self.hidden(frame))


class DetectedObjects:
    def __init__(
        self, first: Frame, detector: Detector, kind_names: Sequence[str], zones: Zones, smallest: int
    ) -> None:
        self._plan = DetectionPlan(first, detector, zones)
        self._kind_names = kind_names
        self._zones = zones
        self._smallest = smallest
        self._objects: list[_Object] = []
        self._seconds = first.seconds
        # Whether this frame has something that the detector can neither take for an object nor dismiss.
        self.unsure = False

    def use(self, frame: Frame, detector: Detector) -> None:
        """Change detectors, and keep the open tracks."""
        self._plan = DetectionPlan(frame, detector, self._zones)

    def update(self, frame: Frame, inherited: Sequence[Track] = ()) -> Sequence[Track]:
        """`inherited` are the open tracks of the finder that this takes over from."""
        seen = [each for each in self._objects if each.end == self._seconds]
        found = self._plan.boxes(frame, again=not all(each.proven for each in seen))
        if found is None:
            for each in seen:
                each.stay(frame)
        else:
            self._follow(frame, found)
        self._seconds = frame.seconds
        counted = [each for each in inherited if each.confirmed]
        for moving, row in tracker.match(
            counted, [each.box for each in self._objects], frame, blobs=True
        ).items():
            self._objects[row].succeed(moving)
        self._objects = [each for each in self._objects if not each.lost(frame)]
        for each in [each for each in self._objects if each.proven and not each.confirmed]:
            if earlier := tracker.earlier_track(each, self._objects, frame):
                earlier.resume(frame, each)
                self._objects.remove(each)
            elif each.box.side >= self._smallest:
                each.confirmed = self._zones.admit(each.box, frame.size)
        return list(self._objects)

    def _follow(self, frame: Frame, found: Boxes) -> None:
        """As in ByteTrack (arXiv 2110.06864), the weak boxes go to the tracks that the strong ones left."""
        boxes, clear = (
            [Box.between(*row) for row in found.corners.tolist()],
            int((found.scores >= FOUND).sum()),
        )
        followed = [each for each in self._objects if each.end >= self._seconds - _COASTING_SECONDS]
        rows = tracker.match(followed, boxes[:clear], frame)
        recent = frame.seconds - _GLIMPSE_SECONDS
        left = [each for each in self._objects if each not in rows and each.proven and each.end >= recent]
        for each, row in tracker.match(left, boxes[clear:], frame, _GLIMPSE_COST).items():
            rows[each] = clear + row
        for row in sorted(set(range(clear)) - set(rows.values())):
            part = any(boxes[row].share_in(boxes[other]) > _PART_SHARE for other in rows.values())
            if not part and found.scores[row] >= _CLEAR_SCORE and len(self._objects) < MOST_TRACKS:
                self._objects.append(_Object(frame, boxes[row]))
                rows[self._objects[-1]] = row
        for each, row in rows.items():
            each.detect(frame, boxes[row], self._kind_names[found.kinds[row]], float(found.scores[row]))
        doubts = int((abs(found.scores - FOUND) < _CLEAR_SCORE - FOUND).sum())
        self.unsure = doubts > clear / 3
