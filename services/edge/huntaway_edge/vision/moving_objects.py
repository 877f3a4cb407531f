"""Finding objects by their motion, and keeping each one's identity while it moves, meets others or stands."""

from collections.abc import Mapping, Sequence

import cv2

from huntaway_edge.vision.background import Background
from huntaway_edge.vision.boxes import Box
from huntaway_edge.vision.changes import likeness
from huntaway_edge.vision.frames import Frame
from huntaway_edge.vision.moving_object import HIDDEN_SECONDS, LOST_SECONDS, MovingObject, Parking
from huntaway_edge.vision.pairing import joined, pair
from huntaway_edge.vision.tracks import MOST_TRACKS, Track
from huntaway_edge.vision.zones import Zones

# What stays in one place for this long is compared with the scenery, and counts if it is something else.
_STUDY_SECONDS = 1.0
# An object still for this long joins the background, so that it does not stick to everything that passes it.
_PARKING_SECONDS = 10.0
_SAME_LOOK = 0.8


class MovingObjects:
    def __init__(self, first: Frame, zones: Zones, smallest: int) -> None:
        """`smallest` is the side, in pixels, below which a thing is not an object."""
        self._zones = zones
        self._smallest = smallest
        self._background = Background(first.small, zones.unmasked(first.small_size))
        self._objects: list[MovingObject] = []
        self._seconds = first.seconds

    def update(self, frame: Frame) -> Sequence[Track]:
        elapsed, self._seconds = frame.seconds - self._seconds, frame.seconds
        self._watch_parked(frame)
        blobs = self._background.blobs(frame.small, elapsed)
        if blobs is None:
            # The new background has every object in it. Those that were standing can be watched there.
            self._park(frame, _STUDY_SECONDS)
        else:
            spare = self._follow(frame, joined([blob.scaled(frame.cell) for blob in blobs]), elapsed)
            self._welcome(frame, spare, elapsed)
            self._sift(frame)
            self._park(frame, _PARKING_SECONDS)
        self._objects = [each for each in self._objects if not each.lost(frame)]
        return list(self._objects)

    def _follow(self, frame: Frame, blobs: list[Box], elapsed: float) -> list[Box]:
        """Move each object to its blob. Returns the blobs that belong to none."""
        expected = {each: each.expected(frame) for each in self._objects if not each.parking}
        paired = pair(expected, blobs, elapsed)
        spare = [blob for blob in blobs if blob not in paired.values()]
        crowded = _hide_the_covered(frame, expected, paired)
        for each, blob in paired.items():
            # One that has long shared its blob takes it over, and the others end.
            if each in crowded and frame.seconds - each.last_clear < HIDDEN_SECONDS - LOST_SECONDS:
                each.hide_in(frame, blob)
                continue
            whole = blob
            for piece in [piece for piece in spare if each.owns(piece, blob, expected[each])]:
                spare.remove(piece)
                whole |= piece
            each.follow(frame, whole, elapsed)
        return spare

    def _welcome(self, frame: Frame, blobs: list[Box], elapsed: float) -> None:
        parked = [each for each in self._objects if each.parking]
        for blob in blobs:
            if any(blob.share_in(each.box.grown(0.1 * each.box.side)) > 0.5 for each in parked):
                continue
            if len(self._objects) >= MOST_TRACKS:
                if not parked:
                    return
                self._objects.remove(parked.pop(0))
            self._objects.append(MovingObject(frame, blob, elapsed))

    def _sift(self, frame: Frame) -> None:
        """Confirm what has proved to be an object, and drop what has proved not to be."""
        in_view = [each for each in self._objects if each.last_clear == frame.seconds and not each.parking]
        for each in sorted(in_view, key=lambda each: -each.box.area):
            if any(older.gathers(each) for older in self._objects[: self._objects.index(each)]):
                self._objects.remove(each)
                continue
            if each.travelling and not each.confirmed:
                self._confirm(frame, each)
            if frame.seconds - each.studied < _STUDY_SECONDS:
                continue
            each.studied = frame.seconds
            still = frame.seconds - each.resting_since >= _STUDY_SECONDS / 2
            place = self._place(frame, each.box, 0)
            if (
                still
                and not (each.confirmed and each.stirring)
                and self._background.resembles(frame.small, place)
            ):
                self._background.replace(place, frame.small[place.slices])
                self._objects.remove(each)
            elif not each.confirmed and not any(_is_limb(each, other) for other in self._objects):
                self._confirm(frame, each)

    def _confirm(self, frame: Frame, each: MovingObject) -> None:
        each.confirmed = each.box.side >= self._smallest and self._zones.admit(each.box, frame.size)

    def _place(self, frame: Frame, box: Box, margin: int) -> Box:
        return box.scaled(1 / frame.cell).grown(margin).within(frame.small_size)

    def _park(self, frame: Frame, after_seconds: float) -> None:
        for each in self._objects:
            if not each.parking and each.last_clear - each.resting_since >= after_seconds:
                place = self._place(frame, each.box, 2)
                patch = frame.small[place.slices]
                ground = self._background.replace(place, patch)
                each.parking = Parking(place, ground, cv2.extractChannel(patch, 0), frame.seconds)
                each.velocity = (0, 0)

    def _watch_parked(self, frame: Frame) -> None:
        """A parked object is there for as long as its place looks the same, or something passes in front."""
        passing = [each.expected(frame) for each in self._objects if each.travelling and not each.parking]
        for each in self._objects:
            if not (parking := each.parking):
                continue
            look = cv2.extractChannel(frame.small[parking.place.slices], 0)
            if likeness(look, parking.look) >= _SAME_LOOK:
                if frame.seconds - parking.looked >= _PARKING_SECONDS:
                    # The light will be different by evening.
                    parking.look, parking.looked = (
                        cv2.addWeighted(parking.look, 0.8, look, 0.2, 0),
                        frame.seconds,
                    )
            elif not any((box & each.box).area for box in passing):
                # With its ground restored, all of it stands out again, and not only the part that moved.
                self._background.replace(parking.place, parking.ground)
                each.parking, each.resting_since = None, frame.seconds
            each.end = each.last_clear = frame.seconds


def _hide_the_covered(
    frame: Frame, expected: Mapping[MovingObject, Box], paired: Mapping[MovingObject, Box]
) -> set[MovingObject]:
    """An object without a blob may be within another's. Returns those that plainly share theirs."""
    crowded = set()
    for each, place in expected.items():
        if each in paired or not each.confirmed:
            continue
        for other, blob in paired.items():
            if place.within(frame.size).share_in(blob) > 0.5:
                each.hide_in(frame, blob)
                if blob.overlap(expected[other] | place) > blob.overlap(expected[other]):
                    crowded.add(other)
                break
    return crowded


def _is_limb(part: MovingObject, body: MovingObject) -> bool:
    """Whether something that has not travelled is more likely a part, or the shadow, of a known object."""
    return body.confirmed and part.box.area < body.box.area / 4 and part.box.gap(body.box) < body.box.side / 2
