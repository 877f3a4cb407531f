"""Where an object has been: the lines that its centre crossed, and its time in each zone."""

import math
from collections.abc import Mapping
from dataclasses import dataclass, field

import cv2

from huntaway.names import MOST_CROSSINGS
from huntaway_edge.vision.boxes import Box, Size
from huntaway_edge.vision.zones import Polygon, corners

Point = tuple[float, float]

# An object has left a line once its centre is this share of its shorter side away. Nearer, it is dithering.
_CLEARANCE = 0.5
# The way between two views of an object is taken to be straight, and is looked at this often.
_STEP_SECONDS, _MOST_STEPS = 0.1, 50
# Keeps a centre off every border, so that zones that share one never both hold it.
_NUDGE = 0.013, 0.007


@dataclass(frozen=True)
class Crossing:
    line: str
    seconds: float  # into the source
    direction: str


class _Line:
    def __init__(self, name: str, ends: Polygon, size: Size) -> None:
        self._name = name
        (self._x, self._y), (x, y) = ((x * size[0], y * size[1]) for x, y in ends)
        self._length = math.hypot(x - self._x, y - self._y)
        self._along = across, down = (x - self._x) / self._length, (y - self._y) / self._length
        level = abs(across) > abs(down)
        self._directions = ("up", "down") if level else ("left", "right")
        sign = math.copysign(1, across if level else -down)
        self._normal = -down * sign, across * sign

    def offset(self, point: Point) -> float:
        """The distance from the line: positive below it, or to its right."""
        return (point[0] - self._x) * self._normal[0] + (point[1] - self._y) * self._normal[1]

    def crossing(self, before: Point, after: Point, since: float, until: float) -> Crossing | None:
        """The points are on opposite sides. None if the way between them misses the line's ends."""
        share = self.offset(before) / (self.offset(before) - self.offset(after))
        x, y = _between(before, after, share)
        if not 0 <= (x - self._x) * self._along[0] + (y - self._y) * self._along[1] <= self._length:
            return None
        return Crossing(self._name, since + share * (until - since), self._directions[self.offset(after) > 0])


class Layout:
    """A source's lines and zones, in pixels. A zone without a name has a number."""

    def __init__(self, zones: Mapping[str | int, Polygon], lines: Mapping[str, Polygon], size: Size) -> None:
        self.lines = [_Line(name, ends, size) for name, ends in lines.items()]
        self.zones = {name: corners(shape, size) for name, shape in zones.items()}
        self._size = size

    def centre(self, box: Box) -> Point:
        (x, y), (width, height) = box.centre, self._size
        return min(max(x, 0), width - 1) + _NUDGE[0], min(max(y, 0), height - 1) + _NUDGE[1]

    def zones_at(self, point: Point) -> list[str | int]:
        return [name for name, shape in self.zones.items() if cv2.pointPolygonTest(shape, point, False) > 0]


@dataclass
class _Side:
    """One object's standing with one line."""

    beyond: bool  # the side on which it began, or was last clear of the line
    was_clear: bool = False
    pending: Crossing | None = None  # it has changed sides since, and is not yet clear


@dataclass
class Route:
    layout: Layout
    _crossings: list[Crossing] = field(default_factory=list)
    _stays: dict[str | int, float] = field(default_factory=dict)
    _sides: dict[_Line, _Side] = field(default_factory=dict)
    _last: tuple[Point, float] | None = None

    def extend(self, box: Box, seconds: float) -> None:
        """The object is here now."""
        point = self.layout.centre(box)
        (before, since), self._last = self._last or (point, seconds), (point, seconds)
        for line in self.layout.lines:
            offset = line.offset(point)
            side = self._sides.setdefault(line, _Side(offset > 0))
            if (offset > 0) != (line.offset(before) > 0):
                returned = (offset > 0) == side.beyond
                side.pending = None if returned else line.crossing(before, point, since, seconds)
            if abs(offset) >= _CLEARANCE * min(box.width, box.height):
                if side.pending and len(self._crossings) < MOST_CROSSINGS:
                    self._crossings.append(side.pending)
                side.beyond, side.was_clear, side.pending = offset > 0, True, None
        if self.layout.zones:
            steps = min(max(round((seconds - since) / _STEP_SECONDS), 1), _MOST_STEPS)
            for step in range(1, steps + 1):
                for zone in self.layout.zones_at(_between(before, point, step / steps)):
                    self._stays[zone] = self._stays.get(zone, 0) + (seconds - since) / steps

    def crossings(self, final: bool) -> list[Crossing]:
        """In order of time. An object that came from afar, and ends just past a line, has crossed it."""
        last = [side.pending for side in self._sides.values() if final and side.pending and side.was_clear]
        return sorted(self._crossings + last, key=lambda each: each.seconds)[:MOST_CROSSINGS]

    @property
    def zones(self) -> dict[str, float]:
        """The seconds spent in each named zone, in the order of first entry."""
        return {name: seconds for name, seconds in self._stays.items() if isinstance(name, str)}

    @property
    def counts(self) -> bool:
        """Whether the object has been anywhere that matters. It never turns false again."""
        return not self.layout.zones or bool(self._stays or self._crossings)


def _between(first: Point, second: Point, share: float) -> Point:
    return first[0] + share * (second[0] - first[0]), first[1] + share * (second[1] - first[1])
