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
from huntaway_trainer import backbones
from huntaway_trainer.simulation.data import DataSet, Listing
from huntaway_trainer.simulation.embedding_cache import picture
from huntaway_trainer.simulation.product_loop import ProductLoop
from huntaway_trainer.simulation.runs import Settings, rounds
from tests.learning.test_near_duplicates import jittered

POOL, COMMON_SHARE, RARE_SHARE, PARKED = 1_500, 0.8, 0.01, 10
CORRECTIONS = 100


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


def measure(data: DataSet, settings: Settings) -> tuple[int, float]:
    """The images shown until every class has a label, and the balanced accuracy within the corrections."""
    found, accuracy = 0, 0.0
    for each in rounds(ProductLoop(data, settings), data.listing, settings):
        found = found or (each.shown if each.classes_found == len(data.listing.class_names) else 0)
        if each.corrections <= CORRECTIONS:
            accuracy = each.balanced_accuracy
        elif found:
            break
    return found or settings.images, accuracy


def main() -> None:
    parser = parser_for(__doc__)
    parser.add_argument("--seeds", type=int, default=5)
    arguments = parser.parse_args()
    listing = listing_of(arguments, "vehicles")
    common = listing.class_names.index("car")
    with tempfile.TemporaryDirectory() as scratch:
        whole = DataSet.embed(flooded(listing, common, Path(scratch)), backbones.prepare([]))
        print(
            f"strategy  images to find every class, by seed  balanced accuracy at {CORRECTIONS} corrections"
        )
        for strategy in (DEFAULT_STRATEGY, "random"):
            runs = [
                measure(lopsided(whole, common, seed), Settings(strategy, seed))
                for seed in range(arguments.seeds)
            ]
            found, accuracy = np.mean(runs, axis=0)
            print(f"{strategy:<10}{found:>5.0f} {[each for each, _ in runs]!s:<34}{accuracy:.1%}", flush=True)


if __name__ == "__main__":
    main()
