"""Labelled images for a simulation: `pool/` and `test/`, or plain class folders."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from huntaway import images
from huntaway.errors import InvalidInput
from huntaway.learning.arrays import Flags, Floats, Ints
from huntaway.text import spelling
from huntaway_experiments.simulation import embedding_cache
from huntaway_trainer.networks.backbones import Prepared

HELD_OUT_SHARE = 0.15


@dataclass(frozen=True)
class Listing:
    paths: Sequence[Path]
    class_names: Sequence[str]
    classes: Ints  # (n,) places in class_names
    is_test: Flags  # (n,)

    def only(self, kept: Flags) -> "Listing":
        paths = [path for path, keep in zip(self.paths, kept, strict=True) if keep]
        return Listing(paths, self.class_names, self.classes[kept], self.is_test[kept])


@dataclass(frozen=True)
class DataSet:
    listing: Listing
    backbones: Sequence[Prepared]
    embeddings: Floats  # (n, all the backbones' widths)

    @classmethod
    def embed(cls, listing: Listing, backbones: Sequence[Prepared]) -> "DataSet":
        readable, embeddings = embedding_cache.embed(listing.paths, backbones)
        return cls(_checked(listing.only(readable)), backbones, embeddings)


def list_folder(folder: Path) -> Listing:
    if not folder.is_dir():
        raise InvalidInput(f"{folder} is not a folder.")
    parts = {part.name.casefold(): part for part in _subfolders(folder)}
    split = {"pool", "test"} <= parts.keys()
    if not split and "test" in parts and not any(map(_is_image, parts["test"].iterdir())):
        raise InvalidInput(f"{folder} has test/ but no pool/. Name the folder of training images pool.")
    found = [
        (path, spelling(class_folder.name), part is parts.get("test"))
        for part in ((parts["pool"], parts["test"]) if split else (folder,))
        for class_folder in _subfolders(part)
        for path in sorted(class_folder.rglob("*"))
        if _is_image(path)
    ]
    if not found:
        raise InvalidInput(f"{folder} has no images in class folders, such as {folder / 'car' / '1.jpg'}.")
    paths, names, in_test = zip(*found, strict=True)
    class_names, classes = np.unique(names, return_inverse=True)
    return _checked(
        Listing(paths, class_names.tolist(), classes, np.array(in_test) if split else _held_out(classes))
    )


def _subfolders(folder: Path) -> list[Path]:
    return sorted(
        path for path in folder.iterdir() if path.is_dir() and not path.name.startswith((".", "__MACOSX"))
    )


def _is_image(path: Path) -> bool:
    return path.suffix.lower() in images.SUFFIXES and not path.name.startswith(".") and path.is_file()


def _held_out(classes: Ints) -> Flags:
    """The same share of each class, and the same images for every seed, so that runs can be compared."""
    rng, held_out = np.random.default_rng(0), np.zeros(len(classes), bool)
    for number in np.unique(classes):
        members = np.flatnonzero(classes == number)
        held_out[rng.choice(members, round(len(members) * HELD_OUT_SHARE), replace=False)] = True
    return held_out


def _checked(listing: Listing) -> Listing:
    if listing.is_test.all() or not listing.is_test.any():
        raise InvalidInput(
            f"There are too few images to simulate: {(~listing.is_test).sum()} for the pool and "
            f"{listing.is_test.sum()} to test on. Give each class at least 4."
        )
    return listing
