"""Running a detector only where, and when, the picture has changed since it last looked."""

import cv2
import numpy as np

from huntaway.detector import Detector
from huntaway.learning.arrays import Flags
from huntaway.learning.detection.boxes import Boxes, intersections
from huntaway.learning.detection.examples import resized
from huntaway.learning.detection.maps import SIDE_STEP
from huntaway_edge.vision.boxes import Box
from huntaway_edge.vision.frames import Frame, halved
from huntaway_edge.vision.zones import Zones

# In levels of a picture that is small enough to have little noise.
_CHANGED = 10
_CONTEXT = 24  # pixels of the detector's


class DetectionPlan:
    def __init__(self, first: Frame, detector: Detector, zones: Zones) -> None:
        self._detector, self._zones = detector, zones
        self._known = halved(first.small)
        self._watched = zones.unmasked(self._known.shape[1::-1])
        self._unmasked = zones.unmasked(detector.size)
        self._found: Boxes | None = None

    def boxes(self, frame: Frame, again: bool) -> Boxes | None:
        """In pixels of the frame, the best first. None if they are as they were, unless wanted `again`."""
        if area := self._changed_area(frame):
            pixels = resized(frame.pixels, self._detector.size)
            # Masks are black in the frames that it learnt from.
            part = np.asarray(cv2.copyTo(pixels[area.slices], self._unmasked[area.slices]), np.uint8)
            old, new = self._found or Boxes(), self._detector.detect_in(part).placed((1, 1), (area.x, area.y))
            self._found = (old[~self._within(old, area)] + new).distinct()
        elif not again:
            return None
        (width, height), found = self._detector.size, self._found or Boxes()
        return found.placed((frame.size[0] / width, frame.size[1] / height))

    def _changed_area(self, frame: Frame) -> Box | None:
        whole, picture = Box(0, 0, *self._detector.size), halved(frame.small)
        if self._found is None:
            return whole
        if cv2.norm(picture, self._known, cv2.NORM_INF, self._watched) <= _CHANGED:
            return None
        same = cv2.inRange(cv2.absdiff(picture, self._known), (0,) * 3, (_CHANGED,) * 3)
        changed = Box(*cv2.boundingRect(cv2.subtract(self._watched, same)))
        # Only this part is brought up to date, so that a slow creep elsewhere adds up until it shows.
        self._known[changed.slices] = picture[changed.slices]
        across, down = whole.width / picture.shape[1], whole.height / picture.shape[0]
        area = Box.between(
            changed.x * across, changed.y * down, changed.right * across, changed.bottom * down
        )
        # An object that reaches into the area must be seen whole, and so must any that the area then reaches.
        while True:
            steps = _in_steps(area.grown(_CONTEXT)) & whole
            reached = self._found.corners[self._within(self._found, steps)]
            if not len(reached):
                return steps
            wider = area | Box.between(
                *reached[:, :2].min(axis=0).tolist(), *reached[:, 2:].max(axis=0).tolist()
            )
            if wider == area or steps == whole:
                return steps
            area = wider

    def _within(self, boxes: Boxes, area: Box) -> Flags:
        """Those that reach past the area's rim. It has none along the frame's edges."""
        corners = np.array([[area.x, area.y, area.right, area.bottom]], np.float32)
        inward = np.where(corners == (0, 0, *self._detector.size), -_CONTEXT, _CONTEXT / 2) * (1, 1, -1, -1)
        return intersections(boxes.corners, (corners + inward).astype(np.float32))[:, 0] > 0


def _in_steps(box: Box) -> Box:
    low, high = np.array([box.x, box.y]) // SIDE_STEP, -(np.array([-box.right, -box.bottom]) // SIDE_STEP)
    return Box.between(*(low * SIDE_STEP).tolist(), *(high * SIDE_STEP).tolist())
