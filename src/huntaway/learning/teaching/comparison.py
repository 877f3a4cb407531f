"""The second paper's Algorithm 1: one learner is trained passively, and then by each teacher.

Every run of a seed has the same first weights, learning rate and batch size. The rate is the one that suits
passive training best.
"""

import math
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import lru_cache
from itertools import islice

import numpy as np

from huntaway.learning.arrays import Flags, Floats, Ints, at_most
from huntaway.learning.teaching.networks import Network, losses
from huntaway.learning.teaching.teachers import Examples, Imitation, Learner, Omniscient, Surrogate, Teacher

PASSIVE = "passive"
TEACHERS = ("omniscient", "surrogate", "imitation")

_CHECKPOINTS = 50
# Settings are chosen on the training examples, by holding out each of the first few of so many folds.
_FOLDS, _FOLDS_USED = 5, 3
# The target's training. Tuned on Gaussian data, and on splits of MNIST's and `vehicles`' training images.
_TARGET_STEPS, _TARGET_BATCH = 600, 64


@dataclass(frozen=True)
class Recipe:
    network: Callable[[tuple[int, ...], int], Network]
    batch: int
    candidates: int  # how many examples, drawn anew for each step, a teacher chooses from
    rates: Sequence[float]  # to try
    targets_rate: float
    penalties: Sequence[float]  # to try on the target's squared weights, strongest first
    unit_length: bool  # whether a whole input is scaled to length 1, or each of its numbers


RECIPES = {
    "linear": Recipe(Network.linear, 1, 128, (0.01, 0.03, 0.1, 0.3, 1, 3, 10, 30), 0.1, (100, 3, 0.3), True),
    "cnn": Recipe(Network.cnn, 8, 64, (0.001, 0.003, 0.01, 0.03, 0.1, 0.3), 0.005, (0.3,), False),
}


