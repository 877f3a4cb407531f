"""Converting a backbone to LiteRT, which runs it many times faster on a CPU. Run by `backbones.in_keras`."""

import json
import sys
from collections.abc import Sequence
from pathlib import Path

import keras
import tensorflow as tf
from tensorflow.python.framework.convert_to_constants import convert_variables_to_constants_v2

from huntaway.learning.arrays import Floats
from huntaway_trainer.networks import views


def to_litert(model: keras.Model, quantise: bool) -> bytes:
    """For one image at a time.

    8-bit weights speed up a transformer on most processors, but slow a MobileNet.
    """
    traced = tf.function(model, autograph=False).get_concrete_function(
        tf.TensorSpec([1, *model.input.shape[1:]])
    )
    converter = tf.lite.TFLiteConverter.from_concrete_functions([convert_variables_to_constants_v2(traced)])
    converter.optimizations = [tf.lite.Optimize.DEFAULT] if quantise else []
    return bytes(converter.convert())


def tuned(weights: Path, tuned_weights: Sequence[Floats]) -> bytes:
    """The same network as the pretrained one, so that it costs an edge just as much, with other weights."""
    embedder = views.Embedder.load(weights)
    embedder.model.set_weights(tuned_weights)
    return to_litert(embedder.model, embedder.transformer)


def main(weights: str, folder: str, kind: str) -> None:
    embedder = views.Embedder.load(Path(weights), plain=kind == "plain")
    Path(folder, "backbone.tflite").write_bytes(to_litert(embedder.model, embedder.transformer))
    Path(folder, "widths.json").write_text(json.dumps(embedder.view_widths))


if __name__ == "__main__":
    main(*sys.argv[1:])
