"""Deep training's images a second, beside a plain `model.fit`, on whatever device is present.

Each runs in a process of its own, augments its pictures, and is timed after a first round has compiled it.
KERAS_BACKEND chooses the back end.

python -m benchmarks.deep_speed
"""

import argparse
import contextlib
import io
import multiprocessing
import time
from concurrent.futures import ProcessPoolExecutor

import numpy as np

from huntaway_trainer.networks import backbones

CLASSES, PICTURES, PLAIN_BATCH = 26, 256, 32


def huntaway(weights: str, seconds: float) -> tuple[str, float]:
    from huntaway_trainer.deep import augmentation, recipes, tuning
    from huntaway_trainer.deep.training_set import TrainingSet

    rng, gpu, side = np.random.default_rng(0), tuning.choose_device(), augmentation.KEPT_SIDE
    width = sum(tuning.views.Embedder.load(weights).view_widths)
    targets, rows = np.eye(CLASSES)[rng.integers(CLASSES, size=PICTURES)], np.arange(PICTURES)
    head = np.zeros(width), np.ones(width), rng.standard_normal((width, CLASSES)), np.zeros(CLASSES)
    recipe = recipes.for_student(np.tile(rows, 50), rows[:0], gpu)
    pictures = rng.integers(256, size=(PICTURES, side, side, 3), dtype=np.uint8)
    network = tuning.Tuning(weights, TrainingSet(rows, PICTURES, targets, *head), pictures, recipe, gpu)
    return "GPU" if gpu else "CPU", _rate(network.train, recipe.batch, seconds)


def plain(weights: str | None, seconds: float) -> float:
    """keras-hub's network, which Huntaway trains too; or with no weights, Keras's own build of it."""
    import keras
    import keras_hub

    shape, rng, layers = (224, 224, 3), np.random.default_rng(0), keras.layers
    if weights:
        network = keras_hub.models.Backbone.from_preset(weights, image_shape=shape)
    else:
        network = keras.applications.MobileNetV3Large(shape, include_top=False, weights=None)
    varied = [layers.RandomZoom(0.2), layers.RandomRotation(0.04), layers.RandomContrast(0.2)]
    model = keras.Sequential([*varied, network, layers.GlobalAveragePooling2D(), layers.Dense(CLASSES)])
    model.compile(keras.optimizers.Adam(1e-4), keras.losses.SparseCategoricalCrossentropy(from_logits=True))
    pictures, labels = rng.random((PICTURES, *shape), np.float32), rng.integers(CLASSES, size=PICTURES)

    def train(steps: int) -> None:
        count = min(steps * PLAIN_BATCH, PICTURES)
        model.fit(pictures[:count], labels[:count], PLAIN_BATCH, steps * PLAIN_BATCH // count, verbose=0)

    return _rate(train, PLAIN_BATCH, seconds)


def _rate(train, batch: int, seconds: float) -> float:
    """Rounds double in length until one takes so long."""
    train(steps := 1)
    while True:
        began = time.perf_counter()
        train(steps)
        if (taken := time.perf_counter() - began) > seconds:
            return steps * batch / taken
        steps *= 2


def _quietly(function, *arguments):
    with contextlib.redirect_stdout(io.StringIO()):
        return function(*arguments)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--backbone", default=backbones.DEFAULTS[0])
    parser.add_argument("--seconds", type=float, default=8)
    arguments = parser.parse_args()
    weights, seconds = str(backbones.weights_of(arguments.backbone)), arguments.seconds
    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn"), max_tasks_per_child=1) as fresh:
        device, ours = fresh.submit(_quietly, huntaway, weights, seconds).result()
        print(f"{'Huntaway, on the ' + device:<40}{ours:>8.1f} images a second")
        for name, its_weights in (("keras-hub's network", weights), ("keras.applications'", None)):
            rate = fresh.submit(_quietly, plain, its_weights, seconds).result()
            print(f"{'model.fit, ' + name:<40}{rate:>8.1f}   {ours / rate:.1f}x")


if __name__ == "__main__":
    main()
