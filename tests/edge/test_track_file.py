import numpy as np
import pytest

from tests.edge.scenes import Scene, crossing
from tests.support import huntaway, one_line_error


def test_the_tracks_have_a_box_for_every_frame_though_half_are_passed_over(tmp_path):
    clip = Scene(4, [crossing(1, 2), crossing(1.5, 2, y=200)], rate=30).save(tmp_path / "clip.mp4")
    assert huntaway("edge", "--dry-run", clip, "--tracks", tmp_path / "tracks.txt").returncode == 0
    table = np.loadtxt(tmp_path / "tracks.txt", delimiter=",")
    assert (np.diff(table[:, 0]) >= 0).all()
    assert (table[:, 6:] == (1, -1, -1, -1)).all()
    assert set(table[:, 1]) == {1, 2}
    first = table[table[:, 1] == 1]
    assert (np.diff(first[:, 0]) == 1).all()
    # Frame 61 is at two seconds, when the first is half way across.
    ((left, top, width, height),) = first[first[:, 0] == 61, 2:6]
    assert (left + width / 2, top + height / 2) == pytest.approx((240, 130), abs=3)


def test_the_tracks_are_of_one_file_and_never_overwrite_it(tmp_path):
    clip = Scene(1).save(tmp_path / "clip.mp4")
    assert "overwrite" in one_line_error(huntaway("edge", "--dry-run", clip, "--tracks", clip))
    assert "one video file" in one_line_error(huntaway("edge", "--dry-run", "simulated", "--tracks", "x"))
