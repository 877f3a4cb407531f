"""One track of the motion finder: where it is going, and how sure we are of it."""

import functools
import math
from collections.abc import Sequence

from huntaway_edge.vision.boxes import Box
from huntaway_edge.vision.frames import Frame
from huntaway_edge.vision.kalman import Noise
from huntaway_edge.vision.parking import Parking
from huntaway_edge.vision.tracks import HIDDEN_SECONDS, Track

# An object must be seen for this long to count, and a stationary one must be checked too.
_PROOF_SECONDS = 0.25
# A track waits this long for an object that has vanished, unless it may be behind something.
LOST_SECONDS = 1.0
# An object is at rest while its box overlaps this much with the one in which it stopped.
_STILL_OVERLAP = 0.8
# Pieces that span no more than this many times the unbroken object's area are still that object.
_SAME_EXTENT = 1.15
# As shares of an object's size.
_SLIVER_GAP, _BREAK_GAP = 0.7, 0.05


class MovingObject(Track):
    noise = Noise(place=0.15, speed=0.4, size=0.5)

    def __init__(self, frame: Frame, box: Box, elapsed: float) -> None:
        """`elapsed` is the time since the frame before."""
        super().__init__(frame, box)
        self.seconds_seen = 0.0
        self.last_clear = frame.seconds
        self.resting_box, self.resting_since = box, frame.seconds
        self.checked = frame.seconds - elapsed  # when it was last compared with the scenery
        self.parking: Parking | None = None
        self._entered = _is_entering(frame, box)
        self._home = box
        self._travelled = False
        self._unbroken_area = box.area
        self.follow(frame, [box], elapsed)

    def expected(self, frame: Frame) -> Box:
        step = self.kalman.velocity * (frame.seconds - self.end)
        return self.box.moved(step.real, step.imag)

    def follow(self, frame: Frame, pieces: Sequence[Box], elapsed: float) -> None:
        box = functools.reduce(Box.__or__, pieces)
        if len(pieces) == 1:
            self._unbroken_area = box.area
        if box.overlap(self.resting_box) < _STILL_OVERLAP:
            self.resting_box, self.resting_since = box, frame.seconds
        if not (box & self._home).area and math.dist(box.centre, self._home.centre) >= box.side / 2:
            self._travelled = True
        self.seconds_seen += elapsed
        self.last_clear = frame.seconds
        self.see(frame, box)

    def hide_in(self, frame: Frame, blob: Box) -> None:
        """It shares a blob with another object, so its place is a guess and its picture is of no use."""
        self.box, self.end = self.expected(frame).pushed_into(blob), frame.seconds

    @property
    def travelling(self) -> bool:
        """It has left the place where it was first seen, which scenery does not."""
        return self._travelled and self.seconds_seen >= _PROOF_SECONDS

    @property
    def stirring(self) -> bool:
        """It came from nowhere and has gone nowhere: perhaps part of something that was there all along."""
        return not self._entered and not self._travelled

    def owns(self, piece: Box, main: Box, expected: Box) -> bool:
        """An object comes apart where it matches the background. Two that part company are not pieces."""
        if piece.share_in(expected.grown(0.15 * expected.side)) < 0.5:
            return False
        if self.stirring or (piece | main).area < _SAME_EXTENT * self._unbroken_area:
            return True
        minor = piece.area < main.area / 4
        return piece.gap(main) < (main.side / 3 if minor else min(piece.side, main.side) / 6)

    def gathers(self, younger: "MovingObject") -> bool:
        """Take the other in, if it has just broken off, or both are slivers of what was there all along."""
        if younger.confirmed or self.parking:
            return False
        gap = younger.box.gap(self.box) / max(self.box.side, younger.box.side)
        slivers = self.stirring and not younger._entered and gap < _SLIVER_GAP
        broken_off = younger.end == younger.start and gap < _BREAK_GAP
        if not (slivers or broken_off):
            return False
        self.box |= younger.box
        self._home |= younger.box
        return True

    def lost(self, frame: Frame) -> bool:
        patience = LOST_SECONDS if self.confirmed else _PROOF_SECONDS
        gone = frame.seconds - self.end > patience and not (self.travelling and self.hidden(frame))
        return gone or frame.seconds - self.last_clear > HIDDEN_SECONDS + LOST_SECONDS


def _is_entering(frame: Frame, box: Box) -> bool:
    """What comes in over an edge is at first a strip along it. A sliver that reaches the edge is not."""
    width, height = frame.size
    sideways = min(box.x, width - box.right) < frame.cell and box.width < 1.5 * box.height
    return sideways or (min(box.y, height - box.bottom) < frame.cell and box.height < 1.5 * box.width)
