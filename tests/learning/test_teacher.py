import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from huntaway.learning import ridge
from huntaway.learning.arrays import unit
from huntaway.learning.distillation import Basis, Distiller
from huntaway.learning.doubts import most_doubted
from huntaway.learning.learner import FIRST_BATCH, LARGEST_BATCH
from huntaway.learning.look_alikes import groups
from huntaway.learning.projection import Projection
from huntaway.learning.strategies import STRATEGIES
from tests.learning.blobs import blobs, first_of_each, learner_of


def pre_labels(learner):
    return learner.class_ids[learner.opinions.probabilities.argmax(axis=1)]


def test_one_class_is_everything_but_not_with_confidence():
    features, labels = blobs([30, 30])
    learner = learner_of(features, labels, np.flatnonzero(labels == 10)[:5])
    assert set(pre_labels(learner)) == {10}
    confidence = learner.opinions.confidence
    assert confidence[labels == 11].mean() < 0.7 < confidence[labels == 10].mean()


def test_a_class_of_one_example_holds_its_own_against_a_large_one():
    features, labels = blobs([300, 40])
    labelled = [*np.flatnonzero(labels == 10)[:200], np.flatnonzero(labels == 11)[0]]
    assert np.mean(pre_labels(learner_of(features, labels, labelled))[labels == 11] == 11) > 0.9


def test_a_thousand_classes():
    features, labels = blobs([3] * 1_000, width=128, noise=0.05)
    learner = learner_of(features, labels, first_of_each(labels))
    assert np.mean(pre_labels(learner) == labels) > 0.95
    assert learner.opinions.probabilities.sum(axis=1) == pytest.approx(1, abs=1e-4)


def test_the_pool_improves_on_one_label_for_each_class():
    features, labels = blobs([100] * 8, noise=0.22)
    labelled = first_of_each(labels)
    nearest_label = labels[labelled][(features @ features[labelled].T).argmax(axis=1)]
    with_pool = pre_labels(learner_of(features, labels, labelled))
    assert np.mean(with_pool == labels) > np.mean(nearest_label == labels) + 0.1


@pytest.mark.parametrize("noise", [0.25, 0.35, 0.5])
def test_probabilities_are_calibrated(noise):
    features, labels = blobs([300] * 6, noise=noise)
    learner = learner_of(features, labels, range(300))
    claimed = learner.opinions.probabilities.max(axis=1)[300:].mean()
    assert claimed == pytest.approx(np.mean((pre_labels(learner) == labels)[300:]), abs=0.06)


def graded(noise, seed=0):
    """Three classes that overlap much, and labels that were chosen for the rare ones' features."""
    rng = np.random.default_rng(seed)
    features = unit(rng.standard_normal((4_000, 50)))
    seen = features[:, 0] * np.sqrt(50)
    labels = np.searchsorted([0.8, 1.7], seen + noise * rng.standard_normal(len(seen))) + 10
    odds = np.exp(1.1 * seen[:3_000])
    return features, labels, rng.choice(3_000, 500, replace=False, p=odds / odds.sum())


def test_teacher_and_student_follow_the_pools_shares_more_than_the_labels():
    features, labels, labelled = graded(noise=0.5)
    learner = learner_of(features[:3_000], labels, labelled)
    distiller = Distiller(Basis.fit(features[:3_000]), learner.sample_ids, features[:3_000])
    student = distiller.distil(learner, features.__getitem__)
    share = np.mean(labels == 10)
    astray = share - np.mean(labels[labelled] == 10)
    assert astray > 0.25
    for found in (
        learner.teacher.judge(features[3_000:]).probabilities,
        student.probabilities(features[3_000:]),
    ):
        assert found[:, 0].mean() == pytest.approx(share, abs=0.07)
        assert np.mean(found.argmax(axis=1) + 10 == labels[3_000:]) > share + 0.02


def many_classes(count, samples=5_000, apart=0.6, noise=0.6, seed=0):
    """They outnumber the features that tell them apart, so all scores are low."""
    rng = np.random.default_rng(seed)
    labels = rng.integers(count, size=samples)
    features = noise * rng.standard_normal((samples, 400), np.float32)
    features[:, :96] = rng.standard_normal((samples, 96)) + apart * rng.standard_normal((count, 96))[labels]
    return unit(features), labels


def test_with_many_classes_and_a_stiff_penalty_the_commoner_ones_do_not_outshout_the_rest():
    features, labels = many_classes(100)
    teacher = learner_of(features[:3_000], labels, range(3_000)).teacher
    assert np.mean(teacher.judge(features[3_000:]).scores.argmax(axis=1) == labels[3_000:]) > 0.98


@pytest.mark.parametrize("seed", [0, 3])
def test_with_many_classes_right_labels_never_cost_a_refit_a_point(seed):
    features, labels = many_classes(100, 12_000, apart=0.55, noise=0.05, seed=seed)
    learner, accuracies = learner_of(features[:10_000], labels, range(5_000)), []
    for _ in range(12):
        places = learner.batch(learner.rank(STRATEGIES["thrifty"], np.random.default_rng(0)), 50)
        rows = [*learner.training_labels, *learner.candidate_ids[places].tolist()]
        learner.learn({row: int(labels[row]) for row in rows}, lambda rows: (rows, features[rows]))
        answers = learner.teacher.judge(features[10_000:]).scores.argmax(axis=1)
        accuracies.append(np.mean(answers == labels[10_000:]))
    assert (np.maximum.accumulate(accuracies) - accuracies).max() < 0.01


