"""Finding objects by their motion, and keeping each one's identity while it moves, meets others or stands."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

import cv2
from cv2.typing import MatLike

from huntaway_edge.vision.background import Background
from huntaway_edge.vision.boxes import Box
from huntaway_edge.vision.changes import likeness
from huntaway_edge.vision.frames import Frame
from huntaway_edge.vision.tracks import MOST_TRACKS, Track
from huntaway_edge.vision.zones import Zones

# An object must be seen for this long if it has travelled its own size, and otherwise for the longer time.
_MOVING_PROOF_SECONDS = 0.25
_STILL_PROOF_SECONDS = 1.0
# A track waits this long for an object that has vanished, and the longer time for one behind another.
LOST_SECONDS = 1.0
_HIDDEN_SECONDS = 5.0
# An object still for this long joins the background, so that it does not stick to everything that passes it.
_PARKING_SECONDS = 10.0
_STILL_OVERLAP = 0.8
_SAME_LOOK = 0.8
# A blob that overlaps nothing may still be a fast object: within this many of its sizes, in each second.
_SIZES_PER_SECOND = 8


@dataclass
class _Parking:
    place: Box  # in pixels of `Frame.small`
    look: MatLike
    ground: MatLike  # the background that it covers


class _Object(Track):
    def __init__(self, frame: Frame, box: Box) -> None:
        super().__init__(frame, box)
        self.velocity = (0.0, 0.0)
        self.seconds_seen = 0.0
        self.last_clear = frame.seconds
        self.resting_box, self.resting_since = box, frame.seconds
        self.parking: _Parking | None = None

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
        self.seconds_seen += elapsed
        self.last_clear = frame.seconds
        self.see(frame, box)

    def hide_in(self, frame: Frame, blob: Box) -> None:
        """It shares a blob with another object, so its place is a guess and its picture is of no use."""
        self.box, self.end = self.expected(frame).pushed_into(blob), frame.seconds

    @property
    def proven(self) -> bool:
        travelled = math.dist(self.box.centre, self.first_box.centre) >= self.box.side
        return self.seconds_seen >= (_MOVING_PROOF_SECONDS if travelled else _STILL_PROOF_SECONDS)

    def lost(self, frame: Frame) -> bool:
        patience = LOST_SECONDS if self.confirmed else _MOVING_PROOF_SECONDS
        return frame.seconds - self.end > patience or frame.seconds - self.last_clear > _HIDDEN_SECONDS


class MovingObjects:
    def __init__(self, first: Frame, zones: Zones, smallest: int) -> None:
        """`smallest` is the side, in pixels, below which a thing is not an object."""
        self._zones = zones
        self._smallest = smallest
        self._small_size = first.small.shape[1], first.small.shape[0]
        self._background = Background(first.small, zones.unmasked(self._small_size))
        self._objects: list[_Object] = []
        self._seconds = first.seconds

    def update(self, frame: Frame) -> Sequence[Track]:
        elapsed, self._seconds = frame.seconds - self._seconds, frame.seconds
        self._watch_parked(frame, elapsed)
        blobs = self._background.blobs(frame.small, elapsed)
        if blobs is None:
            # The new background has every object in it. Those that were standing can be watched there.
            self._park(frame, _STILL_PROOF_SECONDS)
        else:
            self._match(frame, _joined([blob.scaled(frame.cell) for blob in blobs]), elapsed)
            self._park(frame, _PARKING_SECONDS)
        self._objects = [each for each in self._objects if not each.lost(frame)]
        for each in self._objects:
            if not each.confirmed and each.proven and each.box.side >= self._smallest:
                each.confirmed = self._zones.admit(each.box, frame.size)
        return list(self._objects)

    def _match(self, frame: Frame, blobs: list[Box], elapsed: float) -> None:
        expected = {each: each.expected(frame) for each in self._objects if not each.parking}
        matched = _pair(expected, blobs, elapsed)
        spare = [blob for blob in blobs if blob not in matched.values()]

        crowded = set()
        for each, place in expected.items():
            if each in matched or not each.confirmed:
                continue
            for other, blob in matched.items():
                if place.within(frame.size).share_in(blob) > 0.5:
                    each.hide_in(frame, blob)
                    if blob.overlap(expected[other] | place) > blob.overlap(expected[other]):
                        crowded.add(other)
                    break

        for each, blob in matched.items():
            # One that has long shared its blob takes it over, and the others end.
            if each in crowded and frame.seconds - each.last_clear < _HIDDEN_SECONDS - LOST_SECONDS:
                each.hide_in(frame, blob)
                continue
            whole = blob
            for piece in [piece for piece in spare if _is_piece(piece, blob, expected[each])]:
                spare.remove(piece)
                whole |= piece
            each.follow(frame, whole, elapsed)

        parked = [each for each in self._objects if each.parking]
        for blob in spare:
            if any(blob.share_in(each.box.grown(0.1 * each.box.side)) > 0.5 for each in parked):
                continue
            if len(self._objects) >= MOST_TRACKS:
                if not parked:
                    break
                self._objects.remove(parked.pop(0))
            self._objects.append(_Object(frame, blob))
            self._objects[-1].follow(frame, blob, elapsed)

    def _park(self, frame: Frame, after_seconds: float) -> None:
        for each in self._objects:
            if not each.parking and each.last_clear - each.resting_since >= after_seconds:
                place = each.box.scaled(1 / frame.cell).grown(2).within(self._small_size)
                patch = frame.small[place.slices]
                each.parking = _Parking(place, patch[..., 0].copy(), self._background.replace(place, patch))
                each.velocity = (0, 0)

    def _watch_parked(self, frame: Frame, elapsed: float) -> None:
        """A parked object is there for as long as its place looks the same, or something passes in front."""
        passing = [each.expected(frame) for each in self._objects if not each.parking and each.confirmed]
        for each in self._objects:
            if not (parking := each.parking):
                continue
            look = cv2.extractChannel(frame.small[parking.place.slices], 0)
            if likeness(look, parking.look) >= _SAME_LOOK:
                if int(frame.seconds / _PARKING_SECONDS) != int((frame.seconds - elapsed) / _PARKING_SECONDS):
                    # The light will be different by evening.
                    parking.look = cv2.addWeighted(parking.look, 0.8, look, 0.2, 0)
            elif not any((box & each.box).area for box in passing):
                # With its ground restored, all of it stands out again, and not only the part that moved.
                self._background.replace(parking.place, parking.ground)
                each.parking, each.resting_since = None, frame.seconds
            each.end = each.last_clear = frame.seconds


def _joined(blobs: list[Box]) -> list[Box]:
    """Blobs that lie mostly within a larger one's box are parts of it."""
    wholes: list[Box] = []
    for blob in sorted(blobs, key=lambda blob: -blob.area):
        index = next((i for i, whole in enumerate(wholes) if blob.share_in(whole) > 0.5), None)
        if index is None:
            wholes.append(blob)
        else:
            wholes[index] |= blob
    return wholes


def _pair(expected: dict[_Object, Box], blobs: list[Box], elapsed: float) -> dict[_Object, Box]:
    """Give each object at most one blob, the best fits first."""
    fits = []
    for each, place in expected.items():
        # Until its speed is known, an object may be anywhere near.
        reach = place.side * (1 + (_SIZES_PER_SECOND * elapsed if each.end == each.start else 0))
        for blob in blobs:
            distance = math.dist(place.centre, blob.centre)
            if overlap := place.overlap(blob):
                fits.append((overlap * (2 if each.confirmed else 1), each, blob))
            elif distance < reach and 0.5 < blob.side / max(place.side, 1) < 2:
                fits.append((-distance, each, blob))
    matched: dict[_Object, Box] = {}
    for _, each, blob in sorted(fits, key=lambda fit: -fit[0]):
        if each not in matched and blob not in matched.values():
            matched[each] = blob
    return matched


def _is_piece(piece: Box, main: Box, expected: Box) -> bool:
    """An object comes apart where it matches the background. Two that part company are not pieces."""
    if piece.share_in(expected.grown(0.15 * expected.side)) < 0.5:
        return False
    return piece.area < main.area / 4 or piece.gap(main) < min(piece.side, main.side) / 4
