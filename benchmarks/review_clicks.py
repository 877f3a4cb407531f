"""How many clicks and keys it takes to correct a real model's mistakes, counted in Chromium.

    python -m benchmarks.review_clicks DATA/vehicles/pool DATA/birds/pool

Each folder holds class folders. A few images of each class are imported with their labels, and the next
ones are reviewed on the page, with their folders' names playing the person.
"""

import argparse
import random
import statistics
import tempfile
from pathlib import Path

from playwright.sync_api import Browser

from huntaway.client import Client
from tests.annotator.browsing import Person, chromium
from tests.annotator.pictures import truth, wait_until_ranked
from tests.running import Up
from tests.support import eventually

MISTAKES = 5


def prepare(client: Client, folder: Path, scratch: Path, each_class: int, pool: int) -> dict[int, str]:
    """Returns the true class of each sample in the pool."""
    rng = random.Random(0)
    classes = [
        rng.sample(files, len(files))
        for each in sorted(folder.iterdir())
        if (files := sorted(each.glob("*")))
    ]
    known = [path for files in classes for path in files[:each_class]]
    unknown = rng.sample([path for files in classes for path in files[each_class:]], pool)
    for name, paths, class_level in (("known", known, 0), ("unknown", unknown, None)):
        for path in paths:
            link = scratch / name / path.parent.name / path.name
            link.parent.mkdir(parents=True, exist_ok=True)
            link.symlink_to(path.absolute())
        client.import_files(scratch / name, class_level=class_level)
    waiting = list(client.samples(labelled=False))
    everything = [sample.id for sample in client.samples()]
    eventually(lambda: all(each.probabilities for each in client.get_samples(everything, predict=True)), 900)
    wait_until_ranked(client, [sample.id for sample in waiting])
    return {sample.id: truth(sample) for sample in waiting}


def costs(browser: Browser, up: Up, task: str, truths: dict[int, str]) -> list[int]:
    """The keys spent on each mistake, with the mouse pointing at it."""
    person = Person(browser, up, task)
    spent = []
    while truths:
        person.batch()
        for tile, offered in person.offered().items():
            if offered != (name := truths.pop(tile)):
                person.tile(tile).hover()
                cost = person.choose(name)
                spent += [cost] if offered != "Audit" else []
        person.confirm()
    person.leave()
    return spent


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("folders", nargs="+", type=Path)
    parser.add_argument("--labelled", type=int, default=3, help="images of each class to start from")
    parser.add_argument("--pool", type=int, default=200, help="images to review (at most 200)")
    arguments = parser.parse_args()
    rows = []
    with (
        tempfile.TemporaryDirectory() as scratch,
        Up(Path(scratch, "home"), backbones=()) as up,
        chromium() as browser,
    ):
        for number, folder in enumerate(arguments.folders):
            with Client.find(up.home.path, task=f"set {number}") as client:
                truths = prepare(
                    client, folder, Path(scratch, client.task), arguments.labelled, arguments.pool
                )
                rows.append((len(client.classes()) - 2, costs(browser, up, client.task, truths)))
    print(f"Clicks and keys for a batch with {MISTAKES} mistakes, with the key that confirms it")
    print("classes  mistakes  fixed by one key  pointing: mean  worst  clicking each tile: mean  worst")
    for classes, spent in rows:
        mean, worst = (MISTAKES * statistics.mean(each) + 1 for each in (spent, sorted(spent)[-MISTAKES:]))
        print(
            f"{classes:>7}{len(spent):>10}{spent.count(1) / len(spent):>18.0%}"
            f"{mean:>16.1f}{worst:>7.0f}{mean + MISTAKES:>26.1f}{worst + MISTAKES:>7.0f}"
        )


if __name__ == "__main__":
    main()
