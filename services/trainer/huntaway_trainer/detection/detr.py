"""DETR with a ResNet-50 (arXiv 2005.12872), run from its published weights.

keras-hub has no DETR, and `transformers` would add PyTorch's gigabytes to every server for this one network.
"""

import itertools
import json
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import cv2
import numpy as np
import tensorflow as tf
from keras import ops
from safetensors.numpy import load_file

from huntaway.images import Pixels
from huntaway.learning.arrays import Floats

Tensor = Any

# The size at which it was trained.
_SHORT_SIDE, _LONG_SIDE = 800, 1333
_MEAN, _SPREAD = (
    np.array([123.675, 116.28, 103.53], np.float32),
    np.array([58.395, 57.12, 57.375], np.float32),
)
_RESNET, _BLOCKS = "model.backbone.conv_encoder.model", (3, 4, 6, 3)
_LAYERS, _HEADS, _WIDTH = 6, 8, 256
_EPSILON = 1e-5


class Detr:
    def __init__(self, folder: Path) -> None:
        names = json.loads((folder / "config.json").read_text())["id2label"]
        self.columns: Mapping[str, int] = {name: int(column) for column, name in names.items()}
        published = load_file(folder / "model.safetensors")
        self._weights = {name: tf.constant(each) for name, each in _rearranged(published).items()}

    def detect(self, picture: Pixels) -> tuple[Floats, Floats]:
        """(100, 4) corners, as fractions of the picture, and (100, columns) probabilities."""
        height, width = picture.shape[:2]
        factor = min(_SHORT_SIDE / min(height, width), _LONG_SIDE / max(height, width))
        size = max(round(width * factor), 1), max(round(height * factor), 1)
        resized = cv2.resize(picture, size, interpolation=cv2.INTER_AREA if factor < 1 else cv2.INTER_LINEAR)
        boxes, probabilities = map(np.asarray, self._forward((resized[np.newaxis] - _MEAN) / _SPREAD))
        centres, halves = boxes[:, :2], boxes[:, 2:] / 2
        return np.hstack([centres - halves, centres + halves]).clip(0, 1), probabilities

    def _forward(self, picture: Tensor) -> tuple[Tensor, Tensor]:
        """Eagerly, as optimising a graph takes longer than it would save on a few dozen frames."""
        maps = self._resnet(picture)
        places = _positions(*maps.shape[1:3])
        memory = self._dense(ops.reshape(maps, (len(places), -1)), "model.input_projection")
        for name in (f"model.encoder.layers.{layer}" for layer in range(_LAYERS)):
            memory = self._mix(self._attend(memory, places, memory, places, f"{name}.self_attn"), name)
        queries = self._weights["model.query_position_embeddings.weight"]
        found = ops.zeros(queries.shape)
        for name in (f"model.decoder.layers.{layer}" for layer in range(_LAYERS)):
            found = self._attend(found, queries, found, queries, f"{name}.self_attn")
            found = self._mix(self._attend(found, queries, memory, places, f"{name}.encoder_attn"), name)
        boxes = found = self._normalise(found, "model.decoder.layernorm")
        for layer, activation in enumerate((ops.relu, ops.relu, ops.sigmoid)):
            boxes = activation(self._dense(boxes, f"bbox_predictor.layers.{layer}"))
        return boxes, ops.softmax(self._dense(found, "class_labels_classifier"))

    def _resnet(self, picture: Tensor) -> Tensor:
        maps = ops.relu(self._convolve(picture, f"{_RESNET}.conv1", 2))
        maps = ops.max_pool(_padded(maps, 1), 3, 2)
        for stage, blocks in enumerate(_BLOCKS, 1):
            for block in range(blocks):
                name, stride = f"{_RESNET}.layer{stage}.{block}", 2 if stage > 1 and not block else 1
                inner = ops.relu(self._convolve(maps, f"{name}.conv1"))
                inner = ops.relu(self._convolve(inner, f"{name}.conv2", stride))
                if not block:
                    maps = self._convolve(maps, f"{name}.downsample.0", stride)
                maps = ops.relu(self._convolve(inner, f"{name}.conv3") + maps)
        return maps

    def _convolve(self, maps: Tensor, name: str, stride: int = 1) -> Tensor:
        kernel, bias = self._weights[f"{name}.weight"], self._weights[f"{name}.bias"]
        return tf.nn.bias_add(ops.conv(_padded(maps, kernel.shape[0] // 2), kernel, stride), bias)

    def _attend(self, rows: Tensor, places: Tensor, others: Tensor, theirs: Tensor, name: str) -> Tensor:
        query, key, value = (
            ops.transpose(ops.reshape(self._dense(each, f"{name}.{part}_proj"), (-1, _HEADS, 32)), (1, 0, 2))
            for part, each in (("q", rows + places), ("k", others + theirs), ("v", others))
        )
        shares = ops.softmax(query * 32**-0.5 @ ops.transpose(key, (0, 2, 1)))
        mixed = ops.reshape(ops.transpose(shares @ value, (1, 0, 2)), (-1, _WIDTH))
        return self._normalise(rows + self._dense(mixed, f"{name}.out_proj"), f"{name}_layer_norm")

    def _mix(self, rows: Tensor, name: str) -> Tensor:
        inner = self._dense(ops.relu(self._dense(rows, f"{name}.fc1")), f"{name}.fc2")
        return self._normalise(rows + inner, f"{name}.final_layer_norm")

    def _dense(self, rows: Tensor, name: str) -> Tensor:
        weights, bias = self._weights[f"{name}.weight"], self._weights[f"{name}.bias"]
        return tf.matmul(rows, ops.reshape(weights, (bias.shape[0], -1)), transpose_b=True) + bias

    def _normalise(self, rows: Tensor, name: str) -> Tensor:
        scale, shift = self._weights[f"{name}.weight"], self._weights[f"{name}.bias"]
        return ops.layer_normalization(rows, scale, shift, epsilon=_EPSILON)


def _rearranged(weights: dict[str, Floats]) -> dict[str, Floats]:
    """The ResNet's kernels in Keras's order, each with its batch normalisation folded in."""
    for norm in [name.removesuffix(".running_var") for name in weights if name.endswith(".running_var")]:
        name = norm.replace(".bn", ".conv").replace("downsample.1", "downsample.0")
        scale = weights.pop(f"{norm}.weight") / np.sqrt(weights.pop(f"{norm}.running_var") + _EPSILON)
        weights[f"{name}.weight"] = weights[f"{name}.weight"].transpose(2, 3, 1, 0) * scale
        weights[f"{name}.bias"] = weights.pop(f"{norm}.bias") - scale * weights.pop(f"{norm}.running_mean")
    return weights


def _padded(maps: Tensor, margin: int) -> Tensor:
    """Alike on all sides, as in PyTorch. Keras's "same" is lopsided under a stride."""
    return ops.pad(maps, [(0, 0), (margin, margin), (margin, margin), (0, 0)]) if margin else maps


def _positions(height: int, width: int) -> Floats:
    """(height * width, 256): the sines and cosines of each place's row, and then of its column."""
    places = np.array(list(itertools.product(range(1, height + 1), range(1, width + 1)))) / (height, width)
    angles = 2 * np.pi * places[..., np.newaxis] / 10_000 ** np.linspace(0, 1, _WIDTH // 4, endpoint=False)
    return np.stack([np.sin(angles), np.cos(angles)], axis=-1).reshape(-1, _WIDTH).astype(np.float32)
