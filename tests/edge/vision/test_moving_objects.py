import threading

import numpy as np
import pytest

from huntaway_edge.sources.video_file import VideoFile
from huntaway_edge.vision.moving_objects import MovingObjects
from huntaway_edge.vision.routes import Layout
from huntaway_edge.vision.tracks import Routed
from huntaway_edge.vision.zones import Zones
from tests.edge.scenes import Scene, Thing, crossing, lit, tracks_in
from tests.support import dataset

BLUE = (40, 70, 200)


def found(scene, zones=(), masks=()):
    layout = Layout(dict(enumerate(zones)), {}, scene.size)
    return tracks_in(
        scene.frames(), lambda first: Routed(MovingObjects(first, Zones(zones, masks), 12), layout)
    )


def colour_of(track):
    red, _, blue = track.crops.best()[0].pixels.mean(axis=(0, 1))
    return "red" if red > blue else "blue"


@pytest.mark.parametrize(
    ("clip", "moments", "most"),
    [
        ("car-detection.mp4", {5.5: 1, 8: 1, 15.5: 2, 17.8: 2, 26: 1, 27.5: 1}, 5),
        ("one-by-one-person-detection.mp4", dict.fromkeys((14, 34, 60, 81, 106, 129), 1), 8),
    ],
)
def test_each_object_in_a_real_clip_is_found_about_once(clip, moments, most):
    frames = VideoFile(dataset("video") / clip, 15).frames(threading.Event(), None)
    tracks = tracks_in(frames, lambda first: MovingObjects(first, Zones(), 12))
    assert len(tracks) <= most
    whole = [track for track in tracks if track.crops.best()[0].box.height > 250]
    assert {at: sum(track.start < at < track.end for track in whole) for at in moments} == moments


def changing_light(picture, seconds):
    """Dusk, exposure hunting, the room's light on and off, and a lamp in one corner."""
    gain = 0.3 + 0.05 * np.sin(seconds) + 1.0 * (15 < seconds < 30) + 0.01 * max(seconds - 45, 0)
    ys, xs = np.mgrid[:270, :480]
    lamp = 0.8 * np.exp(-((xs - 380) ** 2 + (ys - 80) ** 2) / 90**2) if 36 < seconds < 44 else 0
    return lit(picture, gain + lamp)


@pytest.mark.parametrize("noise", [3, 12])
def test_a_minute_of_sensor_noise_and_lighting_changes_gives_nothing(noise):
    assert found(Scene(60, noise=noise, effect=changing_light)) == []


def test_an_object_is_still_found_in_noise_while_the_exposure_swings():
    scene = Scene(
        6, [crossing(2)], noise=6, effect=lambda picture, at: lit(picture, 0.8 + 0.3 * np.sin(2 * at))
    )
    assert len(found(scene)) == 1


def test_a_shaking_camera_gives_nothing():
    rng = np.random.default_rng(0)
    assert found(Scene(8, effect=lambda picture, _: np.roll(picture, rng.integers(-1, 2, 2), (0, 1)))) == []


def test_a_camera_that_is_knocked_gives_nothing():
    assert found(Scene(8, effect=lambda picture, at: np.roll(picture, 3 * (at > 2), (0, 1)))) == []


def test_leaves_that_never_rest_stop_being_an_object():
    rng = np.random.default_rng(0)

    def leaves(picture, _):
        picture[20:100, 20:100] = rng.integers(60, 160, (20, 20, 1)).repeat(4, 0).repeat(4, 1)
        return picture

    late = [track for track in found(Scene(80, [crossing(74, y=180)], effect=leaves)) if track.start > 60]
    assert [colour_of(track) for track in late] == ["red"]


@pytest.mark.parametrize("rate", [1, 3, 10, 30])
def test_the_frame_rate_does_not_change_the_count(rate):
    assert len(found(Scene(13, [crossing(1.5, 4), crossing(8, 4)], rate=rate))) == 2


def test_a_small_distant_object_in_4k_is_found():
    far = Thing([(0.3, 1500, 400), (2, 1900, 430)], (48, 40))
    (track,) = found(Scene(1.6, [far], size=(3840, 2160)))
    crop = track.crops.best()[0]
    assert 32 <= crop.box.width <= 72
    assert crop.pixels.shape[1] >= crop.box.width  # cut from the full frame, not the small one


def test_a_fast_small_object_is_one_track():
    assert len(found(Scene(4, [crossing(1.5, 1.2, size=(24, 24))]))) == 1


def test_an_object_as_bright_as_the_ground_is_found_by_its_colour():
    assert len(found(Scene(4, [crossing(1, colour=(200, 85, 90))]))) == 1


@pytest.mark.parametrize("start", [0.2, 2])
def test_two_objects_side_by_side_are_two(start):
    tracks = found(Scene(5, [crossing(start, y=60), crossing(start, y=135, colour=BLUE)]))
    assert sorted(map(colour_of, tracks)) == ["blue", "red"]


