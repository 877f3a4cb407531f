"""The teachers of iterative machine teaching.

A step of size η on an example with the gradient g changes the squared distance from the student's weights w
to the target's w* by  η² |g|² - 2η ⟨w - w*, g⟩.  The first term is the example's difficulty, and the second
its usefulness. Each teacher shows the examples that make the sum lowest, by what it can know of the student.
"""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Protocol

import numpy as np

from huntaway.learning.arrays import Floats, Ints
from huntaway.learning.teaching.networks import Gradients, Network, losses


@dataclass(frozen=True)
class Examples:
    inputs: Floats  # (n, ...)
    classes: Ints  # (n,) from 0 up

    def __len__(self) -> int:
        return len(self.classes)

    def __getitem__(self, rows: Ints) -> "Examples":
        return Examples(self.inputs[rows], self.classes[rows])


@dataclass
class Learner:
    """Plain stochastic gradient descent."""

    network: Network
    weights: Floats
    rate: float

    def learn(self, batch: Examples) -> None:
        gradients = self.network.run(self.weights, batch.inputs).gradients(batch.classes)
        self.weights = self.weights - self.rate * gradients.mean()

    def answer(self, inputs: Floats) -> Floats:
        return self.network.scores(self.weights, inputs)


class Teacher(Protocol):
    def teach(self, student: Learner, candidates: Ints, size: int) -> Ints:
        """Give the student one batch from among these rows of the examples. Returns the batch's rows."""


class Omniscient:
    """Knows the student's weights, and so each example's exact usefulness."""

    def __init__(self, examples: Examples, target: Floats) -> None:
        self._examples, self._target = examples, target

    def teach(self, student: Learner, candidates: Ints, size: int) -> Ints:
        some = self._examples[candidates]
        gradients = student.network.run(student.weights, some.inputs).gradients(some.classes)
        usefulness = gradients.along(student.weights - self._target)
        rows = candidates[best_batch(gradients, usefulness, student.rate, size)]
        student.learn(self._examples[rows])
        return rows


class Surrogate:
    """Cannot compare weights, so it takes for usefulness the student's loss less the target's.

    For a linear student that is a lower bound of the true usefulness.
    """

    def __init__(self, examples: Examples, targets_scores: Floats) -> None:
        self._examples, self._targets_losses = examples, losses(targets_scores, examples.classes)

    def teach(self, student: Learner, candidates: Ints, size: int) -> Ints:
        some = self._examples[candidates]
        seen = student.network.run(student.weights, some.inputs)
        usefulness = losses(seen.scores, some.classes) - self._targets_losses[candidates]
        rows = candidates[best_batch(seen.gradients(some.classes), usefulness, student.rate, size)]
        student.learn(self._examples[rows])
        return rows


class Imitation:
    """Sees only the student's answers to the examples shown. It is omniscient about a copy of the student.

    The copy starts from weights of its own, gets the same examples, and is drawn towards those answers.
    """

    def __init__(self, examples: Examples, target: Floats, copy: Learner) -> None:
        self._examples, self._omniscient, self.copy = examples, Omniscient(examples, target), copy

    def teach(self, student: Learner, candidates: Ints, size: int) -> Ints:
        rows = self._omniscient.teach(self.copy, candidates, size)
        student.learn(self._examples[rows])
        self._imitate(student.answer, self._examples.inputs[rows])
        return rows

    def _imitate(self, answer: Callable[[Floats], Floats], inputs: Floats) -> None:
        seen = self.copy.network.run(self.copy.weights, inputs)
        gaps = seen.scores - answer(inputs)
        slopes = seen.backwards(gaps)
        # Kaczmarz's step, which needs no rate. It makes a linear copy give the same answer to one example.
        step = float((gaps**2).sum()) / max(float(slopes.squares().sum()), 1e-12)
        self.copy.weights = self.copy.weights - step * slopes.mean()


def best_batch(gradients: Gradients, usefulness: Floats, rate: float, size: int) -> Ints:
    """Places of the easiest and most useful examples. All candidates are weighed at once.

    A batch's difficulty is that of its mean gradient, so an example that repeats one picked before is harder.
    """
    step = rate / size
    costs = step**2 * gradients.squares() - 2 * step * usefulness
    picked = [int(costs.argmin())]
    for _ in range(size - 1):
        costs += 2 * step**2 * gradients.along(gradients.mean(slice(picked[-1], picked[-1] + 1)))
        costs[picked] = np.inf
        picked.append(int(costs.argmin()))
    return np.array(picked)
