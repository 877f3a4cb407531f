"""Each feature through each interface, on tasks of several sizes, with synthetic vectors and one backbone.

The Python client speaks gRPC. A command's time includes starting Python. `review_latency` times the page.

python -m benchmarks.features [--task SAMPLES CLASSES]...
"""

import argparse
import itertools
import statistics
import tempfile
import time
from pathlib import Path

import httpx

from benchmarks import synthetic
from benchmarks.edge_support import print_table
from huntaway.client import Client
from huntaway.home import Home
from huntaway_trainer.networks import backbones
from tests.annotator import pictures
from tests.running import SMALL_BACKBONE, Up
from tests.support import eventually, huntaway

TASKS = ((1_000, 2), (10_000, 100), (10_000, 500), (100_000, 100))
LABELLED_SHARE, IMPORTED = 0.1, 500


def timed(action, times: int = 1) -> float:
    """The median, in seconds."""
    found = []
    for _ in range(times):
        began = time.perf_counter()
        action()
        found.append(time.perf_counter() - began)
    return statistics.median(found)


def newest(client: Client) -> int:
    return max((each.release.number for each in client.releases.history(1).records), default=0)


def review(client: Client, truth) -> dict[str, float]:
    batches, submits, refits = [], [], []
    batch = eventually(lambda: (offered := client.get_batch(50)).tiles and offered)
    for _ in range(5):
        before, began = newest(client), time.perf_counter()
        client.submit({tile.sample_id: truth[tile.sample_id] for tile in batch.tiles}, batch)
        submitted = time.perf_counter()
        batch = client.get_batch(50)
        batches.append(time.perf_counter() - submitted)
        submits.append(submitted - began)
        eventually(lambda before=before: newest(client) > before)
        refits.append(time.perf_counter() - began)
    client.return_batch(batch)
    names = ("Submit 50 labels, client", "Next batch, client", "Submit to release, client")
    return dict(zip(names, map(statistics.median, (submits, batches, refits)), strict=True))


def reads(client: Client, http: httpx.Client, image: bytes) -> dict[str, float]:
    def post(call):
        return lambda: http.post(call, json={}).raise_for_status()

    actions = {
        "Status, client": client.status,
        "Status, HTTP": post("GetStatus"),
        "First page of the library, client": lambda: next(client.samples()),
        "First page of the library, HTTP": post("ListSamples"),
        "Doubtful labels, HTTP": post("ListDoubts"),
        "Classes, HTTP": post("ListClasses"),
        "Progress, HTTP": post("GetProgress"),
        "Releases, HTTP": post("ListReleases"),
        "Compare two releases, client": lambda: client.releases.compare(1),
        "Classify an image, client": lambda: client.classify(image),
    }
    return {name: timed(action, 5) for name, action in actions.items()}


def commands(home: Home, scratch: Path) -> dict[str, float]:
    lines = {
        "`status`": ["status"],
        "`export labels.csv`": ["export", scratch / "labels.csv"],
        "`export predictions.csv`": ["export", scratch / "predictions.csv"],
        "`export FOLDER --labelled-only`": ["export", scratch / "images", "--labelled-only"],
        "`teach minimum --task`": ["teach", "minimum", "--task", "default"],
        "`backup`": ["backup", scratch / "backup.tar"],
        "`restore`": ["restore", scratch / "backup.tar", "--home", scratch / "restored"],
        "`classes merge`": ["classes", "merge", "class 0", "class 1"],
        f"`import` {IMPORTED} small files": ["import", scratch / "new"],
    }

    def run(line):
        result = huntaway("--home", home.path, *line)
        assert result.returncode == 0, result.stderr

    return {name: timed(lambda line=line: run(line)) for name, line in lines.items()}


def measure(samples: int, classes: int) -> dict[str, float]:
    with tempfile.TemporaryDirectory() as folder:
        scratch, prepared = Path(folder), backbones.prepare([SMALL_BACKBONE])
        home = Home(scratch / "home")
        truth = synthetic.fill(home, samples, round(samples * LABELLED_SHARE), classes, prepared)
        pictures.write(scratch / "new", pictures.parts(IMPORTED, seed=1))
        began = time.perf_counter()
        with Up(home.path) as up, Client.find(home.path) as client:
            found = {"`up`, to the page": time.perf_counter() - began}
            eventually(lambda: newest(client), seconds=600)
            found["`up`, to the first release"] = time.perf_counter() - began
            selector = up.children()["selector"]
            eventually(lambda: selector.cpu_percent(1) < 10, seconds=600)
            found |= review(client, truth)
            headers = {"authorization": f"Bearer {up.server.token}"}
            with httpx.Client(
                base_url=f"{up.url}/api/v1/", headers=headers, timeout=60, trust_env=False
            ) as http:
                found |= reads(client, http, pictures.noise(0))
            return found | commands(home, scratch)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--task", type=int, nargs=2, action="append", metavar=("SAMPLES", "CLASSES"))
    tasks = parser.parse_args().task or TASKS
    columns = list(itertools.starmap(measure, tasks))
    print_table(
        ("Seconds", *(f"{samples:,} samples, {classes} classes" for samples, classes in tasks)),
        *(
            [name, *(f"{each[name]:.3g}" if each[name] > 0.1 else f"{each[name]:.3f}" for each in columns)]
            for name in columns[0]
        ),
    )


if __name__ == "__main__":
    main()
