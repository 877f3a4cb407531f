import io
import json
import threading
from datetime import UTC, datetime, timedelta

import numpy as np
import PIL.Image
import pytest

from huntaway_edge import settings
from huntaway_edge.sources.catalogue import open_sources
from huntaway_edge.sources.video_file import VideoFile
from huntaway_edge.stills.bursts import Bursts
from huntaway_edge.stills.crops import bursts_of
from huntaway_edge.stills.search import Search
from huntaway_edge.vision.boxes import Box
from tests.edge.scenes import texture
from tests.support import dataset, huntaway

SIZE = 960, 720
# Two visits: where the subject's left edge is in each still, if it is there.
VISITS = [100, 300, 600, None, None, 700, 800, None]


def trap(folder, places=VISITS, seconds=None):
    """A fixed camera's stills of a red square, 80 pixels wide. With `seconds`, they have times."""
    folder.mkdir(exist_ok=True)
    rng = np.random.default_rng(0)
    for number, x in enumerate(places):
        picture = texture(SIZE, 0) + rng.integers(3, size=(SIZE[1], SIZE[0], 1), dtype=np.uint8)
        if x is not None:
            picture[300:380, x : x + 80] = 220, 40, 40
        exif = PIL.Image.Exif()
        if seconds:
            taken = datetime(2026, 5, 1, 12, tzinfo=UTC) + timedelta(seconds=seconds[number])
            exif.get_ifd(0x8769)[0x9003] = taken.strftime("%Y:%m:%d %H:%M:%S")
        PIL.Image.fromarray(picture).save(folder / f"{number}.jpg", exif=exif, quality=90)
    return folder


def sightings(*arguments):
    result = huntaway("edge", "--dry-run", *arguments)
    assert result.returncode == 0, result.stderr
    return [json.loads(line) for line in result.stdout.splitlines()]


def read(folder, **flags):
    (source,) = open_sources(settings.load(None, [str(folder)], {}, flags).sources)
    search = Search(source.settings)
    return search, list(bursts_of(source, search))


def boxes(folder, **flags):
    search, bursts = read(folder, **flags)
    return [search.crop(finds[0]).box for burst in bursts for finds in burst.objects(search)]


def test_a_burst_is_one_sighting_with_a_crop_that_names_all_its_stills(tmp_path):
    first, second = sightings(
        trap(tmp_path / "card"), "--line=mid=0.5,0,0.5,1", "--preview", tmp_path / "a.png"
    )
    assert [[still["empty"] for still in each["stills"]] for each in (first, second)] == [
        [False, False, False, True, True],
        [False, False, True],
    ]
    x = VISITS[int(first["path"][-5])]
    assert Box(**first["box"]).overlap(Box(x, 300, 80, 80)) > 0.4
    assert ([each["direction"] for each in first["crossings"]], second["crossings"]) == (["right"], [])
    assert (tmp_path / "a.png").exists()
    assert [each["box"] for each in sightings(tmp_path / "card", "--whole")] == [None] * len(VISITS)


def test_the_cameras_clock_joins_and_parts_bursts(tmp_path):
    _, bursts = read(trap(tmp_path, [100, None, 300, 500, 600, 700], [0, 1, 2, 3, 600, 601]))
    assert [burst.seconds for burst in bursts] == [[0, 1, 2, 3], [0, 1]]


def test_a_burst_in_which_nothing_changes_is_still_shown_to_the_release(tmp_path):
    assert boxes(trap(tmp_path, [100] * 4)) == [None]


@pytest.mark.parametrize("flags", [{"masks": [[(0.7, 0), (1, 1)]]}, {"zones": [[(0, 0), (0.5, 1)]]}])
def test_masks_and_zones_leave_only_the_first_visit(tmp_path, flags):
    (box,) = filter(None, boxes(trap(tmp_path), **flags))
    assert box.x < 650


def test_a_region_is_cut_from_every_still(tmp_path):
    assert boxes(trap(tmp_path), region=[(0.25, 0.5), (0.5, 1)]) == [Box(240, 360, 240, 360)] * len(VISITS)


def test_a_cascade_gives_each_face_of_a_photo_and_the_log_names_photos_without_one(tmp_path):
    frame = next(VideoFile(dataset("video") / "faces/night.mkv", 15).frames(threading.Event(), None))
    PIL.Image.fromarray(np.hstack([frame.pixels] * 2)).save(tmp_path / "two.png")
    PIL.Image.fromarray(texture((300, 200), 0)).save(tmp_path / "none.png")
    result = huntaway("edge", "--dry-run", tmp_path, "--cascade=frontalface_default")
    found = sorted(
        (Box(**json.loads(line)["box"]) for line in result.stdout.splitlines()), key=lambda box: box.x
    )
    assert [box.share_in(Box(230 + 640 * side, 0, 170, 230)) > 0.9 for side, box in enumerate(found)] == [
        True
    ] * 2
    assert "found nothing in" in result.stderr and "none.png" in result.stderr


def test_parts_that_only_look_alike_are_one_whole_sighting_each():
    folder = dataset("defects") / "bottle" / "train" / "good"
    assert boxes(folder) == [None] * len(list(folder.iterdir()))


def test_copies_of_one_photo_are_no_burst(tmp_path):
    data = io.BytesIO()
    PIL.Image.fromarray(texture(SIZE, 0)).save(data, "JPEG")
    for name in "abcd":
        (tmp_path / f"{name}.jpg").write_bytes(data.getvalue())
    assert boxes(tmp_path) == [None] * 4


def test_a_still_is_not_taken_as_handled_until_its_burst_has_been_reported(tmp_path):
    def opened():
        (source,) = open_sources(settings.load(None, [str(tmp_path / "card")], {}, {}).sources)
        source.pictures.remember_in(tmp_path / "ledger")
        return source, list(source.pictures.new_files(threading.Event(), False))

    trap(tmp_path / "card")
    source, stills = opened()
    bursts = Bursts(Search(source.settings))
    assert not [burst for still in stills for burst in bursts.add(still)] and bursts.expecting
    assert not list(source.pictures.new_files(threading.Event(), False))
    source.pictures.done(stills[0])
    assert len(opened()[1]) == len(VISITS) - 1
