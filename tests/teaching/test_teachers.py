from dataclasses import replace

import numpy as np
import pytest

from huntaway.learning.teaching.comparison import RECIPES, TEACHERS, Comparison, Recipe, steps_to_reach
from huntaway.learning.teaching.networks import Network, losses
from huntaway.learning.teaching.teachers import Examples, Imitation, Learner, Omniscient, Surrogate
from huntaway_experiments.teaching.race import Race
from tests.learning.blobs import blobs

LEARNERS = pytest.mark.parametrize("make", [Network.linear, Network.cnn])


def problem(make, count=12):
    rng, network = np.random.default_rng(0), make((14, 12, 2), 3)
    examples = Examples(rng.standard_normal((count, 14, 12, 2)), rng.integers(0, 3, count))
    return network, examples, network.initial(rng).astype(float), network.initial(rng).astype(float)


def gradient(network, weights, examples):
    return network.run(weights, examples.inputs).gradients(examples.classes).mean()


@LEARNERS
def test_every_examples_gradient_is_the_slope_of_its_loss(make):
    network, examples, weights, direction = problem(make)
    gradients = network.run(weights, examples.inputs).gradients(examples.classes)
    up, down = (network.scores(weights + by * direction, examples.inputs) for by in (1e-7, -1e-7))
    slopes = np.einsum("nc,nc->n", gradients.errors, (up - down) / 2e-7)
    assert gradients.along(direction) == pytest.approx(slopes, abs=1e-5)
    rises = [losses(up + by * (up - down) / 2e-7, examples.classes) for by in (0.01, -0.01)]
    assert slopes == pytest.approx((rises[0] - rises[1]) / 0.02, abs=1e-3)
    alone = [gradient(network, weights, examples[np.array([row])]) for row in range(len(examples))]
    assert gradients.squares() == pytest.approx(np.square(alone).sum(axis=1), rel=1e-4)


@LEARNERS
def test_the_omniscient_teachers_batch_is_what_trying_every_example_would_find(make):
    network, examples, weights, target = problem(make)
    steps = [0.2 / 3 * gradient(network, weights, examples[np.array([row])]) for row in range(len(examples))]
    expected, gap = [], weights - target
    for _ in range(3):
        rest = set(range(len(steps))) - set(expected)
        expected.append(min(rest, key=lambda row: np.linalg.norm(gap - steps[row])))
        gap = gap - steps[expected[-1]]
    student = Learner(network, weights, 0.2)
    assert Omniscient(examples, target).teach(student, np.arange(len(steps)), 3).tolist() == expected
    assert student.weights == pytest.approx(target + gap, abs=1e-6)


def test_the_surrogate_teacher_shows_what_the_student_gets_wrong_and_the_target_right():
    network, examples = (
        Network.linear((1,), 2),
        Examples(np.ones((3, 1)) * [[1], [-1], [3]], np.array([0, 0, 1])),
    )
    student = Learner(network, np.array([-1.0, 1, 0, 0]), 0.01)
    targets_scores = np.array([[2.0, -2], [2, -2], [2, -2]])
    assert Surrogate(examples, targets_scores).teach(student, np.arange(3), 1).tolist() == [0]


def test_the_imitation_teachers_copy_comes_to_answer_as_a_student_whose_weights_it_cannot_see():
    rng, network = np.random.default_rng(0), Network.linear((4,), 3)
    examples = Examples(rng.standard_normal((200, 4), np.float32), rng.integers(0, 3, 200))
    student = Learner(network, 30 * network.initial(rng), 0.1)

    class Veiled:
        learn, answer = student.learn, student.answer

    teacher = Imitation(examples, network.initial(rng), Learner(network, network.initial(rng), 0.1))
    before = np.abs(teacher.copy.answer(examples.inputs) - student.answer(examples.inputs)).mean()
    for row in range(200):
        teacher.teach(Veiled, np.array([row]), 1)
    assert np.abs(teacher.copy.answer(examples.inputs) - student.answer(examples.inputs)).mean() < before / 20


def problem_of_four_classes():
    """Its noise is far stronger in some directions, so that the classes' means are not the whole answer."""
    features, labels = blobs([500] * 4, noise=0.2)
    every = Examples(features * np.geomspace(1, 10, 32, dtype=np.float32), labels - 10)
    return every[np.arange(300)], every[np.arange(300, 2_000)]


def test_each_teacher_needs_under_a_third_of_the_steps_with_four_classes():
    race = Race.run(problem_of_four_classes(), replace(RECIPES["linear"], penalties=(0.3,)), range(2))
    assert len({tuple(curves.accuracy[:, 0]) for curves in race.curves.values()}) == 1, "the same start"
    for teacher in TEACHERS:
        assert race.summary(teacher)["steps_to_goal"] <= race.checkpoints[-1] / 3


def test_the_rate_is_the_one_that_suits_passive_training():
    recipe = Recipe(Network.linear, 1, 8, (1e-6, 0.3, 1e39), 0.1, (1,), True)
    assert Comparison(*problem_of_four_classes(), recipe).rate == 0.3


def test_a_goal_that_is_never_reached_has_no_steps():
    checkpoints, curve = np.array([0, 5, 9]), np.array([0.5, 0.8, 0.7])
    assert [steps_to_reach(checkpoints, curve, goal) for goal in (0.75, 0.9)] == [5, None]
