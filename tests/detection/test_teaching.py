"""`--find`, from the edge's command through a real server and back."""

import itertools
import json
import re

import av
import pytest

from huntaway import images
from huntaway.client import Client
from huntaway.v1.release_pb2 import PHASE_SETTLED
from tests.edge.rigs import Edge
from tests.edge.scenes import Scene, crossing, save_video
from tests.running import Up
from tests.support import dataset, eventually, huntaway, one_line_error

MASK = "--mask=0,0.85,0.3,1"


@pytest.fixture(scope="module")
def up(tmp_path_factory):
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("HUNTAWAY_DETECTOR_STEPS", "150")
        running = Up(tmp_path_factory.mktemp("detection") / "home")
    with running:
        yield running


@pytest.fixture
def client(up, request):
    with Client(up.server.annotator, up.server.token, request.node.name[:40], "ann") as made:
        made.create_task()
        yield made


def run(up, client, command, *arguments):
    result = huntaway(command, "--home", up.home.path, "--task", client.task, *arguments)
    assert result.returncode == 0, result.stderr
    return result


def read(up, client, *arguments):
    """The sightings' labels, and the log."""
    result = run(up, client, "edge", "--name=shed", *arguments)
    sightings = [json.loads(line) for line in result.stdout.splitlines()]
    assert all(each["kind"] == each["label"] for each in sightings)
    return [each["label"] for each in sightings], result.stderr


def crates(path, count):
    things = [crossing(0.5 + 2.5 * each, y=30 + 40 * (each % 4)) for each in range(count)]
    return Scene(1 + 2.5 * count, things).save(path)


def test_a_file_is_taught_once_then_read_and_corrections_bring_a_refit_that_can_be_rolled_back(
    up, client, tmp_path
):
    clip, detectors = crates(tmp_path / "belt.mp4", 5), client.detectors
    labels, log = read(up, client, clip, "--dry-run", "--find=crate")
    assert labels == [None] * 5
    assert "has no detector yet" in log

    labels, log = read(up, client, clip, "--find=crate", MASK)
    assert labels == ["crate"] * 5
    assert "does not know 'crate'. Its nearest names are " in log
    assert "belt.mp4: fitting its detector" in log
    (source,) = detectors.every()
    frames = detectors.frames(source.state.source_id)
    assert (len(frames), sum(each.held_out for each in frames)) == (30, 5)
    assert source.records[0].detector.frames == 25
    assert images.decode(detectors.image(frames[0].id))[240:, :130].max() < 8

    for more in ([], ["--dry-run"]):
        labels, log = read(up, client, clip, "--find=crate", MASK, *more)
        assert labels == ["crate"] * 5
        assert "choosing frames" not in log
    assert len(detectors.every()[0].records) == 1
    (tmp_path / "other").mkdir()
    namesake = crates(tmp_path / "other" / "belt.mp4", 1)
    assert read(up, client, namesake, "--find=crate", "--dry-run")[0] == [None]

    frame = next(each for each in frames if len(each.boxes) == 1)
    moved = type(frame.boxes[0])()
    moved.CopyFrom(frame.boxes[0])
    moved.top += 0.002
    assert detectors.correct(frame, [moved]) == 2
    assert "uses detector 2" in read(up, client, clip, "--find=crate", MASK)[1]
    assert detectors.every()[0].records[0].detector.corrections == 2
    assert "with detector 1, pinned by" in run(up, client, "releases", "rollback", "--source=belt.mp4").stdout
    assert "passed, live" in run(up, client, "releases").stdout.splitlines()[-1]
    status = run(up, client, "status").stdout
    assert "corrections  2" in status
    assert "belt.mp4 finds crate with detector 1" in status
    assert "does not know 'crate'" in status
    _, log = read(up, client, clip, "--find=crate", MASK)
    assert re.findall(r"uses detector (\d)", log) == ["2", "1"]


def test_a_camera_uses_motion_until_its_detector_comes(up, client):
    arguments = "belt=simulated", "--find=part", "--home", up.home.path, "--task", client.task
    with Edge(*arguments) as edge:
        eventually(lambda: any(each["label"] == "part" for each in edge.sightings), seconds=400)
        assert edge.sightings[0]["label"] is None
        eventually(lambda: client.status().edges[0].sources[0].detector == 1)


def test_the_pretrained_detector_boxes_what_it_knows_and_a_scene_without_it_is_read_by_motion(
    up, client, tmp_path
):
    with av.open(dataset("tracks/TUD-Campus") / "video.mp4") as video:
        pictures = [
            each.to_ndarray(format="rgb24") for each in itertools.islice(video.decode(video=0), 0, 31, 30)
        ]
    clip, detectors = save_video(tmp_path / "street.mp4", pictures, (640, 480), 10), client.detectors
    _, log = read(up, client, clip, "--find=Giraffes")
    assert "No 'Giraffes' was found in its 2 frames" in log
    assert "does not know" not in log
    assert "goes on with motion" in log

    _, log = read(up, client, clip, "--find=people,giraffe")
    assert "boxing its frames" not in log
    (source,) = detectors.every()
    assert source.state.phase == PHASE_SETTLED
    for frame in detectors.frames(source.state.source_id):
        assert len(frame.boxes) >= 4
        assert {box.kind for box in frame.boxes} == {"people"}


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (["--find=,"], "is empty"),
        (["--find=car,Car"], "given twice"),
        (["--find=car", "--region=0,0,1,1"], "combined"),
    ],
)
def test_names_that_cannot_be_found_are_refused(arguments, cause):
    assert cause in one_line_error(huntaway("edge", "simulated", "--dry-run", *arguments))