class Comparison:
    def __init__(
        self, train: Examples, test: Examples, recipe: Recipe, steps: int = 0, rate: float = 0
    ) -> None:
        """By default a run has the steps of one pass over `train`."""
        centre = train.inputs.mean(axis=0)
        spread = max(float((train.inputs - centre).std()), 1e-6)
        spread *= math.sqrt(centre.size) if recipe.unit_length else 1
        self._train, self._test = (
            Examples((each.inputs - centre) / spread, each.classes) for each in (train, test)
        )
        self._recipe = recipe
        self._network = recipe.network(centre.shape, int(max(train.classes.max(), test.classes.max())) + 1)
        self.batch = min(recipe.batch, len(train))
        self.steps = steps or len(train) // self.batch
        spaced = np.geomspace(1, self.steps, _CHECKPOINTS).round().astype(np.int64)
        self.checkpoints: Ints = np.union1d(spaced, [0, self.steps // 3])
        order = np.random.default_rng(0).permutation(len(train))
        held_out = np.array_split(order, min(_FOLDS, len(train)))[:_FOLDS_USED]
        self._folds = [(np.setdiff1d(order, rows), self._train[rows]) for rows in held_out]
        self.rate = rate or self._best_rate()
        self.penalty = self._best_penalty()
        self.target = lru_cache(2)(lambda seed: self._trained(order, self.penalty, seed))

    def on(self, train: Examples, test: Examples) -> "Comparison":
        """On other data of the same kind, with the settings that were chosen for this."""
        recipe = replace(self._recipe, batch=self.batch, penalties=[self.penalty])
        return Comparison(train, test, recipe, self.steps, self.rate)

    def lessons(self, method: str, seed: int) -> tuple[Learner, Iterator[Ints]]:
        """A new student, and an endless iterator that gives it one batch at a time and yields the rows."""
        student, rng = self._learner(seed, self.rate), np.random.default_rng([seed, 1])
        if method == PASSIVE:
            return student, self._passively(student, np.arange(len(self._train)), rng)
        teacher, count = self._teacher(method, seed), max(self._recipe.candidates, self.batch)

        def taught() -> Iterator[Ints]:
            while True:
                yield teacher.teach(student, at_most(len(self._train), count, rng), self.batch)

        return student, taught()

    def accuracy(self, weights: Floats) -> float:
        guesses = self._network.scores(weights, self._test.inputs).argmax(axis=1)
        return float(np.mean(guesses == self._test.classes))

    def _teacher(self, method: str, seed: int) -> Teacher:
        if method == "omniscient":
            return Omniscient(self._train, self.target(seed))
        if method == "surrogate":
            return Surrogate(self._train, self._network.scores(self.target(seed), self._train.inputs))
        # It cannot know the student's first weights, so its copy has those of another seed.
        return Imitation(self._train, self.target(seed + 1), self._learner(seed + 1, self.rate))

    def _learner(self, seed: int, rate: float) -> Learner:
        return Learner(self._network, self._network.initial(np.random.default_rng(seed)), rate)

    def _passively(self, student: Learner, rows: Ints, rng: np.random.Generator) -> Iterator[Ints]:
        while True:
            order = rng.permutation(rows)
            for start in range(0, max(len(order) - self.batch, 0) + 1, self.batch):
                batch = order[start : start + self.batch]
                student.learn(self._train[batch])
                yield batch

    def _best_rate(self) -> float:
        """The rate at which passive training ends with the fewest mistakes, or else the lowest loss."""

        def outcome(rate: float, seed: int, rows: Ints, check: Examples) -> tuple[float, float]:
            student = self._learner(seed, rate)
            list(islice(self._passively(student, rows, np.random.default_rng([seed, 2])), self.steps))
            scores = student.answer(check.inputs)
            return (scores.argmax(axis=1) != check.classes).sum(), losses(scores, check.classes).sum()

        def badness(rate: float) -> list[float]:
            total = np.sum([outcome(rate, seed, *fold) for seed, fold in enumerate(self._folds)], axis=0)
            return list(np.nan_to_num(total, nan=np.inf))

        # The highest rates may well diverge.
        with np.errstate(over="ignore", invalid="ignore"):
            return min(self._recipe.rates, key=badness)

    def _best_penalty(self) -> float:
        """The strongest that makes at most one standard error more mistakes than the best."""
        penalties = self._recipe.penalties
        if len(penalties) == 1:
            return penalties[0]

        def mistakes(penalty: float, rows: Ints, check: Examples) -> Flags:
            scores = self._network.scores(self._trained(rows, penalty, 0), check.inputs)
            return np.asarray(scores.argmax(axis=1) != check.classes)

        wrong = [np.concatenate([mistakes(each, *fold) for fold in self._folds]) for each in penalties]
        best = min(wrong, key=np.count_nonzero)
        return next(
            penalty
            for penalty, its in zip(penalties, wrong, strict=True)
            if its.sum() - best.sum() <= math.sqrt((its != best).sum())
        )

    def _trained(self, rows: Ints, penalty: float, seed: int) -> Floats:
        """A target: the weights that a teacher wants the student to have, found with Adam.

        They start from the student's own, as a CNN with its channels in another order would be no guide.
        """
        rng, weights = np.random.default_rng([seed, 3]), self._learner(seed, 0).weights
        mean = square = average = np.zeros_like(weights)
        for step in range(1, _TARGET_STEPS + 1):
            batch = self._train[rows[at_most(len(rows), _TARGET_BATCH, rng)]]
            slope = self._network.run(weights, batch.inputs).gradients(batch.classes).mean()
            slope += penalty / len(rows) * weights
            mean, square = 0.9 * mean + 0.1 * slope, 0.99 * square + 0.01 * slope**2
            rate = self._recipe.targets_rate * (1 - step / _TARGET_STEPS)
            weights = weights - rate * mean / (np.sqrt(square / (1 - 0.99**step)) + 1e-8)
            # Averaging the later steps takes out the noise of the batches.
            average = average + (weights - average) / max(step - _TARGET_STEPS // 2, 1)
        return average


def steps_to_reach(checkpoints: Ints, accuracies: Floats, goal: float) -> int | None:
    """The first checkpoint at which a curve is as high as the goal."""
    reached = np.flatnonzero(accuracies >= goal - 1e-6)
    return int(checkpoints[reached[0]]) if len(reached) else None
