"""The pretrained detector: getting it, matching names to its own, and its answers as they are stored."""

import difflib
import json
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING

import numpy as np
from safetensors import SafetensorError

from huntaway.errors import InvalidInput
from huntaway.images import Pixels
from huntaway.learning.arrays import pack, unpack
from huntaway.learning.detection import labels
from huntaway.learning.detection.boxes import Boxes
from huntaway_trainer.networks import backbones

if TYPE_CHECKING:
    from huntaway_trainer.detection.detr import Detr

OFF = "off"
_SETTING = "HUNTAWAY_PRETRAINED_DETECTOR"
_UNUSED_COLUMN = "N/A"
_IRREGULAR = {"people": "person", "mice": "mouse", "knives": "knife"}
# An answer that is surer than this of "no object" is not stored.
_SURELY_NOTHING = 0.95


@dataclass(frozen=True)
class Names:
    """What can be made of a source's `find`."""

    find: Sequence[str]
    # For each, the pretrained detector's column. None also for a second word for the same thing.
    columns: Sequence[int | None]
    unknown: Sequence[str]
    note: str

    @property
    def any_known(self) -> bool:
        return len(self.unknown) < len(self.find)


class Pretrained:
    def __init__(self, model: str) -> None:
        """Downloads it if need be, which may raise a HuntawayError. TensorFlow is loaded only to detect."""
        self._model = model
        self._columns: dict[str, int] = {}
        if model != OFF:
            self._folder = backbones.weights_of(model, "pretrained detector", _SETTING)
            try:
                named = json.loads((self._folder / "config.json").read_bytes())["id2label"].items()
                self._columns = {
                    name.casefold(): int(column) for column, name in named if name != _UNUSED_COLUMN
                }
            except (OSError, ValueError, LookupError, TypeError, AttributeError):
                raise self._not_detr() from None

    def names(self, find: Sequence[str]) -> Names:
        found = [
            next((self._columns[each] for each in _forms(name) if each in self._columns), None)
            for name in find
        ]
        unknown = [name for name, column in zip(find, found, strict=True) if column is None]
        columns = [column if column not in found[:place] else None for place, column in enumerate(found)]
        return Names(find, columns, unknown, " ".join(self._explain(unknown)) if unknown else "")

    @cached_property
    def network(self) -> "Detr":
        from huntaway_trainer.detection.detr import Detr

        try:
            return Detr(self._folder)
        except (OSError, LookupError, SafetensorError):
            raise self._not_detr() from None

    def answer(self, pixels: Pixels) -> bytes:
        """For all its names, so that a change of `find` does not have it look again."""
        try:
            corners, probabilities = self.network.detect(pixels)
        except LookupError:
            raise self._not_detr() from None
        rows = probabilities[:, -1] < _SURELY_NOTHING
        arrays = {"corners": corners[rows], "probabilities": probabilities[rows].astype(np.float16)}
        return pack(arrays | {"model": self._model})

    def gave(self, answer: bytes | None) -> bool:
        return answer is not None and str(unpack(answer)["model"]) == self._model

    def _explain(self, unknown: Sequence[str]) -> Iterator[str]:
        if self._model == OFF:
            yield "The pretrained detector is turned off."
        else:
            for name in unknown:
                nearest = difflib.get_close_matches(name.casefold(), self._columns, cutoff=0)
                yield f"The pretrained detector does not know {name!r}."
                yield f"Its nearest names are {', '.join(nearest)}."
        if len(unknown) == 1:
            yield f"{unknown[0]!r} is learnt from motion, and from boxes that people draw on the page."
        else:
            listed = " from ".join(map(repr, unknown[:2]))
            yield f"Motion cannot tell {listed}, so they are learnt from boxes that people draw on the page."

    def _not_detr(self) -> InvalidInput:
        return InvalidInput(f"{_SETTING} names {self._model}, which is not a whole DETR with a ResNet-50.")


def boxes_in(answer: bytes, names: Names) -> Boxes:
    arrays = unpack(answer)
    return labels.pretrained(arrays["corners"], arrays["probabilities"].astype(np.float32), names.columns)


def _forms(name: str) -> tuple[str, ...]:
    name = " ".join(name.casefold().replace("_", " ").split())
    return name, name.removesuffix("s"), name.removesuffix("es"), f"{name}s", _IRREGULAR.get(name, name)
