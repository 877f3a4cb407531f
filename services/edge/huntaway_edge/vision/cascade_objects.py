"""Finding objects with a Haar cascade, and following each by its look between the cascade's visits."""

from collections.abc import Sequence

import cv2

from huntaway_edge.vision import tracker
from huntaway_edge.vision.boxes import Box
from huntaway_edge.vision.cascade import Cascade, view
from huntaway_edge.vision.frames import Frame
from huntaway_edge.vision.kalman import Noise
from huntaway_edge.vision.search_plan import SearchPlan
from huntaway_edge.vision.tracks import MOST_TRACKS, Track
from huntaway_edge.vision.zones import Zones

# A true object draws many overlapping detections, or votes, and a chance pattern few. An object counts once
# its votes beyond those of chance add up to this share of them: at once if it is clear, later if it is faint.
_PROOF_SHARE = 0.7
# A known object is still there if it draws this share.
_PRESENCE_SHARE = 0.35
_EXAMINE_SECONDS, _HURRIED_SECONDS = 0.5, 0.1
# A candidate that has not proved itself by now is let go, until the picture there changes again.
_TRIAL_SECONDS = 3.0
# A track waits this long for an object that has vanished, and the longer time for one that the cascade
# no longer finds but that looks as it did: a face turned aside.
_LOST_SECONDS = 1.5
_UNCONFIRMED_SECONDS = 10.0
_LOOK_SIDE = 24
_SAME_LOOK = 0.6


class _Object(Track):
    noise = Noise(place=0.3, speed=2.0, size=0.35)

    def __init__(self, frame: Frame, box: Box, strength: float) -> None:
        super().__init__(frame, box)
        self.evidence = 0.0
        self.detect(frame, box, strength)

    def detect(self, frame: Frame, box: Box, strength: float) -> None:
        """`strength` is its votes over those of chance."""
        self.evidence = max(self.evidence + strength - 1, 0)
        self.detected = self.examined = frame.seconds
        self._look = view(frame, box, _LOOK_SIDE / box.side)
        self.see(frame, box)

    def follow_look(self, frame: Frame) -> bool:
        """Move to the best match nearby, if there is a good one."""
        around, factor = self.box.grown(0.75 * self.box.side), _LOOK_SIDE / self.box.side
        matches = cv2.matchTemplate(view(frame, around, factor), self._look, cv2.TM_CCOEFF_NORMED)
        _, best, _, (x, y) = cv2.minMaxLoc(matches)
        if best < _SAME_LOOK:
            return False
        self.box = self.box.moved(around.x + x / factor - self.box.x, around.y + y / factor - self.box.y)
        self.stay(frame)
        return True

    def lost(self, frame: Frame) -> bool:
        if not self.confirmed:
            failed = self.evidence < _PROOF_SHARE and frame.seconds - self.start > _TRIAL_SECONDS
            return failed or frame.seconds - self.detected > 1.5 * _EXAMINE_SECONDS
        gone = frame.seconds - self.end > _LOST_SECONDS and not self.hidden(frame)
        return gone or frame.seconds - self.detected > _UNCONFIRMED_SECONDS


class CascadeObjects:
    def __init__(
        self, first: Frame, cascade: Cascade, zones: Zones, smallest: int, chance_votes: int
    ) -> None:
        self._cascade = cascade
        self._chance_votes = chance_votes
        self._zones = zones
        self._smallest = smallest
        self._plan = SearchPlan(first, cascade.window, smallest, zones)
        self._objects: list[_Object] = []

    def update(self, frame: Frame) -> Sequence[Track]:
        for each in self._objects:
            self._follow(frame, each)
        followed = [each.box for each in self._objects if each.end == frame.seconds]
        for octave, area in self._plan.searches(frame, followed):
            for proposal in self._cascade.propose(frame, octave, area):
                if not any(proposal.overlap(box) > 0.4 for box in followed):
                    self._consider(frame, proposal)
        self._objects = [each for each in self._objects if not each.lost(frame)]
        for each in self._objects:
            if not each.confirmed and each.evidence >= _PROOF_SHARE:
                each.confirmed = each.box.side >= self._smallest and self._zones.admit(each.box, frame.size)
        return list(self._objects)

    def _follow(self, frame: Frame, each: _Object) -> None:
        matched = each.follow_look(frame)
        doubtful = not matched or (each.evidence < _PROOF_SHARE and not each.confirmed)
        if frame.seconds - each.examined >= (_HURRIED_SECONDS if doubtful else _EXAMINE_SECONDS):
            each.examined = frame.seconds
            if hit := self._examine(frame, each.box, besides=each):
                each.detect(frame, *hit)

    def _consider(self, frame: Frame, proposal: Box) -> None:
        if not (hit := self._examine(frame, proposal)):
            return
        box, strength = hit
        if known := tracker.match([each for each in self._objects if each.end < frame.seconds], [box], frame):
            next(iter(known)).detect(frame, box, strength)
        elif len(self._objects) < MOST_TRACKS:
            self._objects.append(_Object(frame, box, strength))

    def _examine(self, frame: Frame, box: Box, besides: _Object | None = None) -> tuple[Box, float] | None:
        """The cascade's hit there and its strength, unless it is weak or belongs to another track."""
        found, votes = self._cascade.examine(frame, box)
        strength = votes / self._chance_votes
        if strength < _PRESENCE_SHARE:
            return None
        others = (each.box for each in self._objects if each is not besides and each.end == frame.seconds)
        if any(max(found.share_in(other), other.share_in(found)) > 0.5 for other in others):
            return None
        return found, strength
