"""One model from an image to probabilities, for use without Huntaway. Run by `backbones.in_keras`."""

import sys
from pathlib import Path

import keras

from huntaway.learning.arrays import unpack
from huntaway.learning.student import Student
from huntaway_trainer.networks import views
from huntaway_trainer.networks.litert import to_litert


def main(weights: str, head: str, output: str, tuned: str = "") -> None:
    embedder = views.Embedder.load(Path(weights))
    student = Student(**unpack(Path(head).read_bytes()))
    if tuned:
        embedder.model.set_weights(list(unpack(Path(tuned).read_bytes()).values()))
    scores = views.scores(embedder.model.output, student.centre, student.scale, student.weights, student.bias)
    model = keras.Model(embedder.model.input, keras.layers.Softmax(name="probabilities")(scores))
    if output.endswith(".keras"):
        model.save(output)
    else:
        Path(output).write_bytes(to_litert(model, embedder.transformer))


if __name__ == "__main__":
    main(*sys.argv[1:])
