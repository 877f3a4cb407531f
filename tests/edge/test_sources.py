import itertools
import threading
from fractions import Fraction

import av
import numpy as np
import pytest

from huntaway.errors import Unavailable
from huntaway_edge.sources import simulated
from huntaway_edge.sources.camera import keeping_up
from huntaway_edge.sources.folder import Folder
from huntaway_edge.sources.newest import newest
from huntaway_edge.sources.video_file import VideoFile
from huntaway_edge.vision.moving_objects import MovingObjects
from huntaway_edge.vision.zones import Zones
from tests.edge.scenes import Scene, Thing, tracks_in
from tests.support import eventually

NEVER = threading.Event()


def test_a_live_source_gives_its_newest_frame_counts_the_rest_and_passes_on_its_failure():
    first_taken, dropped = threading.Event(), []

    def frames():
        yield 0
        first_taken.wait()
        yield from range(1, 10)
        raise Unavailable("unplugged")

    live = newest(frames(), NEVER, lambda: dropped.append(1))
    assert next(live) == 0
    first_taken.set()
    eventually(lambda: len(dropped) == 8)
    assert next(live) == 9
    with pytest.raises(Unavailable, match="unplugged"):
        next(live)


def lags(seconds_to_decode, camera_speed=1):
    """How late each decoded packet is, of a minute of 10 a second with a key frame every second."""
    now = 0.0

    def packets():
        nonlocal now
        for number in range(600):
            now = max(now, number / 10)
            packet = av.Packet(1)
            packet.pts, packet.time_base = round(number * 100 * camera_speed), Fraction(1, 1000)
            packet.is_keyframe = number % 10 == 0
            yield packet

    found, kept = [], keeping_up(packets(), lambda: None, lambda: now)
    for packet in kept:
        found.append(now - packet.pts / 1000 / camera_speed)
        now += seconds_to_decode
    return found


def test_a_decoder_that_cannot_keep_up_skips_to_key_frames_and_stays_close():
    late = lags(seconds_to_decode=0.25)
    assert max(late) < 1 and 150 < len(late) < 300


def test_a_camera_whose_clock_runs_slow_loses_no_frames():
    assert len(lags(seconds_to_decode=0.01, camera_speed=0.8)) == 600


def frames_of(path):
    return list(VideoFile(path, 15).frames(NEVER, None))


def test_a_phone_video_is_turned_upright(tmp_path):
    corner = Thing([(0, 0, 0), (1, 0, 0)], colour=(250, 250, 250))
    frame = frames_of(Scene(0.5, [corner]).save(tmp_path / "10:30.mp4", rotation=-90))[0]
    assert frame.size == (270, 480)
    assert frame.pixels[:50, -50:].mean() > 220 and frame.grey()[:50, -50:].mean() > 200


@pytest.mark.parametrize(("rate", "kept"), [(10, 20), (15, 30), (30, 30), (60, 30)])
def test_a_fast_video_is_thinned(tmp_path, rate, kept):
    frames = frames_of(Scene(2, size=(64, 48), rate=rate).save(tmp_path / "fast.mkv"))
    assert abs(len(frames) - kept) <= 1


def test_time_goes_on_through_joined_recordings_and_damage(tmp_path):
    part = Scene(2, noise=5).save(tmp_path / "part.ts").read_bytes()
    (tmp_path / "joined.ts").write_bytes(part + part[:9400] + bytes(1880) + part[11280:])
    seconds = [frame.seconds for frame in frames_of(tmp_path / "joined.ts")]
    assert all(earlier < later for earlier, later in itertools.pairwise(seconds))
    assert 3 < seconds[-1] < 4.5


def test_a_folder_remembers_across_restarts_and_notices_a_changed_file(inbox, tmp_path):
    def new_after_restart():
        folder = Folder(inbox.path, 15)
        folder.remember_in(tmp_path / "ledger")
        new = list(folder.new_files(NEVER, watching=False))
        for image in new:
            folder.done(image)
        return [image.path[-12:] for image in new]

    inbox.drop("nut", 2)
    assert new_after_restart() == ["nut-0001.png", "nut-0002.png"]
    assert new_after_restart() == []
    (inbox.path / "nut-0002.png").replace(inbox.path / "nut-0001.png")
    assert new_after_restart() == ["nut-0001.png"]


def test_every_simulated_part_is_one_sighting_whose_kind_can_be_looked_up():
    began = 1_800_000_000.37
    frames = simulated.film(began, iter(np.arange(0, 40, 0.1)))
    tracks = tracks_in(frames, lambda first: MovingObjects(first, Zones(), 12))[:36]
    assert [int(track.time.timestamp()) for track in tracks] == [int(began) + 1 + each for each in range(36)]

    def has_hole(crop):
        height, width, _ = crop.pixels.shape
        return crop.pixels[height // 2, width // 2].max() < 70

    kinds = set()
    for track in tracks:
        crop = track.crops.best()[0]
        kind = simulated.kind_at(track.time, crop.box)
        kinds.add(kind)
        assert kind == simulated.kind_at(crop.time, crop.box) and crop.flaw is None
        assert kind == "bracket" or has_hole(crop) == (kind != "bolt")
    assert kinds == set(simulated.KINDS)
