"""The minimum viable data beside random subsets, and the taught tree's agreement.

python -m benchmarks.teaching_subsets DATA [--sets NAME...]

"Shared projection" scores a head that learnt from the subset, on features fitted to the whole pool, as in
a task that has its pool. "Alone" fits the features to the subset too, as in a task that holds nothing else.
"""

import time

import numpy as np

from benchmarks.data import listing_of, parser_for
from huntaway.learning.arrays import Floats, Ints
from huntaway.learning.teaching.minimum import minimum_viable, predictions
from huntaway.learning.teaching.subsets import at_random
from huntaway.learning.teaching.trees import teach_tree
from huntaway_experiments.simulation.data import DataSet
from huntaway_experiments.teaching.folders import features_of
from huntaway_trainer.networks import backbones

_RANDOM_DRAWS = 5


def measure(data: DataSet) -> None:
    classes, test = data.listing.classes, data.listing.is_test
    pool = np.flatnonzero(~test)
    features = features_of(data, pool)

    def accuracy(seen: Floats, rows: Ints) -> float:
        return float(np.mean(predictions(seen[rows], classes[rows], seen[test]) == classes[test]))

    started = time.perf_counter()
    found = minimum_viable(features[pool], classes[pool])
    count, seconds = len(found.rows), time.perf_counter() - started
    print(f"{count:,} of {len(pool):,} labels ({count / len(pool):.1%}), in {seconds:.0f} s")
    drawn = [at_random(classes[pool], count, np.random.default_rng(seed)) for seed in range(_RANDOM_DRAWS)]
    print(f"{'':<8}{'cross-validated':>16}{'test, shared projection':>19}{'test, alone':>13}")
    print(f"{'all':<8}{found.every.accuracy:>16.1%}{accuracy(features, pool):>19.1%}")
    for name, score, subsets in (("chosen", found.chosen, [found.rows]), ("random", found.random, drawn)):
        shared = np.mean([accuracy(features, pool[rows]) for rows in subsets])
        alone = np.mean([accuracy(features_of(data, pool[rows]), pool[rows]) for rows in subsets])
        print(f"{name:<8}{score.accuracy:>16.1%}{shared:>19.1%}{alone:>13.1%}")

    started = time.perf_counter()
    answers = predictions(features[pool], classes[pool], features)
    tree = teach_tree(features[pool], answers[pool])
    seconds = time.perf_counter() - started
    agreement = np.mean(tree.predict(features[test]) == answers[test])
    print(f"A tree of {len(tree.leaves())} leaves agrees on {agreement:.1%}, in {seconds:.1f} s")


def main() -> None:
    parser = parser_for(__doc__)
    parser.add_argument("--sets", nargs="+", default=["birds", "vehicles"])
    arguments = parser.parse_args()
    for name in arguments.sets:
        print(f"\n{name}", flush=True)
        measure(DataSet.embed(listing_of(arguments, name), backbones.prepare([])))


if __name__ == "__main__":
    main()
