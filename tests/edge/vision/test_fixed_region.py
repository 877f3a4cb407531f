import numpy as np

from huntaway_edge.vision.fixed_region import FixedRegion
from huntaway_edge.vision.zones import Zones
from tests.edge.scenes import Scene, Thing, crossing, lit, tracks_in

GATEWAY = [(0.4, 0.3), (0.6, 0.7)]


def looks(scene):
    return tracks_in(scene.frames(), lambda first: FixedRegion(first, GATEWAY, Zones()))


def is_red(track):
    red, _, blue = track.crops.best()[0].pixels.mean(axis=(0, 1))
    return bool(red > blue + 40)


def test_the_region_is_classified_at_the_start_and_when_it_has_settled_after_each_change():
    gate = Thing([(3, 90, 80), (5, 190, 80), (9, 190, 80)], (100, 110))
    tracks = looks(Scene(13, [gate], noise=3))
    assert [is_red(track) for track in tracks] == [False, True, False]
    assert 5 < tracks[1].end < 7


def test_light_passers_by_and_changes_elsewhere_are_not_changes():
    elsewhere = Thing([(3, 10, 10), (12, 10, 10)])
    scene = Scene(
        12, [crossing(3), elsewhere], noise=3, effect=lambda picture, at: lit(picture, 1 - 0.5 * (at > 8))
    )
    assert len(looks(scene)) == 1


def test_a_change_too_slow_to_see_between_frames_adds_up():
    assert is_red(
        looks(Scene(70, [Thing([(0, 90, 80), (60, 190, 80), (70, 190, 80)], (100, 110))], rate=2))[-1]
    )


def test_a_region_without_edges_still_reaches_people():
    ramp = np.linspace(60, 200, 270, dtype=np.uint8)[:, np.newaxis, np.newaxis]
    (track,) = looks(Scene(2, effect=lambda picture, _: picture * 0 + ramp))
    assert track.crops.best()[0].flaw is None
