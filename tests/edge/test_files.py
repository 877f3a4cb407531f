"""What memory cards, recorders and file servers leave for an edge to read."""

import contextlib
import hashlib
import json
import logging
import os
import re
import tempfile
import threading
import time
from datetime import UTC, datetime
from fractions import Fraction

import av
import numpy as np
import pytest
from PIL import ExifTags, Image

from huntaway.folder_walk import walk
from huntaway.home import Home
from huntaway_edge import edge, settings
from huntaway_edge.identities import digest
from huntaway_edge.sources.folder import Folder
from huntaway_edge.sources.video_file import VideoFile
from tests.annotator.pictures import noise, write
from tests.edge.scenes import Scene, crossing, lit, texture

NEVER = threading.Event()
NOON = datetime(2026, 7, 1, 12, tzinfo=UTC)


def sightings(*sources, preview=None):
    """Of a dry run, in this process."""
    with tempfile.TemporaryFile("w+") as output:
        with contextlib.redirect_stdout(output):
            chosen = settings.load(None, list(map(str, sources)), {}, {})
            edge.run(chosen, Home.find(None), True, preview, threading.Event())
        output.seek(0)
        return [json.loads(line) for line in output]


def record(path, pictures=None, codec="libx264", rate=10, tags=(), kind=None, options=(), **context):
    """Three seconds by default, last changed at noon."""
    pictures = list(pictures or Scene(3, size=(64, 48), rate=rate, noise=2).pictures())
    with av.open(f"file:{path}", "w", format=kind) as container:
        container.metadata.update(tags)
        stream = container.add_stream(codec, Fraction(rate), dict(options))
        stream.codec_context.height, stream.codec_context.width, _ = pictures[0].shape
        for name, value in context.items():
            setattr(stream.codec_context, name, value)
        for picture in pictures:
            container.mux(stream.encode(av.VideoFrame.from_ndarray(picture, "rgb24")))
        container.mux(stream.encode())
    os.utime(path, (NOON.timestamp(),) * 2)
    return path


def frames_of(path):
    return list(VideoFile(path, 240).frames(NEVER, None))


@pytest.fixture(scope="module")
def one_object(tmp_path_factory):
    path = tmp_path_factory.mktemp("clip") / "one.mp4"
    return Scene(2, [crossing(0.3, 1.2, width=240)], size=(240, 180)).save(path)


def test_the_walk_lists_each_file_once_and_names_what_it_passes_over(tmp_path):
    litter = ["@eaDir/1.jpg/THUMB.jpg", "#recycle/old.jpg", "._1.jpg", "GOPR1.THM", "GOPR1.LRV", "1.CR2"]
    folder = write(tmp_path / "in", dict.fromkeys(["1.jpg", "z/2.jpg", *litter], b""))
    write(tmp_path, {"card/3.jpg": b"", "outside.jpg": b""})
    links = {"card": "../card", "card/back": "../in", "a": "z", "up": "..", "last.jpg": "1.jpg"}
    for link, target in links.items():
        (folder / link).symlink_to(target)
    listing = walk(folder)
    assert list(listing.files) == ["1.jpg", "z/2.jpg", "card/3.jpg"]
    assert {name.strip("/") for name in listing.passed_over} == {
        *(name.split("/")[0] for name in litter),
        *links.keys() - {"card"},
    }


