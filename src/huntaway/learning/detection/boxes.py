"""Many boxes at once. Each is a row of left, top, right and bottom."""

from dataclasses import dataclass, field, replace

import numpy as np

from huntaway.learning.arrays import Flags, Floats, Ints

# Boxes that overlap more than this are of one object.
_SAME_OBJECT = 0.55


@dataclass(frozen=True)
class Boxes:
    corners: Floats = field(default_factory=lambda: np.empty((0, 4), np.float32))
    kinds: Ints = field(default_factory=lambda: np.empty(0, np.int64))
    scores: Floats = field(default_factory=lambda: np.empty(0, np.float32))

    def __len__(self) -> int:
        return len(self.scores)

    def __getitem__(self, rows: Ints | Flags) -> "Boxes":
        return Boxes(self.corners[rows], self.kinds[rows], self.scores[rows])

    def __add__(self, other: "Boxes") -> "Boxes":
        return Boxes(*map(np.concatenate, zip(vars(self).values(), vars(other).values(), strict=True)))

    def placed(self, scale: tuple[float, float], shift: tuple[float, float] = (0, 0)) -> "Boxes":
        """Scaled, and then shifted, each across and down."""
        return replace(self, corners=(self.corners * (2 * scale) + 2 * shift).astype(np.float32))

    def distinct(self) -> "Boxes":
        """The best box of each object, best first: non-maximum suppression."""
        ordered = self[np.argsort(-self.scores, kind="stable")]
        same, kept = overlaps(ordered.corners, ordered.corners) > _SAME_OBJECT, np.ones(len(self), bool)
        for row in np.flatnonzero(same.sum(axis=1) > 1):
            if kept[row]:
                kept[row + 1 :] &= ~same[row, row + 1 :]
        return ordered[kept]


def areas(corners: Floats) -> Floats:
    return np.asarray((corners[..., 2:] - corners[..., :2]).clip(0).prod(axis=-1))


def intersections(first: Floats, second: Floats) -> Floats:
    """(first, second) areas."""
    across, down = (
        np.minimum.outer(first[:, low + 2], second[:, low + 2])
        - np.maximum.outer(first[:, low], second[:, low])
        for low in (0, 1)
    )
    return np.asarray(np.maximum(across, 0) * np.maximum(down, 0))


def overlaps(first: Floats, second: Floats) -> Floats:
    """(first, second) intersections over unions."""
    shared = intersections(first, second)
    return np.asarray(shared / (areas(first)[:, np.newaxis] + areas(second) - shared).clip(1e-9))


def best_pairs(fits: Floats, least: float) -> list[tuple[int, int]]:
    """Rows and columns, each at most once, the best fits first."""
    rows, columns = np.nonzero(fits > least)
    order = np.argsort(-fits[rows, columns], kind="stable")
    pairs: dict[int, int] = {}
    for row, column in zip(rows[order].tolist(), columns[order].tolist(), strict=True):
        if row not in pairs and column not in pairs.values():
            pairs[row] = column
    return list(pairs.items())
