import numpy as np
import pytest

from huntaway_edge.vision.boxes import Box
from huntaway_edge.vision.routes import Layout, Route

LEVEL, UPRIGHT = [(0.2, 0.5), (0.8, 0.5)], [(0.5, 0), (0.5, 1)]
HALVES = {"west": [(0, 0), (0.5, 1)], "east": [(0.5, 0), (1, 1)]}


def route_through(centres, zones=None, lines=None, size=(200, 200)):
    """Of an object 20 pixels wide, seen once a second."""
    route = Route(Layout(zones or {}, lines or {}, size))
    for seconds, (x, y) in enumerate(centres):
        route.extend(Box(x - 10, y - 10, 20, 20), seconds)
    return route


@pytest.mark.parametrize("ends", [LEVEL, LEVEL[::-1]])
@pytest.mark.parametrize(
    ("heights", "expected"),
    [
        ([50, 150], [("down", 0.5)]),
        ([150, 120, 40], [("up", 1.25)]),
        ([50, 150, 50], [("down", 0.5), ("up", 1.5)]),
        ([50, 96, 104, 96, 104, 96, 104, 150], [("down", 5.5)]),
        ([50, 104, 96, 104, 50], []),
        ([96, 104, 96, 104], []),
        ([96, 104, 150], [("down", 0.5)]),
        ([50, 96, 104], [("down", 1.5)]),
    ],
)
def test_dithering_on_a_line_is_one_crossing(ends, heights, expected):
    route = route_through([(100, y) for y in heights], lines={"gate": ends})
    assert [(each.direction, round(each.seconds, 2)) for each in route.crossings(final=True)] == expected


def test_a_crossing_is_not_announced_while_it_may_be_taken_back():
    assert route_through([(100, 50), (100, 104)], lines={"gate": LEVEL}).crossings(final=False) == []


def test_what_goes_round_the_end_of_a_line_has_not_crossed_it():
    route = route_through([(20, 50), (20, 150), (100, 150), (100, 50)], lines={"gate": LEVEL})
    assert [each.direction for each in route.crossings(final=True)] == ["up"]


@pytest.mark.parametrize(("size", "direction"), [((300, 200), "up"), ((200, 300), "right")])
def test_a_line_is_level_or_upright_as_the_picture_shows_it(size, direction):
    route = route_through([(20, 180), (180, 20)], lines={"slope": [(0, 0), (1, 1)]}, size=size)
    assert [each.direction for each in route.crossings(final=True)] == [direction]


def test_the_seconds_in_zones_that_tile_the_picture_add_up_even_on_their_border():
    rng = np.random.default_rng(0)
    centres = [(100, 100), (100, 100), (200, 200), (0, 0), *rng.integers(-5, 205, (20, 2)).tolist()]
    assert sum(route_through(centres, HALVES).zones.values()) == pytest.approx(len(centres) - 1)
    assert route_through([(20, 50), (75, 50), (175, 50)], HALVES).zones == pytest.approx(
        {"west": 1.25, "east": 0.75}, abs=0.06
    )


def test_with_zones_an_object_counts_once_it_enters_one_or_crosses_a_line():
    corner = {0: [(0, 0), (0.2, 0.2)]}
    assert not route_through([(50, 150), (150, 150)], corner).counts
    assert route_through([(50, 150), (150, 150)], corner, {"middle": UPRIGHT}).counts
    entered = route_through([(20, 20), (150, 150)], corner)
    assert (entered.counts, entered.zones) == (True, {})
