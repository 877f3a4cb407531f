"""A track is one object, followed from frame to frame. A finder makes and follows tracks."""

from collections.abc import Sequence
from typing import Protocol

from huntaway_edge.vision.boxes import Box
from huntaway_edge.vision.crops import BestCrops
from huntaway_edge.vision.frames import Frame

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

    def see(self, frame: Frame, box: Box) -> None:
        """The object is here, in plain view."""
        self.end, self.box = frame.seconds, box
        self.crops.consider(frame, box)


class Finder(Protocol):
    """Made for one unbroken run of frames of one size."""

    def update(self, frame: Frame) -> Sequence[Track]:
        """The tracks that are open at this frame."""
