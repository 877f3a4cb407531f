"""A detector taught for each clip, through a real server and edge: its tracks, its counts and its cost.

python -m benchmarks.detectors DATA [PART]... [--peer PYTHON]

  clips   From `--find` to the detector running; IDF1; crossings; CPU beside the peer's; eight such cameras.
  half    Taught on the first half of PETS, and scored on the second.
  person  The same with no pretrained detector: motion, and then 30 corrections by a simulated person.

It needs `motmetrics`. The peer is the pretrained detector on every frame, with ByteTrack. PYTHON is
that of an environment with `trackers`. The peer's boxes are cached, as they take most of an hour;
its CPU time is measured in every run.
"""

import contextlib
import hashlib
import itertools
import json
import os
import subprocess
import tempfile
import threading
import time
from collections import Counter
from pathlib import Path

import cv2
import numpy as np
import psutil
import threadpoolctl

from benchmarks.edge_cpu import floor, timed
from benchmarks.edge_support import decoded, parser, print_table, store_release
from benchmarks.tracking import FIND, LINES, Clip, corners, read
from huntaway.client import Client
from huntaway.detector import Detector
from huntaway.home import Home, cache_folder
from huntaway.learning.detection import labels
from huntaway.learning.detection.boxes import best_pairs, overlaps
from huntaway.v1 import release_pb2
from huntaway.v1.common_pb2 import FrameBox
from huntaway_edge import edge, settings
from huntaway_edge.outputs.track_file import TrackFile
from huntaway_edge.releases.cache import ReleaseCache
from huntaway_edge.sources.catalogue import open_sources
from huntaway_edge.sources.video_file import VideoFile
from huntaway_edge.state import State
from huntaway_edge.vision.detected_objects import DetectedObjects
from huntaway_edge.vision.moving_objects import MovingObjects
from huntaway_edge.vision.zones import Zones
from tests.edge import rigs
from tests.edge.scenes import save_video, tracks_in
from tests.running import Up
from tests.support import HUNTAWAY, eventually

SOURCE, PETS = "clip", "PETS09-S2L1"
CORRECTIONS, CAMERAS, CAMERA_RATE, TIMED_FRAMES = 30, 8, 10, 3


def size_and_rate(video):
    first, second = itertools.islice(decoded(video), 2)
    return (first.width, first.height), 1 / (second.time - first.time)


def teach(up, video, find, *options):
    """Run the edge to its end. Returns the seconds until it had its detector, and its sightings."""
    command = [*HUNTAWAY, "edge", "--home", up.home.path, f"{SOURCE}={video}", f"--find={find}", *options]
    began, seconds = time.monotonic(), np.inf
    with tempfile.TemporaryFile("w+") as output:
        with subprocess.Popen(command, stdout=output, stderr=subprocess.PIPE, text=True) as process:
            for line in process.stderr:
                if "uses detector" in line:
                    seconds = min(seconds, time.monotonic() - began)
        output.seek(0)
        return seconds, [json.loads(line) for line in output]


def cache_of(home, source):
    return ReleaseCache(State.named(home, None).detectors("default", source), release_pb2.Detector)


def model_of(home):
    cache = cache_of(home, SOURCE)
    return cache.path(cache.current().model).read_bytes()


def tracks_by(model, clip, scratch):
    """Of a clip, with a detector that was taught on another."""
    (source,) = open_sources(settings.load(None, [str(clip.video)], {}, {}).sources)
    file, finder = TrackFile(scratch / "tracks.txt", [source]), None
    for frame in source.pictures.frames(threading.Event(), None):
        finder = finder or DetectedObjects(
            frame, Detector(model), [clip.find], Zones(), source.settings.min_size
        )
        file.add(frame, finder.update(frame))
    file.close()
    return read(scratch / "tracks.txt")


def own_cpu(home, clip):
    """The whole of `edge --dry-run`, with a release that classifies each sighting."""
    store_release(home)
    chosen = settings.load(None, [f"{SOURCE}={clip.video}"], {}, {"find": clip.find.split(",")})
    with tempfile.TemporaryFile("w+") as output, contextlib.redirect_stdout(output):
        return timed(lambda: edge.run(chosen, home, True, None, threading.Event()))[0]


