"""Large video and photos, each beside decoding alone. They are the clips and photos of DATA, enlarged.

python -m benchmarks.large_inputs DATA
"""

import itertools
import tempfile
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import cv2
import numpy as np
import threadpoolctl
from PIL import Image

from benchmarks import edge_cpu
from benchmarks.edge_support import CARS, decoded, parser, print_table, store_release
from huntaway.client import Client
from huntaway.home import Home
from tests.edge.scenes import save_video
from tests.running import Up

SIZES = {"432p": (768, 432), "1080p": (1920, 1080), "4K": (3840, 2160)}
FRAMES, RATE = 240, 12.5  # three of the clip's four cars pass in these
PHOTOS, PHOTO_SIZE, GRAIN = 40, (4000, 3000), 4


def video(clip: Path, folder: Path):
    store_release(home := Home(folder / "edge"))
    for name, size in SIZES.items():
        frames = itertools.islice(decoded(clip), FRAMES)
        pictures = (cv2.resize(frame.to_ndarray(format="rgb24"), size) for frame in frames)
        path = save_video(folder / f"{name}.mkv", pictures, size, RATE, preset="ultrafast")
        (decoding, count), (own, boxes) = edge_cpu.floor(path), edge_cpu.ours(path, home, cascade=None)
        yield name, f"{1_000 * own / count:.1f}", f"{1_000 * decoding / count:.1f}", len(boxes)


def photos(originals: list[Path], folder: Path):
    """With grain, so that the files are as large as a camera's."""
    (folder / "photos").mkdir()
    grain = np.random.default_rng(0).integers(4 * GRAIN, size=(*PHOTO_SIZE[::-1], 3), dtype=np.uint8)
    paths = [folder / "photos" / f"{number}.jpg" for number in range(len(originals))]
    for original, path in zip(originals, paths, strict=True):
        cv2.imwrite(str(path), cv2.add(cv2.resize(cv2.imread(str(original)), PHOTO_SIZE), grain))

    def decode(path: Path) -> None:
        Image.open(path).load()

    began = time.perf_counter()
    with ThreadPoolExecutor() as threads:
        list(threads.map(decode, paths))
    decoding = time.perf_counter() - began
    with Up(folder / "home") as up, Client.find(up.home.path) as client:
        began = time.perf_counter()
        client.import_files(folder / "photos")
        importing = time.perf_counter() - began
        assert client.status().samples == len(paths)
    megabytes = np.mean([path.stat().st_size for path in paths]) / 1e6
    return f"{megabytes:.1f} MB", f"{len(paths) / importing:.1f}", f"{len(paths) / decoding:.1f}"


def main() -> None:
    data = parser(__doc__).parse_args().data
    cv2.setNumThreads(1)
    threadpoolctl.threadpool_limits(1)
    with tempfile.TemporaryDirectory() as folder:
        rows = video(data / "video" / CARS, Path(folder))
        print_table(("CPU ms a frame", "Edge", "Decoding alone", "Sightings"), *rows)
        originals = sorted((data / "dogs" / "pool").glob("*/*"))[::50][:PHOTOS]
        print_table(
            ("12-megapixel photos a second", "Importing", "Decoding alone"), photos(originals, Path(folder))
        )


if __name__ == "__main__":
    main()
