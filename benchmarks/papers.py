"""The two papers' experiments, under the first paper's recipe.

python -m benchmarks.papers DATA
"""

from dataclasses import replace

import numpy as np

from benchmarks.data import listing_of, parser_for
from huntaway.learning.arrays import at_most
from huntaway.learning.paper_head import ORDERINGS
from huntaway_experiments.simulation.comparison import Trial
from huntaway_experiments.simulation.data import DataSet, Listing
from huntaway_experiments.simulation.paper_loop import PaperLoop
from huntaway_experiments.simulation.runs import Settings
from huntaway_trainer.networks import backbones

BACKBONES = (backbones.DEFAULTS[0], "timm/resnet50.a1_in1k")
BREEDS = (("chihuahua", "japanese_spaniel"), ("bloodhound", "papillon"))


def cut_down(listing: Listing, most: int) -> Listing:
    kept, pool = listing.is_test.copy(), np.flatnonzero(~listing.is_test)
    kept[pool[at_most(len(pool), most, np.random.default_rng(0))]] = True
    return listing.only(kept)


def compare_orderings(data: DataSet, images: int, seeds: range) -> str:
    """For each: the last accuracy, the corrections, and the accuracy within the fewest corrections of any."""
    trials = [Trial.run(PaperLoop, data, Settings(name, images=images), seeds) for name in ORDERINGS]
    fewest = round(min(trial.final("corrections") for trial in trials))
    cells = [
        (each.final("accuracy"), each.final("corrections"), each.by_corrections()[fewest]) for each in trials
    ]
    return " | ".join("{:.1%} / {:.0f} / {:.1%}".format(*cell) for cell in cells)


def only_breeds(listing: Listing, pair: tuple[str, str]) -> Listing:
    numbers = [listing.class_names.index(name) for name in pair]
    two = listing.only(np.isin(listing.classes, numbers))
    return replace(two, class_names=pair, classes=(two.classes == numbers[1]).astype(np.int64))


def main() -> None:
    parser = parser_for(__doc__)
    parser.add_argument("--sets", nargs="*", default=["signs", "dogs", "vehicles"])
    parser.add_argument("--backbones", nargs="+", default=BACKBONES)
    parser.add_argument("--pool", type=int, default=1_500, help="larger pools are cut down to this at random")
    parser.add_argument("--images", type=int, default=400)
    parser.add_argument("--seeds", type=int, default=2)
    arguments = parser.parse_args()
    print("accuracy / corrections / accuracy at equal corrections:", ", ".join(ORDERINGS))
    for backbone in backbones.prepare(arguments.backbones, plain=True):
        for name in arguments.sets:
            data = DataSet.embed(cut_down(listing_of(arguments, name), arguments.pool), [backbone])
            cells = compare_orderings(data, arguments.images, range(arguments.seeds))
            print(f"{name} | {backbone.name} | {cells}", flush=True)
    print("\naccuracy after each round of ten images, mean of 10 seeds")
    for pair in BREEDS:
        data = DataSet.embed(
            only_breeds(listing_of(arguments, "dogs"), pair), backbones.prepare(BACKBONES[:1], plain=True)
        )
        for strategy in ("entropy", "random"):
            trial = Trial.run(PaperLoop, data, Settings(strategy, images=60, batch_size=10), range(10))
            print(
                " and ".join(pair),
                strategy,
                *(f"{each:.1%}" for each in trial.by_round("accuracy")),
                sep=" | ",
            )


if __name__ == "__main__":
    main()
