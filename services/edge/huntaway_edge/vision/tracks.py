"""A track is one object, followed from frame to frame. A finder makes and follows tracks."""

from collections.abc import Sequence
from typing import Protocol

import numpy as np

from huntaway.learning.arrays import Floats
from huntaway_edge.vision.boxes import Box
from huntaway_edge.vision.crops import BestCrops
from huntaway_edge.vision.frames import Frame
from huntaway_edge.vision.kalman import Kalman, Noise
from huntaway_edge.vision.routes import Layout, Route

# A finder follows no more than this at once, which bounds its time and memory in a snowstorm.
MOST_TRACKS = 100
# A track waits this long for an object that is behind something.
HIDDEN_SECONDS = 4.0
_IN_VIEW = 0.7
# Where in a box its colours are taken.
_DOWN, _ACROSS = (np.arange(16) + 0.5) / 16, np.linspace(0.3, 0.7, 4)
# Grey changes with the light more than colour does.
_COLOUR_WEIGHTS = np.array([1, 3, 3], np.float32) / 255


class Track:
    # Tuned on footage of walkers and of a junction.
    noise = Noise(place=0.08, speed=0.35, size=0.2)

    def __init__(self, frame: Frame, box: Box) -> None:
        self.time = frame.time
        self.start = self.end = frame.seconds
        self.first_box = self.box = box
        self.crops = BestCrops()
        self.kalman = Kalman(box, frame.seconds, self.noise)
        self.colours = colours(frame, [box])[0]
        self.kind = ""  # a detector's word for it
        # Set once the finder is sure of the object, and never unset. Only such tracks become sightings.
        self.confirmed = False
        # It ends with this frame. Otherwise it ends at the first frame for which its finder leaves it out.
        self.over = False
        # It may hold several objects, which its finder could not tell apart.
        self.crowded = False
        self.route: Route | None = None  # if the source has lines or zones
        self.predecessor: Track | None = None  # another finder's, whose sighting goes on in this one

    def expected(self, frame: Frame) -> Box:
        return self.kalman.box(frame.seconds)

    def whole(self, frame: Frame) -> Box:
        """As `expected`, at the size of its best view, since an object shrinks as it goes out of sight."""
        best = next((each.box for each in self.crops.crops), None) or self.box
        x, y = self.expected(frame).centre
        return best.moved(x - best.centre[0], y - best.centre[1])

    def hidden(self, frame: Frame) -> bool:
        """Whether an object that is not seen may be behind something, and has not left the picture."""
        in_view = self.expected(frame).share_in(Box(0, 0, *frame.size)) > _IN_VIEW
        return in_view and frame.seconds - self.end <= HIDDEN_SECONDS

    def see(self, frame: Frame, box: Box) -> None:
        """The object is here, in plain view."""
        self.end, self.box = frame.seconds, box
        self.kalman.correct(box, frame.seconds)
        self.crops.consider(frame, box)

    def resume(self, frame: Frame, later: "Track") -> None:
        """The later track is of this object, come back into view."""
        self.kalman = later.kalman
        self.end, self.box = frame.seconds, later.box

    def succeed(self, earlier: "Track") -> None:
        self.predecessor, self.route, self.confirmed = earlier, earlier.route, True
        self.time, self.start, self.first_box = earlier.time, earlier.start, earlier.first_box

    def stay(self, frame: Frame) -> None:
        """It is at `box`, though this frame was not searched for it."""
        self.end = frame.seconds
        self.kalman.correct(self.box, frame.seconds)


class Finder(Protocol):
    """Made for one unbroken run of frames of one size."""

    def update(self, frame: Frame) -> Sequence[Track]:
        """The tracks that are open at this frame."""


class Routed:
    """Gives a finder's tracks their routes, and leaves out those that have been in no zone.

    The finder follows every object wherever it goes, so drawing a zone changes no track.
    """

    def __init__(self, finder: Finder, layout: Layout) -> None:
        self._finder = finder
        self._layout = layout

    def update(self, frame: Frame) -> Sequence[Track]:
        tracks = self._finder.update(frame)
        for track in tracks:
            if track.route is None:
                track.route = Route(self._layout)
                track.route.extend(track.first_box, track.start)
            if track.end == frame.seconds:
                track.route.extend(track.box, track.end)
        return [track for track in tracks if track.route and track.route.counts]


def colours(frame: Frame, boxes: Sequence[Box]) -> Floats:
    """For each box, those of four bands down its middle: enough to tell a red coat from a blue one."""
    x, y, width, height = (
        np.array([(b.x, b.y, b.width, b.height) for b in boxes]).T[..., np.newaxis] / frame.cell
    )
    rows = (y + height * _DOWN).astype(int).clip(0, frame.small.shape[0] - 1)
    columns = (x + width * _ACROSS).astype(int).clip(0, frame.small.shape[1] - 1)
    points = frame.small[rows[:, :, np.newaxis], columns[:, np.newaxis]].reshape(len(boxes), 4, -1, 3)
    return np.asarray(points.mean(axis=2) * _COLOUR_WEIGHTS, np.float32).reshape(len(boxes), -1)
