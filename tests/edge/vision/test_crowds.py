import json
import threading

import pytest

from huntaway_edge.sources.video_file import VideoFile
from huntaway_edge.vision.moving_objects import MovingObjects
from huntaway_edge.vision.zones import Zones
from tests.edge.scenes import Scene, Thing, crossing, tracks_in
from tests.support import dataset, huntaway


@pytest.mark.parametrize(
    ("data", "clip", "crowded"),
    [("tracks", "TUD-Campus/video.mp4", True), ("video", "car-detection.mp4", False)],
)
def test_a_throng_is_crowded_and_lone_cars_are_not(data, clip, crowded):
    frames = VideoFile(dataset(data) / clip, 15).frames(threading.Event(), None)
    tracks = tracks_in(frames, lambda first: MovingObjects(first, Zones(), 12))
    assert any(track.crowded for track in tracks) is crowded


def test_a_pair_that_holds_hands_is_crowded_and_the_log_says_once_what_to_do(tmp_path):
    def pair(start):
        parts = [(-100, 100, (40, 80)), (-60, 130, (20, 12)), (-40, 100, (40, 80))]
        return [Thing([(start, x, y), (start + 4, x + 580, y)], size) for x, y, size in parts]

    clip = Scene(15, [*pair(1), crossing(6), *pair(10)]).save(tmp_path / "pairs.mp4")
    result = huntaway("edge", "--dry-run", clip)
    assert [json.loads(line)["crowded"] for line in result.stdout.splitlines()] == [True, False, True]
    assert result.stderr.count("with --find") == 1
