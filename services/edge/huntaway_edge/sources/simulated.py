"""A camera that Huntaway draws itself: mixed parts on a conveyor, for trying the loop without a camera.

What is on the belt depends only on the time, so anyone can work out what a sighting really was.
"""

import itertools
import math
import threading
import time
import uuid
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from datetime import UTC, datetime
from typing import Protocol

import cv2
import numpy as np
from numpy.typing import NDArray

from huntaway.images import Pixels
from huntaway_edge.vision.boxes import Box
from huntaway_edge.vision.crops import cut
from huntaway_edge.vision.frames import Frame

KINDS = ("bolt", "nut", "gear", "bracket", "washer", "cracked washer")

_WIDTH, _BANNER, _LANES, _LANE_HEIGHT = 640, 32, 3, 144
_FRAME_RATE = 10
# A part sets off every second, in each lane by turns, and has gone before the next enters its lane.
_CROSSING_SECONDS = 2.8
# Once nobody has taught it for this long, only one part in so many sets off, to spare the disk.
_BUSY_SECONDS, _RESTING_SPACING = 120, 61
_SPRITE_SIDE = 128
_BELT_COLOUR = (44, 62, 56)
_METALS = ((200, 204, 210), (214, 180, 104), (196, 140, 110))
_SUBPIXEL_BITS = 4


class _Placed(Protocol):
    @property
    def y(self) -> int: ...
    @property
    def height(self) -> int: ...


@dataclass(frozen=True)
class _Sprite:
    colour: NDArray[np.float32]  # (side, side, 3)
    opacity: NDArray[np.float32]  # (side, side)

    def draw(self, picture: Pixels, x: int, y: int) -> None:
        place = Box(x, y, _SPRITE_SIDE, _SPRITE_SIDE).within((picture.shape[1], picture.shape[0]))
        if place.area:
            part = place.moved(-x, -y).slices
            opacity = self.opacity[part][..., np.newaxis]
            picture[place.slices] = picture[place.slices] * (1 - opacity) + self.colour[part] * opacity


class Conveyor:
    def __init__(self) -> None:
        self.identity = uuid.uuid4().hex
        self._began = time.time()
        # Gives the number of the release in use. Without it the belt never rests.
        self.release: Callable[[], int] | None = None
        self._last_release, self._busy_until = 0, _BUSY_SECONDS

    def frames(self, stop: threading.Event, dropped: Callable[[], None]) -> Iterator[Frame]:
        began = time.monotonic()
        ticks = iter(lambda: stop.wait(-time.monotonic() % (1 / _FRAME_RATE)), True)
        return film(self._began, (time.monotonic() - began for _ in ticks), self.sets_off)

    def sets_off(self, number: int) -> bool:
        """Whether the part that is due at this Unix time does."""
        seconds = number - math.floor(self._began)
        if self.release and (release := self.release()) != self._last_release:
            self._last_release, self._busy_until = release, seconds + _BUSY_SECONDS
        return not self.release or seconds <= self._busy_until or number % _RESTING_SPACING == 0


def film(
    began: float, moments: Iterator[float], sets_off: Callable[[int], bool] = lambda _: True
) -> Iterator[Frame]:
    """The belt at each of the `moments`, in seconds after the Unix time `began`, when it was empty."""
    empty = np.full((_BANNER + _LANES * _LANE_HEIGHT, _WIDTH, 3), _BELT_COLOUR, np.uint8)
    empty[:_BANNER] = 20
    cv2.putText(empty, "SIMULATED CAMERA", (10, 23), cv2.FONT_HERSHEY_SIMPLEX, 0.7, (255, 210, 60), 2)
    sprites: dict[int, _Sprite | None] = {}

    def new(number: int) -> _Sprite | None:
        return _sprite(*_part(number)) if sets_off(number) else None

    for seconds in moments:
        now, picture = began + seconds, empty.copy()
        on_belt = range(max(math.ceil(now - _CROSSING_SECONDS), math.floor(began) + 1), math.floor(now) + 1)
        sprites = {number: sprites[number] if number in sprites else new(number) for number in on_belt}
        for number, sprite in sprites.items():
            x = (now - number) / _CROSSING_SECONDS * (_WIDTH + _SPRITE_SIDE) - _SPRITE_SIDE
            y = _BANNER + number % _LANES * _LANE_HEIGHT + (_LANE_HEIGHT - _SPRITE_SIDE) // 2
            if sprite:
                sprite.draw(picture, round(x), y)
        yield Frame.of(picture, seconds, datetime.fromtimestamp(now, UTC))