def test_a_folder_is_read_by_content_and_no_bad_file_stops_it(one_object, tmp_path, caplog):
    caplog.set_level(logging.INFO)
    video, odd = one_object.read_bytes(), [os.fsdecode(name) for name in (b"p\xe9.jpg", b"p\xea.jpg")]
    files = {
        "a.mp4": video,
        "b.mp4": video[:2000],
        "c.jpg": video,
        "d": noise(1),
        "e.mp4": noise(2, "PNG"),
    }
    files |= dict.fromkeys(odd, noise(3)) | {"list.txt": b"ffconcat version 1.0\nfile a.mp4\n"}
    folder = write(tmp_path / "in", files)
    os.mkfifo(folder / "pipe")
    record(
        folder / "f.dat",
        [each.pixels for each in frames_of(one_object)],
        "mjpeg",
        kind="mjpeg",
        pix_fmt="yuvj420p",
    )
    seen = sightings(folder, preview=tmp_path / "all.mp4")
    assert {each["path"].removeprefix(f"{folder}/"): each["box"] is not None for each in seen} == {
        **dict.fromkeys(["a.mp4", "c.jpg", "f.dat"], True),
        **dict.fromkeys(["d", "e.mp4", "p\\xe9.jpg", "p\\xea.jpg"], False),
    }
    assert len({each["id"] for each in seen}) == len(seen) == 7
    assert "b.mp4: It is not a video" in caplog.text and "not images or videos: list.txt." in caplog.text
    assert len(sightings(folder / "b.mp4", folder / "a.mp4", folder / odd[0])) == 2


def test_a_watched_folder_waits_for_a_video_to_be_written_and_plays_it_again_if_stopped(one_object, tmp_path):
    folder = write(tmp_path / "in", {"a.mp4": one_object.read_bytes()})
    watched, stop = Folder(folder, 15), threading.Event()
    os.utime(folder / "a.mp4", (time.time() - 1,) * 2)
    assert not list(watched.new_files(stop, watching=True))
    os.utime(folder / "a.mp4", (0, 0))
    assert [stop.set() for _ in watched.new_files(stop, watching=True)]
    assert [len(list(watched.new_files(NEVER, watching=False))) for _ in range(2)] == [1, 0]


def test_named_sources_have_ids_of_their_own_and_other_files_are_known_by_content(one_object, tmp_path):
    def ids(*sources):
        return [each["id"] for each in sightings(*sources)]

    east, west = ids(f"east={one_object}", f"west={one_object}")
    assert east != west and ids(f"west={one_object}") == [west]
    copy = write(tmp_path, {"moved.mp4": one_object.read_bytes(), "n/1.jpg": noise(1), "s/1.jpg": noise(1)})
    assert ids(copy / "moved.mp4") == ids(one_object)
    north, south = ids(tmp_path / "n", tmp_path / "s")
    # Servers hold sightings under ids made like this.
    assert south != north == digest("/1.jpg", hashlib.sha256(noise(1)).hexdigest())


@pytest.mark.parametrize("rate", [10, Fraction(25, 2)], ids=float)
@pytest.mark.parametrize("ending", ["mp4", "mkv", "avi", "asf", "flv", "m2ts", "mpg", "h264"])
def test_every_container_has_the_same_times_and_proportions(tmp_path, ending, rate):
    b_frames = {"bf": "3", "x264-params": "b-adapt=0"}
    path = record(tmp_path / f"a.{ending}", rate=rate, options=b_frames, sample_aspect_ratio=Fraction(2))
    frames = frames_of(path)
    assert [frame.seconds for frame in frames] == pytest.approx(
        np.arange(round(3 * rate)) / float(rate), abs=0.01
    )
    assert frames[0].size == (128, 48) == frames[0].pixels.shape[1::-1] == frames[0].grey().shape[::-1]
    assert (NOON - frames[-1].time).total_seconds() == pytest.approx(0.1, abs=0.25)


@pytest.mark.parametrize(
    ("name", "tags"),
    [
        ("a.mp4", {"creation_time": "2026-07-01T09:00:00Z"}),
        ("a.mkv", {"creation_time": "2026-07-01T09:00:00Z", "title": "marker"}),
        ("a.avi", {"date": "2026-07-01 03:00:00"}),
    ],
)
def test_a_video_is_dated_by_its_tags_whatever_their_encoding(tmp_path, name, tags, denver):
    path = record(tmp_path / name, tags=tags)
    path.write_bytes(path.read_bytes().replace(b"marker", b"caf\xe9 \xff"))
    assert frames_of(path)[10].time == datetime(2026, 7, 1, 9, 0, 1, tzinfo=UTC)