@pytest.mark.parametrize("classes", [100, 300])
def test_with_many_classes_teacher_and_student_are_about_as_sure_as_they_are_right(classes):
    features, labels = many_classes(classes)
    learner = learner_of(features[:4_000], labels, range(3_000))
    distiller = Distiller(Basis.fit(features[:4_000]), learner.sample_ids, features[:4_000])
    student = distiller.distil(learner, features.__getitem__)
    for found in (
        learner.teacher.judge(features[4_000:]).probabilities,
        student.probabilities(features[4_000:]),
    ):
        right = np.mean(found.argmax(axis=1) == labels[4_000:])
        assert found.max(axis=1).mean() == pytest.approx(right, abs=0.08)


def test_wrong_labels_do_not_swell_a_rare_class():
    features, labels = blobs([1_900, 50, 50], width=200, noise=0.12)
    rng = np.random.default_rng(0)
    given = np.where(rng.random(2_000) < 0.15, (labels - 10 + rng.integers(1, 3, 2_000)) % 3 + 10, labels)
    learner = learner_of(features, given, range(1_000))
    right = (pre_labels(learner) == labels)[1_000:]
    assert right.mean() > 0.97 and right[labels[1_000:] > 10].mean() > 0.7
    assert learner.opinions.probabilities[:, 0].mean() == pytest.approx(0.95, abs=0.04)


def test_a_retracted_label_leaves_no_trace():
    features, labels = blobs([30, 30, 30])
    learner = learner_of(features, labels, range(40))
    learner.learn({row: int(labels[row]) for row in range(20)}, lambda rows: (rows, features[rows]))
    never = learner_of(features, labels, range(20))
    assert learner.opinions.scores == pytest.approx(never.opinions.scores, abs=1e-4)
    orders = [
        list(each.rank(STRATEGIES["thrifty"], np.random.default_rng(0)))[:10] for each in (learner, never)
    ]
    assert orders[0] == orders[1]


def test_batches_start_small_and_grow_as_pre_labels_come_right():
    features, labels = blobs([400, 400], noise=0.05)
    sizes = []
    for labelled in (0, 400):
        learner = learner_of(features, labels, range(labelled))
        sizes.append(len(learner.batch(learner.rank(STRATEGIES["thrifty"], np.random.default_rng(0)))))
    assert sizes == [FIRST_BATCH, LARGEST_BATCH]


@given(seed=st.integers(0, 2**32), width=st.sampled_from([4, 40]))
def test_leave_one_out_scores_are_those_of_a_fit_without_the_row(seed, width):
    inputs, labels = blobs([6, 6], width=width, seed=seed)
    classes = labels - 10
    targets, gram = np.eye(2)[classes], inputs.T @ inputs + ridge.PENALTY * np.eye(width)
    scale = ridge.evening(np.linalg.solve(gram, inputs.T @ targets))
    without_first = np.linalg.solve(gram - np.outer(inputs[0], inputs[0]), inputs[1:].T @ targets[1:])
    assert ridge.fit(inputs, classes).held_out_scores[0] == pytest.approx(
        inputs[0] @ without_first * scale, abs=1e-3
    )


def test_labels_learnt_a_batch_at_a_time_give_the_same_teacher_as_all_at_once():
    features, labels = blobs([150, 100, 30])
    stepwise = learner_of(features)
    for count in range(20, 201, 20):
        stepwise.learn({row: int(labels[row]) for row in range(count)}, lambda rows: (rows, features[rows]))
    assert stepwise.opinions.scores == pytest.approx(
        learner_of(features, labels, range(200)).opinions.scores, abs=1e-3
    )


def test_wrong_labels_are_the_most_doubted():
    features, labels = blobs([50, 50, 50], noise=0.1)
    given_labels = labels.copy()
    given_labels[:3] = (labels[:3] - 9) % 3 + 10
    rows, probabilities = most_doubted(features, given_labels, 10)
    assert sorted(rows) == [0, 1, 2]
    assert list(probabilities.argmax(axis=1) + 10) == list(labels[rows])


def test_a_class_with_three_labels_does_not_flood_the_doubts():
    features, labels = blobs([150, 150])
    labels[np.flatnonzero(labels == 10)[:3]] = 12
    rows, _ = most_doubted(features, labels, 100)
    assert sorted(rows) == list(np.flatnonzero(labels == 12))


def test_look_alikes_are_grouped():
    features, labels = blobs([4, 4, 4], width=256, noise=0.03)
    assert len(set(zip(groups(features), labels, strict=True))) == len(set(groups(features))) == 3


def test_the_projection_favours_the_view_that_predicts_the_labels():
    useful, labels = blobs([100] * 4, noise=0.25)
    misleading, _ = blobs([20] * 20, seed=1)
    embeddings = np.hstack([misleading, useful])
    projection = Projection.fit(embeddings, [32, 32]).weighed(embeddings, embeddings[:120], labels[:120])
    assert projection.shares[1] > 2 * projection.shares[0]
    assert (
        Projection.from_bytes(projection.to_bytes()).features(embeddings) == projection.features(embeddings)
    ).all()


@pytest.mark.parametrize("count", [1, 2, 30])
def test_identical_embeddings_can_still_be_labelled(count):
    embeddings = np.ones((count, 16), np.float32)
    features = Projection.fit(embeddings, [8, 8]).features(embeddings)
    assert list(pre_labels(learner_of(features, [10], [0]))) == [10] * count
