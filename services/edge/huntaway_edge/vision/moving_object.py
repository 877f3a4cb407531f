"""One track of the motion finder: where it is going, and how sure we are of it."""

import math
from dataclasses import dataclass

from cv2.typing import MatLike

from huntaway_edge.vision.boxes import Box
from huntaway_edge.vision.frames import Frame
from huntaway_edge.vision.tracks import Track

# An object must be seen for this long to count, and a stationary one must be studied too.
_PROOF_SECONDS = 0.25
# A track waits this long for an object that has vanished, and the longer time for one behind another.
LOST_SECONDS = 1.0
HIDDEN_SECONDS = 5.0
_STILL_OVERLAP = 0.8
_SLIVER_GAP = 0.7


@dataclass
class Parking:
    """An object that has joined the background."""

    place: Box  # in pixels of `Frame.small`
    ground: MatLike  # the background that it covers
    look: MatLike
    looked: float


class MovingObject(Track):
    def __init__(self, frame: Frame, box: Box, elapsed: float) -> None:
        """`elapsed` is the time since the frame before."""
        super().__init__(frame, box)
        self.velocity = (0.0, 0.0)
        self.seconds_seen = 0.0
        self.last_clear = frame.seconds
        self.resting_box, self.resting_since = box, frame.seconds
        self.studied = frame.seconds - elapsed  # when it was last compared with the scenery
        self.parking: Parking | None = None
        self._entered = _is_entering(frame, box)
        self._home = box
        self._travelled = False
        self.follow(frame, box, elapsed)

    def expected(self, frame: Frame) -> Box:
        ahead = frame.seconds - self.end
        return self.box.moved(self.velocity[0] * ahead, self.velocity[1] * ahead)

    def follow(self, frame: Frame, box: Box, elapsed: float) -> None:
        if interval := frame.seconds - self.end:
            (x, y), (old_x, old_y), (across, down) = box.centre, self.box.centre, self.velocity
            trust = 1 if self.end == self.start else 0.4
            across += trust * ((x - old_x) / interval - across)
            down += trust * ((y - old_y) / interval - down)
            self.velocity = across, down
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
        minor = piece.area < main.area / 4
        return self.stirring or piece.gap(main) < (main.side / 3 if minor else min(piece.side, main.side) / 6)

    def gathers(self, younger: "MovingObject") -> bool:
        """Take the other in, if both are slivers of something that was there all along."""
        if younger.confirmed or younger._entered or not self.stirring or self.parking:
            return False
        if younger.box.gap(self.box) > _SLIVER_GAP * max(self.box.side, younger.box.side):
            return False
        self.box |= younger.box
        self._home |= younger.box
        return True

    def lost(self, frame: Frame) -> bool:
        patience = LOST_SECONDS if self.confirmed else _PROOF_SECONDS
        return frame.seconds - self.end > patience or frame.seconds - self.last_clear > HIDDEN_SECONDS


def _is_entering(frame: Frame, box: Box) -> bool:
    """What comes in over an edge is at first a strip along it. A sliver that reaches the edge is not."""
    width, height = frame.size
    sideways = min(box.x, width - box.right) < frame.cell and box.width < 1.5 * box.height
    return sideways or (min(box.y, height - box.bottom) < frame.cell and box.height < 1.5 * box.width)