def peer(clip, python, first, scratch):
    """Its CPU seconds for a frame, and its tracks from that frame on."""
    os.environ |= {"TF_CPU_ALLOCATOR_USE_BFC": "true", "TF_ENABLE_ONEDNN_OPTS": "0"}
    from huntaway.environment import Environment
    from huntaway_trainer.detection.pretrained import Pretrained

    network = Pretrained(Environment.read().pretrained_detector).network
    cache = cache_folder() / "benchmarks" / "detr" / hashlib.sha256(clip.video.read_bytes()).hexdigest()[:16]
    cache.mkdir(parents=True, exist_ok=True)
    (size, rate), columns = (
        size_and_rate(clip.video),
        [network.columns[each] for each in clip.find.split(",")],
    )
    rows, costs = [], []
    for number, frame in itertools.islice(enumerate(decoded(clip.video), 1), first - 1, None):
        if len(costs) <= TIMED_FRAMES or not (cache / f"{number}.npy").exists():
            seconds, answer = timed(lambda frame=frame: network.detect(frame.to_ndarray(format="rgb24")))
            np.save(cache / f"{number}.npy", np.hstack(answer))
            costs.append(seconds)
        found = labels.pretrained(*np.hsplit(np.load(cache / f"{number}.npy"), [4]), columns).placed(size)
        rows.append(np.column_stack([np.full(len(found), number), found.corners, found.scores]))
    np.save(scratch / "boxes.npy", np.vstack(rows))
    command = [
        python,
        Path(__file__).with_name("byte_track.py"),
        scratch / "boxes.npy",
        str(rate),
        scratch / "peer.npy",
    ]
    return min(costs) + float(subprocess.check_output(command)) / len(rows), np.load(scratch / "peer.npy")


def cameras(home, clip, scratch, seconds=30):
    """The clip on each of many RTSP cameras, which share the machine."""
    (size, rate), taught = size_and_rate(clip.video), cache_of(home, SOURCE).current()
    frames = itertools.islice(decoded(clip.video), 0, None, max(round(rate / CAMERA_RATE), 1))
    loop = save_video(
        scratch / "loop.h264", (each.to_ndarray(format="rgb24") for each in frames), size, CAMERA_RATE
    )
    model, taught.footage = model_of(home), ""
    with contextlib.ExitStack() as stack:
        server, sources = stack.enter_context(rigs.rtsp_server(scratch).start()), []
        for name in (f"camera{number}" for number in range(CAMERAS)):
            cache_of(home, name).fetch(taught.model, lambda _: [model])
            cache_of(home, name).keep(taught)
            sources.append(f"{name}={stack.enter_context(rigs.Publisher(server.port, loop, path=name)).url}")
        running = stack.enter_context(
            rigs.Edge("--home", home.path, "--dry-run", f"--find={clip.find}", *sources)
        )
        eventually(lambda: running.metric("source_up") == CAMERAS)

        def readings():
            cpu = sum(psutil.Process(running.process.pid).cpu_times()[:2])
            return np.array(
                [time.monotonic(), cpu, *map(running.metric, ("frames_total", "frames_dropped_total"))]
            )

        before = readings()
        time.sleep(seconds)
        seconds, cpu, seen, dropped = readings() - before
    print_table(
        ("Cameras", "Frames a second, each", "Dropped", "Cores"),
        (
            CAMERAS,
            f"{seen / seconds / CAMERAS:.1f}",
            f"{dropped / (seen + dropped):.1%}",
            f"{cpu / seconds:.2f}",
        ),
    )


def still_scene(model, clip, scratch, frames=300):
    """The clip's first frame, with all that stands in it, under sensor noise. Decoding is included."""
    first, rng = next(decoded(clip.video)).to_ndarray(format="rgb24"), np.random.default_rng(0)
    noisy = [(first + rng.normal(0, 2, first.shape)).clip(0, 255).astype(np.uint8) for _ in range(7)]
    pictures = itertools.islice(itertools.cycle(noisy), frames)
    video = VideoFile(
        save_video(scratch / "still.mp4", pictures, first.shape[1::-1], CAMERA_RATE), CAMERA_RATE
    )
    finders = (
        lambda frame: MovingObjects(frame, Zones(), 12),
        lambda frame: DetectedObjects(frame, Detector(model), clip.find.split(","), Zones(), 12),
    )
    costs = [
        timed(lambda make=make: tracks_in(video.frames(threading.Event(), None), make))[0] for make in finders
    ]
    row = (f"{1000 * each / frames:.1f}" for each in costs)
    print_table(("A still scene", "Motion", "Detector"), ("CPU ms a frame", *row))


def clips(given, scratch):
    lines = [f"--line={name}={','.join(str(x) for end in ends for x in end)}" for name, ends in LINES.items()]
    for clip in (Clip(given.data / "tracks" / name) for name in given.clips):
        home, tracks = Home(scratch / clip.folder.name), scratch / "tracks.txt"
        with Up(home.path) as up:
            seconds, sightings = teach(up, clip.video, clip.find, *lines, f"--tracks={tracks}")
        found, truth, (decoding, frames) = read(tracks), clip.truth, floor(clip.video)
        own, half = own_cpu(home, clip) / frames, frames // 2 + 1
        print_table(
            (
                clip.folder.name,
                "Seconds to teach",
                "IDF1",
                "Second half",
                "Sightings",
                "CPU ms",
                "Decoding alone",
            ),
            (
                *("Taught", f"{seconds:.0f}", f"{clip.idf1(found):.3f}", f"{clip.idf1(found, half):.3f}"),
                f"{len(sightings)} of {len(np.unique(truth[:, 1]))}",
                *(f"{1000 * each:.1f}" for each in (own, decoding / frames)),
            ),
        )
        counted = Counter((each["line"], each["direction"]) for one in sightings for each in one["crossings"])
        true = clip.crossings(*size_and_rate(clip.video))
        print_table(
            ("Crossings", "Counted", "True"),
            *((" ".join(k), counted[k], true[k]) for k in sorted(counted | true)),
        )
        if given.peer:
            first = half if clip.folder.name in given.peer_halves else 1
            cost, theirs = peer(clip, given.peer, first, scratch)
            scores = (f"{clip.idf1(each, first):.3f}" for each in (theirs, found))
            print_table(
                ("From frame", "Peer's IDF1", "Ours", "Peer's CPU ms", "Less by"),
                (first, *scores, f"{1000 * cost:.0f}", f"{cost / own:.0f}x"),
            )
        if clip.folder.name == "DETRAC-40852":
            still_scene(model_of(home), clip, scratch)
            cameras(home, clip, scratch)