def kind_at(when: datetime, box: _Placed) -> str:
    """What a sighting or a sample really shows, from its time (with a time zone) and its box."""
    lane = (box.y + box.height // 2 - _BANNER) // _LANE_HEIGHT
    second = math.floor(when.timestamp())
    return _part(second - (second - lane) % _LANES)[0]


def draw_part(kind: str, rng: np.random.Generator) -> Pixels:
    """One crop, as the edge would cut it from the belt."""
    sprite = _sprite(kind, rng)
    picture = np.full((2 * _SPRITE_SIDE, 2 * _SPRITE_SIDE, 3), _BELT_COLOUR, np.uint8)
    sprite.draw(picture, _SPRITE_SIDE // 2, _SPRITE_SIDE // 2)
    box = Box(*cv2.boundingRect(np.asarray(sprite.opacity > 0.1, np.uint8)))
    return cut(picture, box.moved(_SPRITE_SIDE // 2, _SPRITE_SIDE // 2))


def _part(number: int) -> tuple[str, np.random.Generator]:
    rng = np.random.default_rng(number)
    return KINDS[rng.integers(len(KINDS))], rng


def _sprite(kind: str, rng: np.random.Generator) -> _Sprite:
    radius, turn = rng.uniform(0.3, 0.44) * _SPRITE_SIDE, rng.uniform(0, 2 * math.pi)
    opacity = np.zeros((_SPRITE_SIDE, _SPRITE_SIDE), np.uint8)
    for outline, level in _outlines(kind, rng):
        points = np.asarray(outline) * radius * np.exp(1j * turn) + (1 + 1j) * _SPRITE_SIDE / 2
        corners = np.rint(np.stack([points.real, points.imag], 1) * 2**_SUBPIXEL_BITS).astype(np.int32)
        cv2.fillPoly(opacity, [corners], level, cv2.LINE_AA, _SUBPIXEL_BITS)
    # Lit from the top left, with bevelled edges and a little grain.
    soft = cv2.GaussianBlur(opacity / 255, (0, 0), 1.5)
    bevel = np.roll(soft, (-1, -1), (0, 1)) - np.roll(soft, (1, 1), (0, 1))
    light = rng.uniform(0.7, 1.05) + 0.4 * bevel + rng.normal(0, 0.02, opacity.shape)
    colour = (light[..., np.newaxis] * _METALS[rng.integers(len(_METALS))]).clip(0, 255)
    return _Sprite(colour.astype(np.float32), (opacity / 255).astype(np.float32))


def _outlines(kind: str, rng: np.random.Generator) -> list[tuple[list[complex], int]]:
    """Polygons within the unit circle, each with its opacity: 255 for metal, 0 for a hole."""

    def circle(radius: float, corners: int = 48, centre: complex = 0) -> list[complex]:
        return [centre + radius * np.exp(2j * math.pi * step / corners) for step in range(corners)]

    def mirrored(half: list[complex]) -> list[complex]:
        return half + [point.conjugate() for point in reversed(half)]

    washer = [(circle(0.9), 255), (circle(0.42), 0)]
    match kind:
        case "bolt":
            thread = [complex(-0.2 + step * 0.07, 0.2 - step % 2 * 0.06) for step in range(18)]
            return [(mirrored([-0.9 + 0.4j, -0.58 + 0.4j, -0.58 + 0.2j, *thread]), 255)]
        case "nut":
            return [(circle(0.9, 6), 255), (circle(0.42), 0)]
        case "gear":
            teeth = zip(circle(1, 48), itertools.cycle((1, 1, 0.78, 0.78)))
            return [([point * reach for point, reach in teeth], 255), (circle(0.2), 0)]
        case "bracket":
            angle = [-0.7 - 0.7j, 0.7 - 0.7j, 0.7 - 0.2j, -0.2 - 0.2j, -0.2 + 0.7j, -0.7 + 0.7j]
            return [(angle, 255), *((circle(0.11, centre=at), 0) for at in (0.42 - 0.45j, -0.45 + 0.42j))]
        case "washer":
            return washer
        case "cracked washer":
            path = [complex(along, rng.uniform(-0.07, 0.07)) for along in np.linspace(0.38, 0.94, 5)]
            return [*washer, (path + [point + 0.05j for point in reversed(path)], 0)]
    raise ValueError(f"{kind!r} is not one of {KINDS}")
