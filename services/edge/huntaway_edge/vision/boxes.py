"""Rectangles in a picture."""

import math
from dataclasses import dataclass

Size = tuple[int, int]
"""Width and height."""


@dataclass(frozen=True, slots=True)
class Box:
    """In pixels from the top left corner."""

    x: int
    y: int
    width: int
    height: int

    @classmethod
    def between(cls, left: float, top: float, right: float, bottom: float) -> "Box":
        x, y = round(left), round(top)
        return cls(x, y, max(round(right) - x, 0), max(round(bottom) - y, 0))

    @property
    def right(self) -> int:
        return self.x + self.width

    @property
    def bottom(self) -> int:
        return self.y + self.height

    @property
    def area(self) -> int:
        return self.width * self.height

    @property
    def side(self) -> float:
        """Of the square with the same area."""
        return math.sqrt(self.area)

    @property
    def centre(self) -> tuple[float, float]:
        return self.x + self.width / 2, self.y + self.height / 2

    @property
    def slices(self) -> tuple[slice, slice]:
        """Indexes an image, if the box lies within it."""
        return slice(self.y, self.bottom), slice(self.x, self.right)

    def __and__(self, other: "Box") -> "Box":
        left, top = max(self.x, other.x), max(self.y, other.y)
        return Box.between(left, top, min(self.right, other.right), min(self.bottom, other.bottom))

    def __or__(self, other: "Box") -> "Box":
        left, top = min(self.x, other.x), min(self.y, other.y)
        return Box.between(left, top, max(self.right, other.right), max(self.bottom, other.bottom))

    def overlap(self, other: "Box") -> float:
        """Intersection over union."""
        shared = (self & other).area
        return shared / max(self.area + other.area - shared, 1)

    def share_in(self, other: "Box") -> float:
        """How much of this box the other covers, from 0 to 1."""
        return (self & other).area / max(self.area, 1)

    def gap(self, other: "Box") -> int:
        """The width of the space between the boxes. 0 if they touch."""
        across = max(self.x - other.right, other.x - self.right)
        return max(across, self.y - other.bottom, other.y - self.bottom, 0)

    def moved(self, across: float, down: float) -> "Box":
        return Box(round(self.x + across), round(self.y + down), self.width, self.height)

    def grown(self, margin: float) -> "Box":
        return Box.between(self.x - margin, self.y - margin, self.right + margin, self.bottom + margin)

    def scaled(self, factor: float) -> "Box":
        return Box.between(self.x * factor, self.y * factor, self.right * factor, self.bottom * factor)

    def within(self, size: Size) -> "Box":
        """The part that is inside a picture of this size."""
        return self & Box(0, 0, *size)

    def pushed_into(self, other: "Box") -> "Box":
        """Moved as little as it takes to lie inside the other, and cut if it cannot fit."""
        x = max(min(self.x, other.right - self.width), other.x)
        y = max(min(self.y, other.bottom - self.height), other.y)
        return Box(x, y, self.width, self.height) & other
