"""What every finder must do, whatever it is shown."""

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from huntaway_edge.vision.boxes import Box
from huntaway_edge.vision.cascade import Cascade
from huntaway_edge.vision.cascade_objects import CascadeObjects
from huntaway_edge.vision.fixed_region import FixedRegion
from huntaway_edge.vision.frames import Frame
from huntaway_edge.vision.moving_objects import MovingObjects
from huntaway_edge.vision.zones import Zones
from tests.edge.scenes import texture, tracks_in

FINDERS = {
    "motion": lambda first: MovingObjects(first, Zones(), 1),
    # With so low a bar, the cascade sees eyes in anything.
    "cascade": lambda first: CascadeObjects(first, Cascade("eye"), Zones(), 1, 1),
    "region": lambda first: FixedRegion(first, [(0.99, 0), (1, 1)], Zones()),
}
SIDES = st.sampled_from([1, 2, 7, 33, 120, 161, 515])


@pytest.mark.parametrize("name", FINDERS)
@settings(max_examples=40)
@given(SIDES, SIDES, st.sampled_from([0.001, 0.1, 0.7, 30]), st.integers(0, 1000))
def test_any_pictures_of_any_size_at_any_rate_give_sound_tracks(name, width, height, interval, seed):
    rng = np.random.default_rng(seed)

    def frames():
        picture = texture((width, height), seed, contrast=rng.choice([0, 40]), grain=6)
        for number in range(16):
            picture = picture.copy()
            for _ in range(rng.integers(3)):
                x, y = rng.integers(-20, (width, height))
                picture[Box(x, y, *rng.integers(1, 90, 2)).within((width, height)).slices] = rng.integers(
                    256, size=3
                )
            yield Frame.of(picture, number * interval)

    for track in tracks_in(frames(), FINDERS[name]):
        assert track.start <= track.end
        assert all(
            crop.pixels.size and crop.box.share_in(Box(0, 0, width, height)) == 1
            for crop in track.crops.best()
        )
        assert track.crops.best()
