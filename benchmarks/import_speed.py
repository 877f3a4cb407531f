"""How soon review can begin after `huntaway import`, and the whole import beside the backbones alone.

    python -m benchmarks.import_speed DATA/birds

The first figure comes from importing all of the folder. The second is for `--images` of its images, from the
command's start until the last is embedded.
"""

import argparse
import os
import random
import subprocess
import tempfile
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import sqlalchemy as sa

from huntaway import images
from huntaway.backbone import Backbone
from huntaway.client import Client
from huntaway.store.pool.embeddings import embeddings
from huntaway.store.store import Store
from huntaway_trainer.embeddings.embedding import EMBEDDERS
from huntaway_trainer.networks import backbones
from tests.running import Up
from tests.support import HUNTAWAY

POLL_SECONDS = 0.5


def start_import(up: Up, folder: Path) -> subprocess.Popen[bytes]:
    command = [*HUNTAWAY, "import", "--home", up.home.path, folder]
    return subprocess.Popen(command, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL)


def first_batch(home: Path, folder: Path) -> tuple[float, int]:
    """Seconds until there is a batch, and its size."""
    with Up(home, backbones=()) as up, Client.find(home) as client:
        began = time.monotonic()
        with start_import(up, folder) as command:
            while not (tiles := client.get_batch().tiles):
                if command.poll():
                    raise SystemExit(f"The import of {folder} failed.")
                time.sleep(POLL_SECONDS)
            command.terminate()
            return time.monotonic() - began, len(tiles)


def whole_import(home: Path, folder: Path, spaces: int) -> tuple[float, int]:
    """Seconds until every sample that needs it has been embedded, and how many those were."""
    with Up(home, backbones=()) as up, Client.find(home) as client:
        database = Store.open(up.home).database
        began = time.monotonic()
        with start_import(up, folder) as command:
            if command.wait():
                raise SystemExit(f"The import of {folder} failed.")
        leaders = sum(1 for _ in client.samples())
        while True:
            with database.reading() as connection:
                embedded = connection.scalar(sa.select(sa.func.count()).select_from(embeddings)) // spaces
            if embedded >= leaders:
                return time.monotonic() - began, embedded
            time.sleep(POLL_SECONDS)


def backbones_alone(paths: list[Path], models: list[Path]) -> float:
    """Seconds to embed pictures that are already in memory, on as many threads as the trainer uses."""
    pictures = [images.decode(path.read_bytes(), images.PREVIEW_SIDE) for path in paths]
    own = threading.local()

    def load() -> None:
        own.backbones = [Backbone(model) for model in models]

    began = time.monotonic()
    with ThreadPoolExecutor(EMBEDDERS, initializer=load) as pool:
        list(pool.map(lambda picture: [each.embed([picture]) for each in own.backbones], pictures))
    return time.monotonic() - began


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("folder", type=Path)
    parser.add_argument("--images", type=int, default=1_000, help="0 means all")
    arguments = parser.parse_args()
    every = sorted(path for path in arguments.folder.rglob("*") if path.suffix.lower() in images.SUFFIXES)
    chosen = random.Random(0).sample(every, min(arguments.images or len(every), len(every)))
    models = [each.path for each in backbones.prepare(())]
    with tempfile.TemporaryDirectory() as name:
        scratch = Path(name)
        (scratch / "chosen").mkdir()
        for number, path in enumerate(chosen):
            (scratch / "chosen" / f"{number}{path.suffix}").symlink_to(path.absolute())
        ready, tiles = first_batch(scratch / "first", arguments.folder)
        whole, embedded = whole_import(scratch / "second", scratch / "chosen", len(models))
    alone = backbones_alone(chosen[:embedded], models)
    print(f"{os.cpu_count()} cores")
    print(f"first batch ({tiles} tiles) while importing {len(every):,} images  {ready:6.1f} s")
    print(f"import and embed {len(chosen):,} images  {whole:6.1f} s")
    print(f"the backbones alone  {alone:6.1f} s")
    print(f"ratio  {whole / alone:6.2f}")


if __name__ == "__main__":
    main()
