import numpy as np
import pytest

from huntaway.learning.detection import labels, maps, scoring
from huntaway.learning.detection.augmentation import SIDE, Augmenter
from huntaway.learning.detection.boxes import Boxes, overlaps
from huntaway.learning.detection.examples import Example, working_size


def boxes(*rows):
    """Each row is four corners, a kind and a score."""
    table = np.array(rows, np.float32).reshape(-1, 6)
    return Boxes(table[:, :4], table[:, 4].astype(np.int64), table[:, 5])


def as_output(targets):
    return np.concatenate([targets[..., :-6], targets[..., -4:]], axis=-1)


def test_targets_read_back_as_their_boxes_and_a_doubtful_one_is_not_taught():
    given = boxes((10, 20, 30, 70, 0, 1), (26, 22, 46, 72, 1, 1), (80, 80, 120, 120, 0, 0.55))
    targets = maps.targets(given, 2, 128)
    read = maps.read(as_output(targets), maps.FOUND)
    assert read.corners[np.argsort(read.kinds)] == pytest.approx(given.corners[:2])
    assert (targets[25, 25, 2], targets[5, 25, 2]) == (0, 1)


def test_the_peaks_of_a_very_large_object_give_one_box_and_faint_kinds_do_not_add_up():
    output = np.zeros((64, 64, 7), np.float32)
    output[..., :3], output[..., 3:] = 0.19, 50
    output[24:27, 24:27, 0], output[24:27, 34:37, 0] = 0.9, 0.9
    ((left, _, right, _),) = maps.read(output, maps.GLIMPSED + 0.1).corners
    assert (left + right) / 2 == pytest.approx(122)


def test_boxes_stay_on_their_objects_through_every_augmentation():
    examples = []
    for x in range(10, 260, 50):
        pixels = np.zeros((200, 300, 3), np.uint8)
        pixels[80:120, x : x + 24] = 255
        examples.append(Example(pixels, boxes((x, 80, x + 24, 120, 0, 1))))
    pictures, targets = Augmenter(examples, 1).batch(20, seed=0)
    lit = [
        (picture[round(top) : round(bottom), round(left) : round(right)].mean(axis=2) > 80).mean()
        for picture, each in zip(pictures, targets, strict=True)
        for left, top, right, bottom in maps.read(as_output(each), maps.FOUND).corners.clip(0, SIDE).tolist()
    ]
    assert len(lit) > 25
    assert min(lit) > 0.9


def test_half_a_car_and_half_a_truck_is_sure_only_if_both_are_wanted():
    corners, probabilities = np.float32([[0, 0, 1, 1]]), np.float32([[0.1, 0.48, 0.42]])
    assert labels.pretrained(corners, probabilities, [2, 1, None]).kinds.tolist() == [1]
    assert len(labels.pretrained(corners, probabilities, [1, None])) == 0


def test_a_standing_false_alarm_becomes_doubtful_and_a_parked_car_does_not():
    frames = [
        boxes((0, 0, 9, 9, 0, 0.8), (20, 0, 29, 9, 0, 0.99), (10 * x, 50, 10 * x + 9, 59, 0, 0.8))
        for x in range(10)
    ]
    assert {tuple(each.scores >= maps.SURE) for each in labels.mended(frames)} == {(False, True, True)}


def test_a_score_counts_misses_and_false_alarms_but_not_doubtful_boxes():
    truth = boxes((0, 0, 9, 9, 0, 1), (20, 0, 29, 9, 0, 1), (40, 0, 49, 9, 0, 0.55))
    found = boxes(
        (1, 0, 9, 9, 0, 0.9), (40, 0, 49, 9, 0, 0.9), (60, 0, 69, 9, 0, 0.9), (20, 0, 29, 9, 0, 0.3)
    )
    assert scoring.score([found], [truth]) == scoring.Score(0.5, 0.5, 0.5, 2)
    assert scoring.is_worse(scoring.Score(0, 0, 0.8, 200), scoring.Score(0, 0, 0.9, 200))
    assert not scoring.is_worse(scoring.Score(0, 0, 0.8, 5), scoring.Score(0, 0, 0.9, 5))


def test_smaller_objects_get_more_pixels_up_to_a_limit():
    frame = np.zeros((2160, 3840, 3), np.uint8)
    sizes = [working_size([Example(frame, boxes((0, 0, side, side, 0, 1)))]) for side in (0.5, 0.08, 0.001)]
    assert sizes == [(192, 96), (416, 224), (672, 384)]


def test_of_boxes_on_one_object_the_best_stays():
    kept = boxes((0, 0, 10, 10, 0, 0.6), (1, 0, 10, 10, 1, 0.9), (8, 0, 18, 10, 0, 0.5)).distinct()
    assert kept.kinds.tolist() == [1, 0]
    assert overlaps(kept.corners, kept.corners)[0, 1] == pytest.approx(20 / 170)
