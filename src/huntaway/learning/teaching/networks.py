"""The learners: a linear classifier and a small CNN, with the gradient of each example's loss on its own.

Both are one kind of network, as the linear one is the CNN without convolutions. Weights are one flat vector.
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from huntaway.learning import ridge
from huntaway.learning.arrays import Floats, Ints, softmax

# (kernel side, channels) of each convolution. Each has a stride of 2, and a ReLU.
_CONVOLUTIONS, _STRIDE = ((5, 8), (3, 16)), 2
_FIRST_SCORES_SPREAD, _BIAS_INPUT = 0.1, 0.25
_ROWS_AT_ONCE = 256


@dataclass(frozen=True)
class Network:
    """A softmax classifier with a cross-entropy loss. Make one with `linear` or `cnn`."""

    shape: tuple[int, ...]  # of one input
    classes: int
    convolutions: Sequence[tuple[int, int]]

    @classmethod
    def linear(cls, shape: tuple[int, ...], classes: int) -> "Network":
        return cls(shape, classes, ())

    @classmethod
    def cnn(cls, shape: tuple[int, ...], classes: int) -> "Network":
        """For (height, width, channels) images, at least 9 pixels each way."""
        return cls(shape, classes, _CONVOLUTIONS)

    def initial(self, rng: np.random.Generator) -> Floats:
        spreads = [math.sqrt(2 / inputs) for inputs, _ in self._layers[:-1]]
        spreads.append(_FIRST_SCORES_SPREAD / math.sqrt(self._layers[-1][0]))
        sizes = [math.prod(layer) for layer in self._layers]
        return np.asarray(rng.standard_normal(sum(sizes)) * np.repeat(spreads, sizes), np.float32)

    def run(self, weights: Floats, inputs: Floats) -> "Pass":
        *kernels, last = matrices = self.matrices(weights)
        seen, maps = [], []
        for (side, _), kernel in zip(self.convolutions, kernels, strict=True):
            windows = sliding_window_view(inputs, (side, side), axis=(1, 2))[:, ::_STRIDE, ::_STRIDE]
            patches = _with_bias(windows.transpose(0, 1, 2, 4, 5, 3).reshape(-1, len(kernel) - 1))
            inputs = np.maximum(patches @ kernel, 0).reshape(*windows.shape[:3], -1)
            seen.append(patches.reshape(len(inputs), -1, len(kernel)))
            maps.append(inputs)
        seen.append(_with_bias(inputs.reshape(len(inputs), -1)))
        return Pass(self, matrices, seen, maps, seen[-1] @ last)

    def scores(self, weights: Floats, inputs: Floats) -> Floats:
        """(n, classes), for any number of inputs."""
        starts = range(0, len(inputs), _ROWS_AT_ONCE)
        return np.concatenate([self.run(weights, inputs[at : at + _ROWS_AT_ONCE]).scores for at in starts])

    def matrices(self, weights: Floats) -> list[Floats]:
        """Each layer's (inputs + 1, outputs) part of the weights."""
        found, start = [], 0
        for layer in self._layers:
            found.append(weights[start : (start := start + math.prod(layer))].reshape(layer))
        return found

    @cached_property
    def _layers(self) -> list[tuple[int, int]]:
        layers, shape = [], self.shape
        for side, channels in self.convolutions:
            layers.append((side * side * shape[2] + 1, channels))
            shape = (*((length - side) // _STRIDE + 1 for length in shape[:2]), channels)
        return [*layers, (math.prod(shape) + 1, self.classes)]


@dataclass(frozen=True)
class Pass:
    """What a network made of n inputs."""

    network: Network
    matrices: Sequence[Floats]
    seen: Sequence[Floats]  # by each layer: (n, places, inputs + 1), and (n, inputs + 1) by the last
    maps: Sequence[Floats]  # (n, height, width, channels) from each convolution
    scores: Floats  # (n, classes)

    def gradients(self, classes: Ints) -> "Gradients":
        """Of each example's loss."""
        return self.backwards(softmax(self.scores) - ridge.one_hot(classes, self.network.classes))

    def backwards(self, errors: Floats) -> "Gradients":
        """Of any loss, given its (n, classes) gradients by the scores."""
        parts, signal = [np.empty((len(errors), 0), np.float32)], errors
        for layer in reversed(range(len(self.maps))):
            signal = signal.reshape(-1, signal.shape[-1]) @ self.matrices[layer + 1][:-1].T
            if layer + 1 < len(self.maps):
                signal = self._onto_map(signal, layer)
            signal = signal.reshape(self.maps[layer].shape) * (self.maps[layer] > 0)
            by_place = signal.reshape(len(errors), -1, signal.shape[-1])
            parts.insert(0, (self.seen[layer].transpose(0, 2, 1) @ by_place).reshape(len(errors), -1))
        return Gradients(np.hstack(parts), self.seen[-1], errors)

    def _onto_map(self, patches: Floats, layer: int) -> Floats:
        """Add up the next convolution's overlapping patches."""
        side, (count, down, across, _) = self.network.convolutions[layer + 1][0], self.maps[layer + 1].shape
        patches, total = patches.reshape(count, down, across, side, side, -1), np.zeros_like(self.maps[layer])
        for y, x in np.ndindex(side, side):
            total[:, y::_STRIDE, x::_STRIDE][:, :down, :across] += patches[:, :, :, y, x]
        return total


@dataclass(frozen=True)
class Gradients:
    """One for each of n examples. The last layer's is an outer product, which is never written out."""

    convolutions: Floats  # (n, their weights)
    inputs: Floats  # (n, inputs + 1)
    errors: Floats  # (n, classes)

    def squares(self) -> Floats:
        """(n,) squared lengths."""
        early, inputs, errors = (
            np.einsum("nd,nd->n", part, part) for part in (self.convolutions, self.inputs, self.errors)
        )
        return np.asarray(early + inputs * errors)

    def along(self, direction: Floats) -> Floats:
        """(n,) dot products with a vector of weights."""
        split = self.convolutions.shape[1]
        last = self.inputs @ direction[split:].reshape(self.inputs.shape[1], -1)
        return np.asarray(self.convolutions @ direction[:split] + np.einsum("nc,nc->n", last, self.errors))

    def mean(self, rows: slice = slice(None)) -> Floats:
        errors = self.errors[rows]
        total = [self.convolutions[rows].sum(axis=0), (self.inputs[rows].T @ errors).ravel()]
        return np.asarray(np.concatenate(total) / len(errors))


def _with_bias(rows: Floats) -> Floats:
    # np.pad would take longer than all the rest of a small step.
    return np.concatenate([rows, np.full((len(rows), 1), _BIAS_INPUT, np.float32)], axis=1)


def losses(scores: Floats, classes: Ints) -> Floats:
    return np.asarray(-np.log(softmax(scores)[np.arange(len(classes)), classes]))
