"""A trail camera's stills: the edge's errors with crops and bursts, beside those with whole images.

python -m benchmarks.trail DATA
"""

import csv
import functools
import itertools
import tempfile
from pathlib import Path

import cv2
import numpy as np

from benchmarks.data import parser_for
from benchmarks.edge_support import print_table
from huntaway import images
from huntaway_edge import settings
from huntaway_edge.sources.catalogue import open_sources
from huntaway_edge.stills.bursts import Burst
from huntaway_edge.stills.crops import bursts_of
from huntaway_edge.stills.search import Search
from huntaway_experiments.simulation import embedding_cache
from huntaway_experiments.simulation.data import DataSet, Listing
from huntaway_experiments.simulation.product_loop import ProductLoop
from huntaway_experiments.simulation.runs import Settings, rounds
from huntaway_trainer.networks import backbones

BLOCK, LABELS, EMPTY = 20, 200, "empty"
NOT_ANIMALS = (EMPTY, "human", "vehicle")


def students(paths, labels, prepared, seeds):
    """Each is taught by the product's loop, on labels for the images that it chooses among these."""
    names, classes = np.unique(labels, return_inverse=True)
    # The loop scores itself as it goes, which takes one image that it cannot see.
    listing = Listing(
        [*paths, paths[0]], names, np.append(classes, classes[0]), np.arange(len(paths) + 1) == len(paths)
    )
    data = DataSet.embed(listing, prepared)
    for seed in range(seeds):
        chosen = Settings(seed=seed, images=LABELS, batch_size=50)
        loop = ProductLoop(data, chosen)
        list(rounds(loop, listing, chosen))
        yield functools.partial(answer, loop.student, names)


def answer(student, names, crops):
    return names[student.class_ids[student.judge(crops[np.newaxis]).chosen[0]]]


def parts_within(bursts, paths):
    """A burst is cut where it leaves these, so that no answer rests on a labelled still."""
    for burst in bursts:
        for inside, shots in itertools.groupby(burst.shots, lambda shot: shot.image.file in paths):
            if inside:
                yield Burst(list(shots))


def main():
    parser = parser_for(__doc__)
    parser.add_argument("--backbone", action="append", default=[], help="in place of the default ones")
    parser.add_argument("--seeds", type=int, default=3)
    given = parser.parse_args()
    cv2.setNumThreads(1)
    folder, prepared = (given.data / "trail").resolve(), backbones.prepare(given.backbone)
    with (folder / "labels.csv").open(newline="") as file:
        truth = {folder / row["path"]: row["label"] for row in csv.DictReader(file)}
    quarters = {path: number // BLOCK % 4 for number, path in enumerate(truth)}
    (source,) = open_sources(settings.load(None, [str(folder / "images")], {}, {}).sources)
    search = Search(source.settings)
    bursts = list(bursts_of(source, search))
    shots = {shot.image.file: shot for burst in bursts for shot in burst.shots}

    def embedded(paths):
        return embedding_cache.embed(paths, prepared[:1])[1]

    with tempfile.TemporaryDirectory() as scratch:
        # As `import --crop` stores them: a still without a subject stays whole.
        crops = {path: path for path in truth}
        for path, shot in shots.items():
            if shot.finds and shot.finds[0].box:
                crops[path] = Path(scratch, path.name)
                crops[path].write_bytes(images.encode_jpeg(search.crop(shot.finds[0]).pixels))

        errors, scored = {"Whole images": [], "Crops": [], "Crops and bursts": []}, []
        for held_out in (0, 1, 2) if given.tuning else (3,):
            pool = [path for path in truth if quarters[path] not in (held_out, 3)]
            test, labels = [path for path in truth if quarters[path] == held_out], [truth[p] for p in pool]
            scored += test
            vectors = dict(zip(test, embedded(test), strict=True))
            for judge in students(pool, labels, prepared, given.seeds):
                errors["Whole images"] += [judge(vectors[path][np.newaxis]) != truth[path] for path in test]

            parts = list(parts_within(bursts, set(test)))
            vectors = dict(zip(test, embedded([crops[path] for path in test]), strict=True))
            for judge in students([crops[path] for path in pool], labels, prepared, given.seeds):
                errors["Crops"] += [judge(vectors[path][np.newaxis]) != truth[path] for path in test]
                for part in parts:
                    (finds,) = part.objects(search)
                    label, empty = (
                        judge(np.array([vectors[each.image.file] for each in finds])),
                        part.empty(finds),
                    )
                    errors["Crops and bursts"] += [
                        (EMPTY if empty[shot.image.path] else label) != truth[shot.image.file]
                        for shot in part.shots
                    ]
    print_table(
        ("The edge", "Stills with a wrong label"),
        *((name, f"{np.mean(wrong):.1%}") for name, wrong in errors.items()),
    )

    aside = {
        Path(path): empty for burst in bursts for path, empty in burst.empty(burst.objects(search)[0]).items()
    }
    empties = [aside[path] for path in scored if truth[path] == EMPTY]
    # An event is a run of stills with one label.
    runs = [
        list(run)
        for _, run in itertools.groupby(
            sorted(scored), lambda path: (truth[path], list(truth).index(path) // BLOCK)
        )
    ]
    events = [run for run in runs if truth[run[0]] not in NOT_ANIMALS]
    hidden = sum(all(aside[path] for path in run) for run in events)
    print(f"{len(truth):,} stills are {len(bursts)} sightings.")
    print(f"Set aside: {sum(empties)} of {len(empties)} empty stills, {np.mean(empties):.0%} (target 80%).")
    print(f"Hidden by that: {hidden} of {len(events)} events with an animal (target 3%).")


if __name__ == "__main__":
    main()
