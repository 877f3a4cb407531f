"""One model from an image to probabilities, for use without Huntaway. Run by `backbones.in_keras`."""

import sys
from pathlib import Path

import keras

from huntaway.learning.student import Student
from huntaway_trainer import views
from huntaway_trainer.conversion import to_litert


def main(weights: str, head: str, output: str) -> None:
    embedder = views.Embedder.load(Path(weights))
    student = Student.from_bytes(Path(head).read_bytes())
    classify = keras.layers.Dense(len(student.class_ids), activation="softmax", name="probabilities")
    scaled = keras.layers.Normalization(mean=student.centre, variance=student.scale**-2)(
        embedder.model.output
    )
    model = keras.Model(embedder.model.input, classify(keras.layers.UnitNormalization()(scaled)))
    classify.set_weights([student.weights, student.bias])
    if output.endswith(".keras"):
        model.save(output)
    else:
        Path(output).write_bytes(to_litert(model, embedder.transformer))


if __name__ == "__main__":
    main(*sys.argv[1:])
