"""A coverage batch of 50 from cold, beside scikit-activeml's MaxHerding, and what each batch teaches.

pip install scikit-activeml && python -m benchmarks.ranking_speed
"""

import time
from collections.abc import Callable

import numpy as np
from skactiveml.pool import MaxHerding

from benchmarks.synthetic import clusters
from huntaway.learning.arrays import Floats, Ints, at_most, unit
from huntaway.learning.learner import Learner
from huntaway.learning.pool import SHORTLIST
from huntaway.learning.strategies import STRATEGIES, coverage

BATCH, CLASSES, WIDTH, TEST = 50, 30, 512, 3_000


def ours(features: Floats) -> Ints:
    rng = np.random.default_rng(0)
    shortlist = at_most(len(features), SHORTLIST, rng)
    learner = Learner(shortlist, features[shortlist])
    return shortlist[learner.batch(learner.rank(STRATEGIES["max-herding"], rng), BATCH)]


def peers(features: Floats) -> Ints:
    strategy = MaxHerding(metric="rbf", metric_dict={"gamma": coverage.GAMMA}, random_state=0)
    return strategy.query(features, np.full(len(features), np.nan), batch_size=BATCH)


def measure(pick: Callable[[Floats], Ints], count: int, seed: int) -> tuple[float, float, float]:
    """CPU seconds, wall seconds, and the test accuracy of giving each sample its nearest pick's class."""
    classes, vectors = map(np.concatenate, zip(*clusters(count + TEST, CLASSES, WIDTH, seed), strict=True))
    features = unit(vectors - vectors.mean(axis=0))
    cpu, wall = time.process_time(), time.perf_counter()
    picks = pick(features[:count])
    cpu, wall = time.process_time() - cpu, time.perf_counter() - wall
    nearest = picks[(features[count:] @ features[picks].T).argmax(axis=1)]
    return cpu, wall, float(np.mean(classes[nearest] == classes[count:]))


def main() -> None:
    print("samples  ranker            CPU s  wall s  accuracy")
    for count, seeds in ((5_000, 5), (15_000, 2)):
        for name, pick in (("Huntaway", ours), ("scikit-activeml", peers)):
            cpu, wall, accuracy = np.mean([measure(pick, count, seed) for seed in range(seeds)], axis=0)
            print(f"{count:>7,}  {name:<16}{cpu:>7.2f}{wall:>8.2f}{accuracy:>10.1%}", flush=True)


if __name__ == "__main__":
    main()