def first_half(clip, scratch):
    frames, (size, rate) = list(decoded(clip.video)), size_and_rate(clip.video)
    pictures = (each.to_ndarray(format="rgb24") for each in frames[: len(frames) // 2])
    return save_video(scratch / "half.mp4", pictures, size, round(rate), crf="16"), len(frames) // 2 + 1


def half(given, scratch):
    clip = Clip(given.data / "tracks" / PETS)
    video, second = first_half(clip, scratch)
    with Up(scratch / "half") as up:
        teach(up, video, clip.find)
    score = clip.idf1(tracks_by(model_of(up.home), clip, scratch), second)
    print_table(
        ("Taught on the first half", "IDF1 on the second"), ("By the pretrained detector", f"{score:.3f}")
    )


def corrected(frame, wanted):
    """The person leaves each box that fits, and pays for each that they remove or add."""
    shown = np.array([(box.left, box.top, box.right, box.bottom) for box in frame.boxes]).reshape(-1, 4)
    pairs = dict(best_pairs(overlaps(wanted, shown), 0.5))
    boxes = [
        frame.boxes[pairs[row]] if row in pairs else FrameBox(left=left, top=top, right=right, bottom=bottom)
        for row, (left, top, right, bottom) in enumerate(wanted.clip(0, 1).tolist())
    ]
    for box in boxes:
        box.kind, box.doubtful = FIND[PETS], False
    return boxes, len(wanted) + len(shown) - 2 * len(pairs)


def person(given, scratch):
    clip = Clip(given.data / "tracks" / PETS)
    (video, second), (size, _), truth = first_half(clip, scratch), size_and_rate(clip.video), clip.truth
    thumbnails = np.array(
        [each.to_ndarray(width=96, height=72, format="gray") for each in decoded(video)], float
    )
    os.environ["HUNTAWAY_PRETRAINED_DETECTOR"] = "off"
    with (
        Up(scratch / "person") as up,
        Client(up.server.annotator, up.server.token, person="simulated") as client,
    ):
        del os.environ["HUNTAWAY_PRETRAINED_DETECTOR"]
        teach(up, video, clip.find)
        rows, spent = [(0, f"{clip.idf1(tracks_by(model_of(up.home), clip, scratch), second):.3f}")], 0
        for frame in client.detectors.frames(client.detectors.every()[0].state.source_id):
            picture = cv2.imdecode(
                np.frombuffer(client.detectors.image(frame.id), np.uint8), cv2.IMREAD_GRAYSCALE
            )
            picture = cv2.resize(picture, (96, 72), interpolation=cv2.INTER_AREA)
            number = 1 + np.square(thumbnails - picture).sum(axis=(1, 2)).argmin()
            boxes, cost = corrected(frame, corners(truth[truth[:, 0] == number]) / (2 * size))
            if spent + cost <= CORRECTIONS:
                client.detectors.correct(frame, boxes)
                spent += cost
        eventually(lambda: client.detectors.every()[0].state.phase == release_pb2.PHASE_SETTLED, 600)
        teach(up, video, clip.find)
    rows.append((spent, f"{clip.idf1(tracks_by(model_of(up.home), clip, scratch), second):.3f}"))
    print_table(("Corrections, with no pretrained detector", "IDF1 on the second half"), *rows)


def main():
    parts = {each.__name__: each for each in (clips, half, person)}
    arguments = parser(__doc__)
    arguments.add_argument("parts", nargs="*", metavar="PART", help="default: all")
    arguments.add_argument("--clips", nargs="+", choices=FIND, default=FIND)
    arguments.add_argument("--peer", metavar="PYTHON")
    arguments.add_argument(
        "--peer-halves", nargs="+", default=(), metavar="CLIP", help="only their second halves"
    )
    given = arguments.parse_args()
    cv2.setNumThreads(1)
    threadpoolctl.threadpool_limits(1)
    with tempfile.TemporaryDirectory() as scratch:
        for part in given.parts or parts:
            parts[part](given, Path(scratch))


if __name__ == "__main__":
    main()
