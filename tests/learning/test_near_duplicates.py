import cv2
import numpy as np
import pytest

from huntaway import images
from huntaway.learning import near_duplicates
from huntaway_edge.sources.simulated import KINDS, draw_part
from huntaway_edge.uplink.repeats import Repeats


def jittered(pixels, rng):
    """The same thing a moment later: the box has moved, the light has changed, and there is new noise."""
    top, left, bottom, right = rng.integers(0, 3, 4)
    moved = pixels[top : len(pixels) - bottom, left : pixels.shape[1] - right] * rng.uniform(0.92, 1.08)
    return images.decode(
        images.encode_jpeg((moved + rng.normal(0, 2, moved.shape)).clip(0, 255).astype(np.uint8))
    )


@pytest.mark.parametrize("kind", KINDS)
def test_a_repeat_matches_and_another_of_its_kind_does_not(kind):
    rng = np.random.default_rng(0)
    part = draw_part(kind, rng)
    assert near_duplicates.same_picture(jittered(part, rng), jittered(part, rng))
    assert not near_duplicates.same_picture(part, draw_part(kind, rng))


@pytest.mark.parametrize("side", [96, 300, 640])
def test_a_hairline_crack_is_not_a_repeat(side):
    rng = np.random.default_rng(0)
    good = np.full((side, side, 3), 60, np.uint8)
    cv2.circle(good, (side // 2, side // 2), side // 3, (200, 200, 205), -1, cv2.LINE_AA)
    cracked = cv2.line(good.copy(), (side // 2, side // 2), (side // 2 + 8, side // 2 + 5), (130, 130, 130))
    assert near_duplicates.same_picture(jittered(good, rng), jittered(good, rng))
    assert not near_duplicates.same_picture(jittered(good, rng), jittered(cracked, rng))


def night_picture(rng, animal=False):
    """Rough, dark ground. The animal is 14 pixels long, and 6 levels darker."""
    grey = 35 + 14 * cv2.GaussianBlur(np.random.default_rng(1).normal(0, 1, (256, 256)), (0, 0), 1)
    if animal:
        cv2.ellipse(grey, (90, 150), (7, 3), 20, 0, 360, 29, -1)
    grey += rng.normal(0, 1, grey.shape)
    return images.decode(images.encode_jpeg(np.dstack([grey.astype(np.uint8)] * 3)))


def test_a_small_faint_animal_makes_another_picture():
    rng = np.random.default_rng(0)
    assert near_duplicates.same_picture(night_picture(rng), night_picture(rng))
    assert not near_duplicates.same_picture(night_picture(rng), night_picture(rng, animal=True))


def test_the_edge_takes_no_small_faint_animal_for_a_repeat():
    rng, forwarded = np.random.default_rng(0), Repeats()
    forwarded.add(night_picture(rng))
    assert night_picture(rng) in forwarded
    assert night_picture(rng, animal=True) not in forwarded


def test_close_features_alone_make_no_group():
    rng = np.random.default_rng(0)
    nut, gear = draw_part("nut", rng), draw_part("gear", rng)
    pictures = [jittered(nut, rng), gear, nut, jittered(gear, rng), None]
    new = np.array([True, True, False, True, True])
    pairs = near_duplicates.find(np.ones((5, 1), np.float32), new, pictures.__getitem__)
    assert sorted(pairs) == [(0, 2), (3, 1)]


def test_a_pool_of_nothing_but_repeats_is_one_group():
    rng = np.random.default_rng(0)
    gear = draw_part("gear", rng)
    pictures = [jittered(gear, rng) for _ in range(4)]
    pairs = near_duplicates.find(np.eye(4, dtype=np.float32), np.ones(4, bool), pictures.__getitem__)
    assert sorted(pairs) == [(1, 0), (2, 0), (3, 0)]
