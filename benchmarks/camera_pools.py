"""The default against random order, on a lopsided pool that is flooded with jittered repeats.

python -m benchmarks.camera_pools DATA
"""

import tempfile
from dataclasses import replace
from pathlib import Path

import numpy as np

from benchmarks.data import listing_of, parser_for
from huntaway import images
from huntaway.learning.strategies import DEFAULT_STRATEGY
from huntaway_experiments.simulation.data import DataSet, Listing
from huntaway_experiments.simulation.embedding_cache import picture
from huntaway_experiments.simulation.product_loop import ProductLoop
from huntaway_experiments.simulation.runs import Settings, rounds
from huntaway_trainer.networks import backbones
from tests.learning.test_near_duplicates import jittered

POOL, COMMON_SHARE, RARE_SHARE, PARKED = 1_500, 0.8, 0.01, 10
IMAGES, CORRECTIONS = 100, 100


def flooded(listing: Listing, common: int, folder: Path) -> Listing:
    """With repeats of a few of the common class's images, enough to make up its share."""
    rng = np.random.default_rng(0)
    members = np.flatnonzero(~listing.is_test & (listing.classes == common))
    parked = [picture(listing.paths[each]) for each in rng.choice(members, PARKED, replace=False)]
    repeats = [folder / f"{number}.jpg" for number in range(round(POOL * COMMON_SHARE) - len(members))]
    for number, path in enumerate(repeats):
        path.write_bytes(images.encode_jpeg(jittered(parked[number % PARKED], rng)))
    classes = np.concatenate([listing.classes, np.full(len(repeats), common)])
    return Listing(
        [*listing.paths, *repeats], listing.class_names, classes, np.pad(listing.is_test, (0, len(repeats)))
    )


def lopsided(whole: DataSet, common: int, seed: int) -> DataSet:
    """Each seed has another rare class."""
    rng, listing = np.random.default_rng(seed), whole.listing
    others = np.setdiff1d(listing.classes, [common])
    kept = listing.is_test | (listing.classes == common)
    for number in others:
        rare = number == others[seed % len(others)]
        share = RARE_SHARE if rare else (1 - COMMON_SHARE - RARE_SHARE) / (len(others) - 1)
        members = np.flatnonzero(~listing.is_test & (listing.classes == number))
        kept[rng.choice(members, round(POOL * share), replace=False)] = True
    return replace(whole, listing=listing.only(kept), embeddings=whole.embeddings[kept])


def measure(data: DataSet, settings: Settings) -> tuple[int, float, float, int]:
    """Images until every class has a label; balanced accuracy at the two limits; images shown by then."""
    run = list(rounds(ProductLoop(data, settings), data.listing, settings))
    classes = len(data.listing.class_names)
    found = next((each.shown for each in run if each.classes_found == classes), settings.images)
    early = [each for each in run if each.shown <= IMAGES][-1]
    late = [each for each in run if each.corrections <= CORRECTIONS][-1]
    return found, early.balanced_accuracy, late.balanced_accuracy, late.shown


def main() -> None:
    parser = parser_for(__doc__)
    parser.add_argument("--seeds", type=int, default=10)
    arguments = parser.parse_args()
    listing = listing_of(arguments, "vehicles")
    common = listing.class_names.index("car")
    with tempfile.TemporaryDirectory() as scratch:
        whole = DataSet.embed(flooded(listing, common, Path(scratch)), backbones.prepare([]))
        print(f"images to find every class; balanced accuracy at {IMAGES} images, {CORRECTIONS} corrections")
        for strategy in (DEFAULT_STRATEGY, "random"):
            runs = [
                measure(lopsided(whole, common, seed), Settings(strategy, seed))
                for seed in range(arguments.seeds)
            ]
            found, early, late, shown = np.mean(runs, axis=0)
            each = [run[0] for run in runs]
            print(f"{strategy:<9}{found:>4.0f} {each}; {early:.1%}, {late:.1%} ({shown:.0f} shown)")


if __name__ == "__main__":
    main()
