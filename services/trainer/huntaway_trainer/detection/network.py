"""The small detector that is fitted to one view, and how it learns."""

from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from typing import Any

import keras
import tensorflow as tf
from keras import ops

from huntaway.learning.arrays import pack, unpack
from huntaway.learning.detection.augmentation import Augmenter
from huntaway.learning.detection.examples import Example, working_size
from huntaway_trainer.networks.litert import to_litert

Tensor = Any

_STEPS, _BATCH, _RATE = 1000, 6, 0.01
_USUAL_DISTANCE = 12  # pixels from an object's middle to its sides
_RARE = -4.0  # the logit of a cell at first


@dataclass(frozen=True)
class Fitted:
    model: bytes  # for `huntaway.detector`
    weights: bytes  # for the next fit


class _Convolution(keras.layers.Layer):  # type: ignore[misc]
    """Its kernel is a matrix, as Muon takes nothing else."""

    def __init__(self, width: int, side: int = 3, stride: int = 1, gain: float = 2) -> None:
        super().__init__()
        self._width, self._side, self._stride, self._gain = width, side, stride, gain

    def build(self, shape: tuple[int, ...]) -> None:
        spread = keras.initializers.VarianceScaling(self._gain)
        self.kernel = self.add_weight((self._side**2 * shape[-1], self._width), spread)
        self.bias = self.add_weight((self._width,), "zeros")

    def call(self, given: Tensor) -> Tensor:
        kernel = ops.reshape(self.kernel, (self._side, self._side, -1, self._width))
        return tf.nn.bias_add(ops.conv(given, kernel, self._stride, "same"), self.bias)


def fit(
    examples: Sequence[Example],
    kinds: int,
    weights: bytes | None,
    progress: Callable[[int, int], None],
    steps: int | None = None,
) -> Fitted:
    """The examples' boxes are in fractions. With an earlier fit's `weights`, it goes on from those.

    `progress` is told how many steps have been taken, of how many.
    """
    keras.utils.set_random_seed(0)
    model, size = _network(kinds), working_size(examples)
    earlier = list(unpack(weights).values()) if weights else []
    if resumed := [each.shape for each in earlier] == [each.shape for each in model.weights]:
        model.set_weights(earlier)
    augmenter = Augmenter([each.resized(size) for each in examples], kinds)
    _train(model, augmenter, steps or (_STEPS // 2 if resumed else _STEPS), progress)
    given = keras.Input((size[1], size[0], 3))
    learnt = {str(number): each for number, each in enumerate(model.get_weights())}
    return Fitted(to_litert(keras.Model(given, _outputs(model(given))), quantise=False), pack(learnt))


def _network(kinds: int) -> keras.Model:
    """From RGB pictures, whose sides are multiples of `maps.SIDE_STEP`, to logits and log distances."""

    def layer(given: Tensor, width: int, side: int = 3, stride: int = 1) -> Tensor:
        return ops.relu(_Convolution(width, side, stride)(given))

    def stage(given: Tensor, width: int) -> Tensor:
        halved = layer(given, width, stride=2)
        return ops.relu(halved + _Convolution(width, gain=0.5)(halved))

    def doubled(given: Tensor, width: int, gain: float = 0.5) -> Tensor:
        spread = _Convolution(4 * width, 1, gain=gain)(given)
        return keras.layers.Lambda(lambda each: tf.nn.depth_to_space(each, 2))(spread)

    pictures = keras.Input((None, None, 3))
    fine = stage(layer(pictures / 64 - 2, 32, 4, 4), 48)
    middle = stage(fine, 64)
    middle = ops.relu(middle + doubled(stage(middle, 64), 64))
    fine = layer(ops.relu(fine + doubled(middle, 48)), 48)
    return keras.Model(pictures, doubled(fine, kinds + 4, gain=0.01))


def _outputs(raw: Tensor) -> Tensor:
    """As `maps.read` takes them."""
    return ops.concatenate([ops.sigmoid(raw[..., :-4] + _RARE), _distances(raw)], axis=-1)


def _train(
    model: keras.Model, augmenter: Augmenter, steps: int, progress: Callable[[int, int], None]
) -> None:
    """Muon gets as far in these few steps as Adam does in several times as many."""
    warming = steps // 30
    rate = keras.optimizers.schedules.CosineDecay(
        0.0, steps - warming, warmup_target=_RATE, warmup_steps=warming
    )
    optimizer = keras.optimizers.Muon(rate, momentum=0.9, ns_steps=4, adam_lr_ratio=0.5, weight_decay=0.05)
    optimizer.build(model.trainable_variables)

    @tf.function(autograph=False)  # type: ignore[untyped-decorator]
    def learn(pictures: Tensor, targets: Tensor) -> None:
        with tf.GradientTape() as tape:
            loss = _loss(targets, model(ops.cast(pictures, "float32")))
        optimizer.apply(tape.gradient(loss, model.trainable_variables))

    # The next batch is made while this one is learnt.
    with ThreadPoolExecutor(1) as maker:
        batch = maker.submit(augmenter.batch, _BATCH, 0)
        for step in range(1, steps + 1):
            ready, batch = batch.result(), maker.submit(augmenter.batch, _BATCH, step)
            learn(*ready)
            progress(step, steps)


def _distances(raw: Tensor) -> Tensor:
    """Not by an exponential, which makes a large object's box fly apart."""
    return _USUAL_DISTANCE * ops.softplus(raw[..., -4:] + 0.5)


def _loss(targets: Tensor, raw: Tensor) -> Tensor:
    """Quality focal loss (arXiv 2006.04388) on the scores, and overlap on the boxes."""
    heat, counted, weights, wanted = (
        targets[..., :-6],
        targets[..., -6:-5],
        targets[..., -5],
        targets[..., -4:],
    )
    logits, found = raw[..., :-4] + _RARE, _distances(raw)
    focal = (ops.softplus(logits) - heat * logits) * ops.square(ops.sigmoid(logits) - heat)

    def area(distances: Tensor) -> Tensor:
        sides = ops.relu(distances[..., :2] + distances[..., 2:])
        return sides[..., 0] * sides[..., 1]

    shared = area(ops.minimum(found, wanted))
    missed = -ops.log((shared + 1) / (area(found) + area(wanted) - shared + 1))
    return ops.sum(focal * counted) / (ops.sum(heat) + 10) * 4 + ops.sum(weights * missed) / (
        ops.sum(weights) + 1
    )
