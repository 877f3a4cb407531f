"""Through gRPC, with a large task: the wait for the next batch, and from a submit to an edge's new release.

python -m benchmarks.loop_latency --samples 100000
"""

import argparse
import tempfile
import time
from pathlib import Path

import numpy as np
import psutil

from benchmarks import synthetic
from huntaway.client import Client
from huntaway.home import Home
from huntaway.v1.history_pb2 import STANDING_HELD, ReleaseRecord
from huntaway_trainer.networks import backbones
from tests.running import SMALL_BACKBONE, Up
from tests.support import eventually


def measure(samples: int, labels: int, classes: int, submits: int, names=()):
    """Seconds to each next batch, and to each release that passed the gate; and the selector's memory."""
    with tempfile.TemporaryDirectory() as scratch:
        home, camera = Home(Path(scratch, "home")), Path(scratch, "camera")
        camera.mkdir()
        truth = synthetic.fill(home, samples, labels, classes, backbones.prepare(names))
        with Up(home.path, camera, backbones=names) as up, Client.find(home.path) as client:

            def in_use() -> int:
                return max(
                    (source.release for edge in client.status().edges for source in edge.sources), default=0
                )

            def newest() -> ReleaseRecord:
                return client.releases.history(1).records[0]

            def held_since(number: int) -> bool:
                record = newest()
                return record.release.number > number and record.verdict.standing == STANDING_HELD

            eventually(in_use, seconds=600)
            batch, selector = client.get_batch(50), up.children()["selector"]
            eventually(lambda: selector.cpu_percent(1) < 10, seconds=600)
            batches, releases, peak = [], [], 0
            for _ in range(submits):
                before, began = newest().release.number, time.perf_counter()
                client.submit({tile.sample_id: truth[tile.sample_id] for tile in batch.tiles}, batch)
                submitted = time.perf_counter()
                batch = client.get_batch(50)
                batches.append(time.perf_counter() - submitted)
                eventually(lambda before=before: in_use() > before or held_since(before))
                if not held_since(before):
                    releases.append(time.perf_counter() - began)
                peak = max(peak, psutil.Process(selector.pid).memory_info().rss)
                time.sleep(2)  # the person looks
    return batches, releases, peak


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--samples", type=int, default=100_000)
    parser.add_argument("--labels", type=int, default=5_000)
    parser.add_argument("--classes", type=int, default=100)
    parser.add_argument("--submits", type=int, default=30)
    parser.add_argument("--small", action="store_true", help="one backbone, which needs less disk")
    arguments = parser.parse_args()
    names = (SMALL_BACKBONE,) if arguments.small else ()
    batches, releases, peak = measure(
        arguments.samples, arguments.labels, arguments.classes, arguments.submits, names
    )
    print(f"{arguments.samples:,} samples, {arguments.labels:,} labels, {arguments.classes} classes")
    print(f"{'ms':<30}{'median':>8}{'p95':>8}")
    for name, times in (("next batch", batches), ("submit to release on the edge", releases)):
        print(f"{name:<30}", *(f"{1_000 * each:>7.0f}" for each in np.percentile(times, [50, 95])))
    print(f"selector's memory: {peak / 2**20:.0f} MB")


if __name__ == "__main__":
    main()