def test_objects_that_cross_keep_their_identities():
    leftward = Thing([(1.5, 480, 115), (5.5, -60, 115)], colour=BLUE)
    tracks = found(Scene(7, [crossing(1.5, 4), leftward]))
    assert {colour_of(track): track.box.x > 240 for track in tracks} == {"red": True, "blue": False}
    assert len(tracks) == 2
    assert all(crop.box.area < 70 * 70 for track in tracks for crop in track.crops.best())


def test_an_object_there_from_the_first_frame_is_one_track_and_leaves_no_ghost():
    (track,) = found(Scene(12, [Thing([(0, 100, 100), (3, 100, 100), (6, 480, 100)], (90, 60))]))
    assert colour_of(track) == "red"
    assert track.end < 7


def test_an_object_moving_in_the_first_frame_is_one_track():
    assert len(found(Scene(6, [Thing([(0, 100, 100), (3, 480, 100)])]))) == 1


def stopping(until):
    return Thing([(1, -60, 100), (3, 200, 100), (until, 200, 100), (until + 2, 480, 100)])


def test_an_object_that_stands_while_the_light_changes_stays_one_track():
    scene = Scene(
        46, [stopping(40)], noise=2, effect=lambda picture, at: lit(picture, 0.5 if 20 < at < 30 else 1)
    )
    (track,) = found(scene)
    assert track.start < 2 and 41 < track.end < 43


def test_an_object_passing_a_parked_one_is_a_track_of_its_own():
    parked, passing = found(Scene(26, [stopping(22), crossing(16, 3, y=125, colour=BLUE)]))
    assert (colour_of(parked), colour_of(passing)) == ("red", "blue")
    assert parked.end > 23


def test_a_parked_object_that_vanishes_ends():
    (track,) = found(Scene(22, [Thing([(1, -60, 100), (3, 200, 100), (16, 200, 100)])]))
    assert 15 < track.end < 18


@pytest.mark.parametrize(
    "zones", [{"masks": [[(0, 0), (1, 0.5)]]}, {"zones": [[(0.4, 0.5), (0.6, 0.5), (0.5, 1)]]}]
)
def test_masks_and_zones_leave_only_what_matters(zones):
    scene = Scene(5, [crossing(1.5, y=20), crossing(1.5, y=150, colour=BLUE)])
    assert [colour_of(track) for track in found(scene, **zones)] == ["blue"]


def test_a_zone_changes_no_track():
    frames = list(
        VideoFile(dataset("tracks") / "TUD-Campus" / "video.mp4", 15).frames(threading.Event(), None)
    )

    def within(*zones):
        layout = Layout(dict(enumerate(zones)), {}, frames[0].size)
        tracks = tracks_in(frames, lambda first: Routed(MovingObjects(first, Zones(zones), 12), layout))
        return {(track.start, track.end, track.first_box) for track in tracks}

    assert within([(0, 0), (0.3, 1)]) | within([(0.3, 0), (1, 1)]) == within() != set()


def test_a_speck_is_not_an_object():
    assert found(Scene(5, [crossing(1, 3, size=(8, 8))])) == []


def test_an_object_in_a_soft_shadow_of_its_own_is_followed_all_the_way():
    car, (ys, xs) = crossing(1, 4), np.mgrid[:270, :480]

    def shadow(picture, seconds):
        centre = -30 + (seconds - 1) * 135
        picture = lit(picture, 1 - 0.6 * np.exp(-((xs - centre) ** 2 + (ys - 130) ** 2) / 60**2))
        car.draw(picture, seconds)
        return picture

    (track,) = found(Scene(7, effect=shadow))
    assert track.start < 1.6 and track.end > 4.5


def test_a_small_slow_object_is_found_but_a_mark_that_only_appears_is_not():
    slow = Thing([(1, 100, 60), (11, 160, 60)], (16, 20))
    mark = Thing([(1, 300, 200), (12, 300, 200)], (16, 20), BLUE)
    assert [colour_of(track) for track in found(Scene(12, [slow, mark]))] == ["red"]


def test_a_large_object_that_only_appears_is_found():
    assert len(found(Scene(6, [Thing([(1, 200, 100), (5, 200, 100)])]))) == 1


def test_two_that_arrive_together_and_part_are_two():
    upper = Thing([(1, -60, 60), (3, 200, 60), (5, 480, 0)])
    lower = Thing([(1, -60, 120), (3, 200, 120), (5, 480, 200)], colour=BLUE)
    assert len(found(Scene(6.5, [upper, lower]))) == 2


def test_an_object_keeps_its_identity_for_seconds_behind_a_wall():
    def wall(picture, _):
        picture[:, 150:330] = 90
        return picture

    (track,) = found(Scene(12, [crossing(1, seconds=10)], effect=wall))
    assert track.start < 2 < 10 < track.end