def test_a_photo_is_dated_by_its_capture_time_which_is_local_if_it_has_no_zone(tmp_path, denver):
    local, zoned, bare = Image.Exif(), Image.Exif(), Image.Exif()
    local.get_ifd(ExifTags.IFD.Exif)[ExifTags.Base.DateTimeOriginal] = "2026:07:01 06:00:00"
    zoned.get_ifd(ExifTags.IFD.Exif).update({0x9003: "2026:07:01 14:00:00", 0x9011: "+02:00"})
    bare[ExifTags.Base.DateTime] = "2026:07:01 06:00:00"
    files = {f"{number}.jpg": noise(1, exif=exif) for number, exif in enumerate((local, zoned, bare))}
    folder = write(tmp_path / "in", files | {"none.jpg": noise(1)})
    os.utime(folder / "none.jpg", (NOON.timestamp(),) * 2)
    assert [datetime.fromisoformat(each["time"]) for each in sightings(folder)] == [NOON] * 4


def test_damaged_h265_plays_on(tmp_path):
    pictures = Scene(3, [crossing(0, width=128, y=10)], size=(128, 96), noise=3).pictures()
    options = {"x265-params": "log-level=none:keyint=10:pools=1", "preset": "ultrafast"}
    data = record(tmp_path / "a.hevc", pictures, "libx265", options=options).read_bytes()
    # In the second of its three sets of sequence parameters.
    place = [found.end() for found in re.finditer(b"\0\0\1\x42\1", data)][1] + 3
    (tmp_path / "a.hevc").write_bytes(data[:place] + bytes([data[place] ^ 0xFF]) + data[place + 1 :])
    assert len(frames_of(tmp_path / "a.hevc")) >= 19


@pytest.mark.parametrize(
    ("curve", "signal", "expected"),
    [
        # White, an 18% grey card and BT.709's pure red, as HDR signals.
        (18, (0.75,) * 3, (250,) * 3),
        (18, (0.38,) * 3, (109,) * 3),
        (18, (0.656, 0.234, 0.114), (224, 0, 0)),
        (16, (0.58,) * 3, (250,) * 3),
    ],
    ids=["HLG white", "HLG grey", "HLG red", "PQ white"],
)
def test_hdr_video_has_ordinary_colours(tmp_path, curve, signal, expected):
    luma = np.dot(signal, (0.2627, 0.678, 0.0593))
    levels = 64 + 876 * luma, 512 + 896 * (signal[2] - luma) / 1.8814, 512 + 896 * (signal[0] - luma) / 1.4746
    picture = av.VideoFrame(64, 48, "yuv420p10le")
    for plane, level in zip(picture.planes, levels, strict=True):
        plane.update(np.full(plane.buffer_size // 2, round(level), np.uint16))
    with av.open(tmp_path / "a.mp4", "w") as container:
        stream = container.add_stream("libx264", 10, width=64, height=48, pix_fmt="yuv420p10le")
        context = stream.codec_context
        context.color_trc, context.color_primaries, context.colorspace = curve, 9, 9
        for picture.pts in range(3):
            container.mux(stream.encode(picture))
        container.mux(stream.encode())
    shown = frames_of(tmp_path / "a.mp4")[0].pixels.mean(axis=(0, 1))
    assert (shown / 255) ** 2.4 == pytest.approx((np.array(expected) / 255) ** 2.4, rel=0.1, abs=0.01)


@pytest.mark.parametrize("pause", [0, 3])
def test_an_object_in_view_from_the_start_is_seen_whole(tmp_path, pause):
    def plain_van_and_exposure(picture, seconds):
        picture[:] = texture((480, 270), 0, contrast=6)
        x = round(np.interp(seconds, [0, pause, pause + 3], [250, 250, 480]))
        picture[90:170, x : x + 160] = 230
        return lit(picture, 0.8 + 0.03 * seconds)

    (seen,) = sightings(Scene(pause + 4, effect=plain_van_and_exposure).save(tmp_path / "van.mp4"))
    assert seen["start"] == 0
    assert (seen["box"]["width"], seen["box"]["height"]) == pytest.approx((160, 80), abs=12)
