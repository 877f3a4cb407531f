"""The data on which teachers are compared: made-up Gaussians, MNIST's files, or class folders."""

import gzip
import logging
import zlib
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from PIL import Image

from huntaway import images
from huntaway.errors import InvalidInput
from huntaway.learning.arrays import Flags, Floats, Ints
from huntaway.learning.teaching.teachers import Examples
from huntaway_experiments.simulation.data import Listing, list_folder

log = logging.getLogger(__name__)

Split = tuple[Examples, Examples]
"""To train on, and to test on."""
Data = Split | Callable[[int], Split]
"""One for all seeds, or a function that draws one for each."""

SIDE = 32
_GAUSSIAN_WIDTH, _GAUSSIAN_MEAN, _GAUSSIAN_TRAIN, _GAUSSIAN_TEST = 10, 0.5, 1_000, 10_000
_IDX_TEST_SHARE = 0.2
_IDX_IMAGES, _IDX_LABELS = "images-idx3-ubyte", "labels-idx1-ubyte"


@dataclass(frozen=True)
class Labelled:
    inputs: Floats
    class_names: Sequence[str]
    classes: Ints  # (n,) places in class_names
    is_test: Flags

    def split(self, groups: Sequence[str] = ()) -> Split:
        """With `groups`, only their classes. A group is a class's name, or several joined by +."""
        numbers = np.full(len(self.class_names), -1) if groups else np.arange(len(self.class_names))
        for number, group in enumerate(groups):
            for name in [group] if group.casefold() in self.class_names else group.split("+"):
                if name.casefold() not in self.class_names:
                    raise InvalidInput(f"There is no class {name!r}, only {', '.join(self.class_names)}.")
                if numbers[place := self.class_names.index(name.casefold())] >= 0:
                    raise InvalidInput(f"The class {name!r} is named twice.")
                numbers[place] = number
        every = Examples(self.inputs, numbers[self.classes])
        train, test = (
            every[np.flatnonzero((every.classes >= 0) & (self.is_test == side))] for side in (0, 1)
        )
        if len(np.unique(train.classes)) < 2 or not len(test):
            raise InvalidInput("Teaching needs at least two classes, and some images to test on.")
        return train, test


def gaussians(seed: int) -> Split:
    rng, count = np.random.default_rng(seed), _GAUSSIAN_TRAIN + _GAUSSIAN_TEST
    classes = np.arange(count) % 2
    means = np.where(classes, _GAUSSIAN_MEAN, -_GAUSSIAN_MEAN)[:, np.newaxis]
    inputs = (means + rng.standard_normal((count, _GAUSSIAN_WIDTH))).astype(np.float32)
    return Labelled(inputs, ("negative", "positive"), classes, np.arange(count) >= _GAUSSIAN_TRAIN).split()


def of_folder(folder: Path, groups: Sequence[str]) -> Data:
    files = sorted(folder.glob(f"*{_IDX_IMAGES}*"))
    return _of_idx(files, groups) if files else in_grey(list_folder(folder)).split(groups)


def in_grey(listing: Listing) -> Labelled:
    """As the paper has its vehicles."""
    pixels, readable = np.empty((len(listing.paths), SIDE, SIDE, 1), np.float32), []
    for row, path in enumerate(listing.paths):
        try:
            small = images.square(images.decode(path.read_bytes(), images.PREVIEW_SIDE), SIDE)
        except InvalidInput as error:
            log.warning("%s is passed over. %s", path, error)
        else:
            pixels[row, :, :, 0] = np.asarray(Image.fromarray(small).convert("L"))
            readable.append(row)
    return Labelled(
        pixels[readable], listing.class_names, listing.classes[readable], listing.is_test[readable]
    )


def _of_idx(files: Sequence[Path], groups: Sequence[str]) -> Data:
    """All the files' images together, of which each seed holds out another share."""
    pixels = np.concatenate([_read_idx(path, 3) for path in files])
    labels = np.concatenate(
        [_read_idx(path.with_name(path.name.replace(_IDX_IMAGES, _IDX_LABELS)), 1) for path in files]
    )
    if len(pixels) != len(labels):
        raise InvalidInput(f"{files[0].parent} has {len(pixels):,} images, but {len(labels):,} labels.")
    names, classes = np.unique(labels.astype(str), return_inverse=True)
    inputs = pixels[..., np.newaxis].astype(np.float32)

    def split(seed: int) -> Split:
        is_test = np.random.default_rng(seed).random(len(labels)) < _IDX_TEST_SHARE
        return Labelled(inputs, names.tolist(), classes, is_test).split(groups)

    return split


def _read_idx(path: Path, dimensions: int) -> images.Pixels:
    data = path.read_bytes()
    try:
        data = gzip.decompress(data) if path.suffix == ".gz" else data
        shape = np.frombuffer(data, ">u4", dimensions, offset=4)
        return np.frombuffer(data, np.uint8, offset=4 + shape.nbytes).reshape(shape)
    except (ValueError, EOFError, gzip.BadGzipFile, zlib.error):
        raise InvalidInput(f"{path} is damaged, or is not an idx file of bytes.") from None
