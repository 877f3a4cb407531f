"""Many RTSP cameras on one edge: how far behind it is. Then one camera: how much memory it takes.

python -m benchmarks.edge_load DATA [--cameras 16] [--minutes 20]

Each camera plays the car clip at 720p and 10 frames a second, with a marker that crosses it now and then.
The delay runs from sending the marker's last frame to reading its classified sighting, less the time for
which every track waits for a vanished object. The cameras and their RTSP server share the machine.
"""

import contextlib
import itertools
import tempfile
import time
from pathlib import Path

import numpy as np
import psutil

from benchmarks.edge_support import CARS, create_store, decoded, parser, print_table, store_release
from huntaway.home import Home
from huntaway_edge.vision.tracks import HIDDEN_SECONDS
from tests.edge import rigs
from tests.edge.scenes import Thing, save_video
from tests.support import eventually

SIZE, RATE, CLIP_SECONDS = (1280, 720), 10, 30
MARKER_ENDS, MARKER_X = range(5, CLIP_SECONDS, 6), 1130
MEMORY_READINGS = 5


def make_clip(data, path):
    markers = [
        Thing([(end - 2, MARKER_X, -80), (end, MARKER_X, 400)], (80, 80), (40, 200, 60))
        for end in MARKER_ENDS
    ]
    frames = list(decoded(data / "video" / CARS))

    def pictures():
        for number in range(CLIP_SECONDS * RATE):
            frame = frames[number * len(frames) // (CLIP_SECONDS * RATE)]
            picture = frame.reformat(*SIZE, "rgb24").to_ndarray()
            for marker in markers:
                marker.draw(picture, number / RATE)
            yield picture

    return save_video(path, pictures(), SIZE, RATE, b="2M")


def cpu_seconds(process):
    return sum(process.cpu_times()[:2])


def delays(edge, name, camera, began, ended):
    """For each marker that the camera sent between those moments. Infinite if it was never reported."""
    printed = [
        at
        for at, sighting in zip(edge.printed_at, edge.sightings, strict=False)
        if sighting["source"] == name and abs(sighting["box"]["x"] - MARKER_X) < 20
    ]
    for number, sent in enumerate(camera.sent_at):
        if number % (CLIP_SECONDS * RATE) / RATE in MARKER_ENDS and began < sent < ended:
            yield min((at for at in printed if at > sent), default=np.inf) - sent - HIDDEN_SECONDS


def load(home, port, clip, count, duration):
    began = time.process_time()
    for _ in decoded(clip):
        pass
    decoding_cores = (time.process_time() - began) / CLIP_SECONDS * count
    with contextlib.ExitStack() as stack:
        cameras = {}
        for number in range(count):
            cameras[f"camera{number}"] = stack.enter_context(
                rigs.Publisher(port, clip, path=f"camera{number}")
            )
            time.sleep(6 / count)  # Real cameras don't see their objects all at once.
        sources = [f"{name}={camera.url}" for name, camera in cameras.items()]
        edge = stack.enter_context(rigs.Edge("--home", home.path, "--dry-run", *sources))
        eventually(lambda: edge.metric("source_up") == count)
        process = psutil.Process(edge.process.pid)

        def readings():
            frames = edge.metric("frames_total"), edge.metric("frames_dropped_total")
            return np.array([time.monotonic(), cpu_seconds(process), *frames])

        first = readings()
        time.sleep(duration)
        seconds, cpu, frames, dropped = readings() - first
        late = sorted(
            itertools.chain.from_iterable(
                delays(edge, name, camera, first[0] + 3, first[0] + seconds - 8)
                for name, camera in cameras.items()
            )
        )
        megabytes = process.memory_info().rss / 1e6
    print_table(
        (
            "Cameras",
            "Frames a second, each",
            "Dropped",
            "Median delay",
            "Worst delay",
            "Cores",
            "Decoding alone",
            "MB",
        ),
        (
            count,
            f"{frames / seconds / count:.1f}",
            f"{dropped / (frames + dropped):.1%}",
            f"{np.median(late):.2f} s",
            f"{late[-1]:.2f} s of {len(late)}",
            f"{cpu / seconds:.2f}",
            f"{decoding_cores:.2f}",
            f"{megabytes:.0f}",
        ),
    )


def memory(home, port, clip, minutes):
    create_store(home)
    with (
        rigs.selector(home.path).start() as selector,
        rigs.Publisher(port, clip) as camera,
        rigs.Edge("--home", home.path, "--join", rigs.join_string(selector.port), camera.url) as edge,
    ):
        rows = []
        for reading in range(1, MEMORY_READINGS + 1):
            time.sleep(60 * minutes / MEMORY_READINGS)
            megabytes = psutil.Process(edge.process.pid).memory_info().rss / 1e6
            rows.append(
                (f"{minutes * reading / MEMORY_READINGS:.1f}", len(edge.sightings), f"{megabytes:.1f}")
            )
        assert all(sighting["release"] for sighting in edge.sightings)
    print_table(("Minutes with one camera", "Sightings", "Resident MB"), *rows)


def main():
    arguments = parser(__doc__)
    arguments.add_argument("--cameras", type=int, default=16, help="0 leaves this part out (default: 16)")
    arguments.add_argument(
        "--minutes", type=float, default=2, help="of the memory run; 0 leaves it out (default: 2)"
    )
    arguments.add_argument("--seconds", type=float, default=60, help="with those cameras (default: 60)")
    given = arguments.parse_args()
    with tempfile.TemporaryDirectory() as folder, rigs.rtsp_server(Path(folder)).start() as server:
        store_release(home := Home(Path(folder)))
        clip = make_clip(given.data, home.path / "camera.h264")
        if given.cameras:
            load(home, server.port, clip, given.cameras, given.seconds)
        if given.minutes:
            memory(home, server.port, clip, given.minutes)


if __name__ == "__main__":
    main()
