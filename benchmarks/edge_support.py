"""What the edge's benchmarks share."""

import argparse
import hashlib
from pathlib import Path

import av
import numpy as np

from huntaway.backbone import Backbone
from huntaway.store.labelling import tasks
from huntaway.store.store import Store
from huntaway.v1 import common_pb2, release_pb2
from huntaway_edge.releases.cache import ReleaseCache
from huntaway_edge.sources.simulated import draw_part
from huntaway_edge.state import State
from tests.models import student_for, tiny_backbone

CARS, PEOPLE = "car-detection.mp4", "one-by-one-person-detection.mp4"


def parser(description):
    arguments = argparse.ArgumentParser(description=description)
    arguments.add_argument("data", type=Path, help="the data folder, which holds video/")
    return arguments


def face_clips(data):
    return sorted(path for path in (data / "video" / "faces").iterdir() if path.suffix in (".mkv", ".gif"))


def decoded(path):
    with av.open(path) as container:
        container.streams.video[0].thread_count = 1
        yield from container.decode(video=0)


def create_store(home):
    store = Store.open(home)
    with store.database.writing() as connection:
        tasks.create(connection, "default")
    store.database.close()


def store_release(home):
    """Give the default edge a release with the real backbone. Its answers don't matter; its cost does."""
    rng, kinds = np.random.default_rng(0), {1: "bolt", 2: "gear"}
    ids = [*kinds] * 20
    embeddings = Backbone(tiny_backbone()).embed(draw_part(kinds[each], rng) for each in ids)
    cache, files = ReleaseCache(State.named(home, None).releases("default"), release_pb2.Release), {}
    basis, head = student_for(embeddings, ids).to_files()
    for role, data in {"backbone": tiny_backbone().read_bytes(), "basis": basis, "head": head}.items():
        files[role] = release_pb2.File(sha256=hashlib.sha256(data).hexdigest(), size=len(data))
        cache.fetch(files[role], lambda _, data=data: [data])
    classes = [
        common_pb2.Class(id=each, name=kinds[each], kind=common_pb2.CLASS_KIND_ANSWER) for each in kinds
    ]
    cache.keep(release_pb2.Release(task="default", number=1, classes=classes, **files))


def print_table(heading, *rows):
    """In Markdown."""
    for row in (heading, ["---"] * len(heading), *rows):
        print("| " + " | ".join(map(str, row)) + " |")
    print()
