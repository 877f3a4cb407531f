"""The first paper's model, on a frozen backbone: 256 ReLU units, dropout 0.5, a softmax, and Adam."""

import numpy as np

from huntaway.learning.arrays import Floats, Ints, softmax
from huntaway.learning.ridge import one_hot

ROUND = 50
GAMMA = 0.01
ORDERINGS = ("random", "herding", "entropy", "stochastic-entropy", "active-herding")

_UNITS, _DROPOUT = 256, 0.5
_RATE, _DECAY = 1e-4, 1e-6
_BETA_1, _BETA_2, _EPSILON = 0.9, 0.999, 1e-7
_BATCH, _MOST_EPOCHS, _VALIDATION_SHARE = 5, 100, 0.15
# The paper stops early on validation accuracy, and gives no patience.
_PATIENCE = 5


class PaperHead:
    def __init__(self, width: int, classes: int, rng: np.random.Generator) -> None:
        self._rng, self._width, self._classes = rng, width, classes
        self._parameters = np.zeros((width + 1) * _UNITS + (_UNITS + 1) * classes, np.float32)
        for layer in self._layers(self._parameters):
            reach = np.sqrt(6 / (sum(layer.shape) - 1))  # Glorot's, as in Keras
            layer[:-1] = rng.uniform(-reach, reach, layer[:-1].shape)

    def hidden(self, embeddings: Floats) -> Floats:
        first = self._layers(self._parameters)[0]
        return np.asarray(np.maximum(embeddings @ first[:-1] + first[-1], 0))

    def probabilities(self, embeddings: Floats) -> Floats:
        second = self._layers(self._parameters)[1]
        return softmax(self.hidden(embeddings) @ second[:-1] + second[-1])

    def train(self, embeddings: Floats, classes: Ints) -> None:
        """Go on from the present weights, and keep those that did best on a random 15% of the labels."""
        order = self._rng.permutation(len(classes))
        validation, training = np.split(order, [int(np.ceil(len(order) * _VALIDATION_SHARE))])
        gradient, mean, square = (np.zeros_like(self._parameters) for _ in range(3))
        best_accuracy, best_epoch, best, step = -1.0, 0, self._parameters, 0
        for epoch in range(_MOST_EPOCHS):
            self._rng.shuffle(training)
            for start in range(0, len(training), _BATCH):
                rows = training[start : start + _BATCH]
                self._fill_gradient(gradient, embeddings[rows], classes[rows])
                step += 1
                self._adam(gradient, mean, square, step)
            # Moments of units that never fire decay to subnormal numbers, on which processors are very slow.
            mean[np.abs(mean) < 1e-20] = square[square < 1e-30] = 0
            accuracy = np.mean(
                self.probabilities(embeddings[validation]).argmax(axis=1) == classes[validation]
            )
            if accuracy > best_accuracy:
                best_accuracy, best_epoch, best = float(accuracy), epoch, self._parameters.copy()
            elif epoch - best_epoch >= _PATIENCE:
                break
        self._parameters = best

    def _layers(self, flat: Floats) -> tuple[Floats, Floats]:
        """Views of each layer's weights, with its bias as the last row."""
        first, second = np.split(flat, [(self._width + 1) * _UNITS])
        return first.reshape(-1, _UNITS), second.reshape(-1, self._classes)

    def _fill_gradient(self, gradient: Floats, embeddings: Floats, classes: Ints) -> None:
        second = self._layers(self._parameters)[1]
        kept: Floats = np.asarray(
            (self._rng.random((len(classes), _UNITS)) >= _DROPOUT) / (1 - _DROPOUT), np.float32
        )
        hidden = self.hidden(embeddings) * kept
        errors = (softmax(hidden @ second[:-1] + second[-1]) - one_hot(classes, self._classes)) / len(classes)
        hidden_errors = errors @ second[:-1].T * kept * (hidden > 0)
        passes: list[tuple[Floats, Floats]] = [(embeddings, hidden_errors), (hidden, errors)]
        for layer, (inputs, outputs) in zip(self._layers(gradient), passes, strict=True):
            np.matmul(inputs.T, outputs, out=layer[:-1])
            layer[-1] = outputs.sum(axis=0)

    def _adam(self, gradient: Floats, mean: Floats, square: Floats, step: int) -> None:
        """In place, with the gradient as scratch space.

        The moments are kept without their (1 - beta) factors.
        """
        mean *= _BETA_1
        mean += gradient
        square *= _BETA_2
        square += np.square(gradient, out=gradient)
        rate = _RATE / (1 + _DECAY * step) * (1 - _BETA_2**step) ** 0.5 / (1 - _BETA_1**step)
        np.sqrt(square, out=gradient)
        gradient += _EPSILON / (1 - _BETA_2) ** 0.5
        np.divide(mean, gradient, out=gradient)
        gradient *= rate * (1 - _BETA_1) / (1 - _BETA_2) ** 0.5
        self._parameters -= gradient
