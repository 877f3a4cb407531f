"""From a submit to an edge that uses the new release, beside the usual recipe for retraining.

That recipe trains a head in Keras through a frozen MobileNetV2-0.35, from images, and converts the result.
Its weights and pixels are random here. Huntaway embedded its samples when they arrived.

python -m benchmarks.retraining
"""

import argparse
import time

import numpy as np

from benchmarks import loop_latency

SAMPLES, CLASSES, LABELS, FEW_LABELS = 20_000, 100, 5_000, 500


def usual_recipe(epochs: int) -> float:
    import keras

    from huntaway_trainer.networks.litert import to_litert

    rng = np.random.default_rng(0)
    pictures, labels = (
        rng.random((FEW_LABELS, 224, 224, 3), np.float32),
        rng.integers(CLASSES, size=FEW_LABELS),
    )
    base = keras.applications.MobileNetV2((224, 224, 3), 0.35, include_top=False, weights=None, pooling="avg")
    base.trainable = False
    model = keras.Model(base.input, keras.layers.Dense(CLASSES, activation="softmax")(base.output))
    began = time.perf_counter()
    model.compile("adam", "sparse_categorical_crossentropy")
    model.fit(pictures, labels, epochs=epochs, verbose=0)
    to_litert(model, quantise=False)
    return time.perf_counter() - began


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--submits", type=int, default=30)
    parser.add_argument("--epochs", type=int, default=50)
    arguments = parser.parse_args()
    for labels, submits in ((LABELS, arguments.submits), (FEW_LABELS, 5)):
        times = loop_latency.measure(SAMPLES, labels, CLASSES, submits)[1]
        median, slow = np.percentile(times, [50, 95])
        print(f"{labels:,} labels: {median:.2f} s median, {slow:.2f} s p95; {len(times)} of {submits} passed")
    usual = usual_recipe(arguments.epochs)
    print(f"the usual recipe, {FEW_LABELS} labels: {usual:.0f} s, or {usual / slow:.0f} times our p95")


if __name__ == "__main__":
    main()
