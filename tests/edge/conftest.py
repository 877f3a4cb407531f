from dataclasses import dataclass

import cv2
import numpy as np
import pytest

from huntaway.backbone import Backbone
from huntaway.v1 import common_pb2
from huntaway_edge.sources.simulated import draw_part
from tests.edge import rigs
from tests.edge.scenes import Scene, crossing
from tests.models import student_for, tiny_backbone


@pytest.fixture
def selector(store, tmp_path):
    """The real selector, on `store`. Not yet started."""
    with rigs.selector(tmp_path / "home") as program:
        yield program


@pytest.fixture
def releases():
    with rigs.Releases() as service:
        yield service


@pytest.fixture(scope="session")
def clip(tmp_path_factory):
    """Three objects, one after another."""
    things = [crossing(1), crossing(4, colour=(40, 70, 200)), crossing(7, colour=(230, 220, 60))]
    return Scene(11, things).save(tmp_path_factory.mktemp("clip") / "three.mp4")


@pytest.fixture(scope="session")
def loop(tmp_path_factory):
    """For a camera to play: one object every three seconds."""
    return Scene(3, [crossing(0.8, 1)]).save(tmp_path_factory.mktemp("loop") / "loop.h264")


@dataclass(frozen=True)
class Trained:
    backbone: bytes
    basis: bytes
    head: bytes
    classes: tuple


@pytest.fixture(scope="session")
def trained():
    """A real student that knows bolts and gears, and takes brackets to be not an object."""
    kinds, rng = {11: "bolt", 12: "gear", 13: "bracket"}, np.random.default_rng(0)
    ids = [class_id for class_id in kinds for _ in range(40)]
    embeddings = Backbone(tiny_backbone()).embed(draw_part(kinds[each], rng) for each in ids)
    classes = (
        common_pb2.Class(id=11, name="bolt", kind=common_pb2.CLASS_KIND_ANSWER),
        common_pb2.Class(id=12, name="gear", kind=common_pb2.CLASS_KIND_ANSWER),
        common_pb2.Class(id=13, name="not an object", kind=common_pb2.CLASS_KIND_NOT_AN_OBJECT),
    )
    return Trained(tiny_backbone().read_bytes(), *student_for(embeddings, ids).to_files(), classes)


@pytest.fixture
def inbox(tmp_path):
    """A folder to be watched. `inbox.drop(kind, count)` puts new drawings of parts in it."""

    class Inbox:
        path, rng, dropped = tmp_path / "inbox", np.random.default_rng(1), 0

        def drop(self, kind, count=1):
            for _ in range(count):
                self.dropped += 1
                hidden = self.path / ".new.png"
                cv2.imwrite(str(hidden), draw_part(kind, self.rng)[..., ::-1])
                hidden.rename(self.path / f"{kind}-{self.dropped:04}.png")

    Inbox.path.mkdir()
    return Inbox()
