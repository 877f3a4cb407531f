"""The tracker and the plan around a detector. Detectors that are really taught are in tests/detection."""

import cv2
import numpy as np
import pytest

from huntaway.learning.detection.boxes import Boxes
from huntaway_edge.vision.detected_objects import DetectedObjects
from huntaway_edge.vision.frame_choice import FrameChooser, skim
from huntaway_edge.vision.moving_objects import MovingObjects
from huntaway_edge.vision.zones import Zones
from tests.edge.scenes import Scene, Thing, crossing, lit, tracks_in

BLUE = (40, 70, 200)


class ByColour:
    """Takes red for the first kind and blue for the second, and notes how much it is asked to look at."""

    size = (480, 288)

    def __init__(self):
        self.pixels = []

    def detect_in(self, part):
        self.pixels.append(part.shape[0] * part.shape[1])
        redness, found = part[..., 0].astype(int) - part[..., 2], Boxes()
        for kind, mask in enumerate((redness > 80, redness < -80)):
            for x, y, width, height, area in cv2.connectedComponentsWithStats(mask.view(np.uint8))[2][1:]:
                if area > 1_000:
                    found += Boxes(np.float32([[x, y, x + width, y + height]]), np.array([kind]), np.ones(1))
        return found


def found(scene, detector=None, masks=()):
    detector = detector or ByColour()
    return tracks_in(
        scene.frames(), lambda first: DetectedObjects(first, detector, ["red", "blue"], Zones((), masks), 12)
    )


def wall(picture, _):
    picture[:, 170:310] = 90
    return picture


def test_two_that_cross_behind_a_wall_keep_their_identities():
    red, blue = found(
        Scene(11, [crossing(0, 10), Thing([(0.5, 480, 110), (10, -60, 110)], colour=BLUE)], effect=wall)
    )
    assert (red.kind, blue.kind) == ("red", "blue")
    assert red.first_box.x < 50 < 400 < red.box.x
    assert blue.box.x < 50 < 400 < blue.first_box.x


def test_one_that_comes_out_where_its_twin_went_in_is_another():
    going, coming = Thing([(0, -60, 100), (2, 200, 100)]), Thing([(3.4, 200, 100), (5.4, -60, 100)])
    assert len(found(Scene(7, [going, coming], effect=wall))) == 2


def test_objects_that_leave_the_picture_end_there():
    tracks = found(Scene(9, [crossing(0.5), crossing(3.5), crossing(6.5)]))
    assert [round(track.end) for track in tracks] == [2, 5, 8]


def test_the_detector_looks_only_where_and_when_the_picture_changes():
    detector, parked = ByColour(), Thing([(0, 380, 200), (9, 380, 200)], colour=BLUE)
    standing, _ = found(Scene(9, [parked, crossing(3, y=20)], noise=2), detector)
    assert (standing.start, standing.end) == (0, 8.9)
    assert len(detector.pixels) < 25
    assert np.median(detector.pixels) < 480 * 288 / 4


def test_an_object_in_view_goes_on_as_one_track_when_a_detector_takes_over_from_motion():
    first, *before, now = Scene(2, [crossing(0.5, 4)]).frames()
    motion = MovingObjects(first, Zones(), 12)
    (moving,) = [motion.update(frame) for frame in before][-1]
    (track,) = DetectedObjects(now, ByColour(), ["red"], Zones(), 12).update(now, [moving])
    assert (track.predecessor, track.start, track.confirmed, track.kind) == (
        moving,
        moving.start,
        True,
        "red",
    )


@pytest.mark.parametrize("rate", [1, 3, 15])
def test_the_frame_rate_does_not_change_the_count(rate):
    assert len(found(Scene(9, [crossing(0.5, 7), crossing(1, 7, y=190, colour=BLUE)], rate=rate))) == 2


def test_nothing_is_found_under_a_mask():
    assert found(Scene(4, [crossing(1)]), masks=[[(0, 0.2), (1, 0.8)]]) == []


def test_a_skim_takes_the_frames_in_which_something_happens():
    chosen = skim(Scene(60, [crossing(40, 4)]).frames(), 10)
    assert len(chosen) == 10
    assert all(40 <= frame.seconds <= 44.1 for frame in chosen[1:])


def test_a_taught_camera_sends_a_frame_only_when_its_scene_changes():
    chooser, dusk = FrameChooser(), lambda picture, at: lit(picture, 0.4 if at >= 40 else 1)
    frames = Scene(60, [crossing(10, 20)], rate=2, effect=dusk).frames()
    assert [each.seconds for each in frames if chooser.wanted(each, unsure=False, taught=True)] == [0, 40]
