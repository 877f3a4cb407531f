"""A track is one object, followed from frame to frame. A finder makes and follows tracks."""

from collections.abc import Sequence
from typing import Protocol

from huntaway_edge.vision.boxes import Box
from huntaway_edge.vision.crops import BestCrops
from huntaway_edge.vision.frames import Frame
from huntaway_edge.vision.routes import Layout, Route

# A finder follows no more than this at once, which bounds its time and memory in a snowstorm.
MOST_TRACKS = 100


class Track:
    def __init__(self, frame: Frame, box: Box) -> None:
        self.time = frame.time
        self.start = self.end = frame.seconds
        self.first_box = self.box = box
        self.crops = BestCrops()
        # Set once the finder is sure of the object, and never unset. Only such tracks become sightings.
        self.confirmed = False
        # It ends with this frame. Otherwise it ends at the first frame for which its finder leaves it out.
        self.over = False
        # It may hold several objects, which its finder could not tell apart.
        self.crowded = False
        self.route: Route | None = None  # if the source has lines or zones

    def see(self, frame: Frame, box: Box) -> None:
        """The object is here, in plain view."""
        self.end, self.box = frame.seconds, box
        self.crops.consider(frame, box)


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
