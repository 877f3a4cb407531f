"""Finding objects by their motion, and keeping each one's identity while it moves, meets others or stands."""

from collections.abc import Iterable, Mapping, Sequence

from huntaway_edge.vision import tracker
from huntaway_edge.vision.background import Background
from huntaway_edge.vision.blobs import joined
from huntaway_edge.vision.boxes import Box
from huntaway_edge.vision.crowds import Crowds
from huntaway_edge.vision.empty_scene import empty_scene
from huntaway_edge.vision.frames import Frame
from huntaway_edge.vision.kalman import Kalman
from huntaway_edge.vision.moving_object import LOST_SECONDS, MovingObject
from huntaway_edge.vision.parking import Parking
from huntaway_edge.vision.tracks import HIDDEN_SECONDS, MOST_TRACKS, Track
from huntaway_edge.vision.zones import Zones

# What stays in one place for this long is compared with the scenery, and counts if it is something else.
_CHECK_SECONDS = 1.0
_PARKING_SECONDS = 10.0
# Something smaller than this share of the frame is a mark or a glint, unless it travels.
_SLIGHT_SHARE = 0.06
# Such a mark joins the background after resting for this long.
_MARK_SECONDS = 2.5


class MovingObjects:
    def __init__(self, first: Frame, zones: Zones, smallest: int, later: Iterable[Frame] = ()) -> None:
        """`smallest` is the side, in pixels, below which a thing is not an object.

        `later` are some frames to come, if they are known. They show what the first frame's objects hide.
        """
        self._zones = zones
        self._smallest = smallest
        self._background = Background(empty_scene(first, later), zones.unmasked(first.small_size))
        self._objects: list[MovingObject] = []
        self._crowds = Crowds(first)
        self._seconds = first.seconds

    def update(self, frame: Frame) -> Sequence[Track]:
        elapsed, self._seconds = frame.seconds - self._seconds, frame.seconds
        self._watch_parked(frame)
        blobs = self._background.blobs(frame.small, elapsed)
        if blobs is None:
            # The new background has every object in it. Those that were standing can be watched there.
            self._park(frame, _CHECK_SECONDS)
        else:
            spare = self._follow(frame, joined([blob.scaled(frame.cell) for blob in blobs]), elapsed)
            self._welcome(frame, spare, elapsed)
            self._sift(frame, elapsed)
            clear = [each for each in self._objects if each.last_clear == frame.seconds and not each.parking]
            self._crowds.mark(frame, clear, self._background.outlines)
            self._park(frame, _PARKING_SECONDS)
        self._objects = [each for each in self._objects if not each.lost(frame)]
        return list(self._objects)

    def _follow(self, frame: Frame, blobs: list[Box], elapsed: float) -> list[Box]:
        """Move each object to its blob. Returns the blobs that belong to none."""
        recent = frame.seconds - elapsed - LOST_SECONDS
        expected = {
            each: each.expected(frame) for each in self._objects if not each.parking and each.end >= recent
        }
        paired = {
            each: blobs[row] for each, row in tracker.match([*expected], blobs, frame, blobs=True).items()
        }
        spare = [blob for blob in blobs if blob not in paired.values()]
        crowded = _hide_the_covered(frame, expected, paired)
        for each, blob in paired.items():
            # One that has long shared its blob takes it over, and the others end.
            if each in crowded and frame.seconds - each.last_clear < HIDDEN_SECONDS:
                each.hide_in(frame, blob)
                continue
            pieces = [piece for piece in spare if each.owns(piece, blob, expected[each])]
            spare = [piece for piece in spare if piece not in pieces]
            each.follow(frame, [blob, *pieces], elapsed)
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

    def _sift(self, frame: Frame, elapsed: float) -> None:
        """Confirm what has proved to be an object, and drop what has proved not to be."""
        in_view = [each for each in self._objects if each.last_clear == frame.seconds and not each.parking]
        for each in sorted(in_view, key=lambda each: -each.box.area):
            if any(older.gathers(each) for older in self._objects[: self._objects.index(each)]):
                self._objects.remove(each)
            elif frame.seconds - each.checked >= _CHECK_SECONDS:
                each.checked = frame.seconds
                self._check(frame, each, elapsed)
            elif each.travelling:
                self._confirm(frame, each)

    def _check(self, frame: Frame, each: MovingObject, elapsed: float) -> None:
        place, rested = frame.in_small(each.box), frame.seconds - each.resting_since
        slight = not each.travelling and each.box.side < _SLIGHT_SHARE * max(frame.size)
        suspect = slight or (each.stirring and not self._background.settled)
        # Between snapshots a thing can come and go, so only in video can it be expected to travel.
        must_travel = suspect and not each.confirmed and elapsed < _CHECK_SECONDS / 2
        # Someone who was there all along resembles the background, which holds their likeness.
        comparable = slight or (rested >= _CHECK_SECONDS / 2 and not (each.confirmed and each.stirring))
        scenery = comparable and self._background.resembles(frame.small, place)
        if scenery or (must_travel and rested >= _MARK_SECONDS):
            self._background.replace(place, frame.small[place.slices])
            self._objects.remove(each)
        elif each.travelling or not (must_travel or any(_is_limb(each, other) for other in self._objects)):
            self._confirm(frame, each)

    def _confirm(self, frame: Frame, each: MovingObject) -> None:
        if each.confirmed or each.box.side < self._smallest:
            return
        if earlier := tracker.earlier_track(each, self._objects, frame):
            earlier.resume(frame, each)
            earlier.last_clear = frame.seconds
            self._objects.remove(each)
        else:
            each.confirmed = self._zones.admit(each.box, frame.size)

    def _park(self, frame: Frame, after_seconds: float) -> None:
        for each in self._objects:
            if not each.parking and each.last_clear - each.resting_since >= after_seconds:
                each.parking = Parking(frame, each.box, self._background)

    def _watch_parked(self, frame: Frame) -> None:
        """A parked object is there for as long as its place looks the same, or something passes in front."""
        passing = [each.expected(frame) for each in self._objects if each.travelling and not each.parking]
        for each in self._objects:
            if each.parking:
                each.end = each.last_clear = frame.seconds
                if not each.parking.looks_the_same(frame) and not any(
                    (box & each.box).area for box in passing
                ):
                    each.parking.leave()
                    each.parking, each.resting_since = None, frame.seconds
                    each.kalman = Kalman(each.box, frame.seconds, each.noise)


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
