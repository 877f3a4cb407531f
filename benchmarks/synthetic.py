"""A large task without the hours of embedding: made-up vectors, in clusters, behind a few drawn pictures."""

from collections.abc import Iterator, Mapping, Sequence
from datetime import timedelta

import numpy as np

from huntaway import images
from huntaway.home import Home
from huntaway.learning.arrays import Floats, Ints
from huntaway.learning.audits import IMPORT_AUDIT_SHARE
from huntaway.names import DEFAULT_TASK
from huntaway.store.database import now
from huntaway.store.labelling import labels as label_store
from huntaway.store.labelling import tasks
from huntaway.store.pool import embeddings
from huntaway.store.pool.samples import samples as samples_table
from huntaway.store.store import Store
from huntaway.v1 import common_pb2
from huntaway_edge.sources.simulated import KINDS, draw_part
from huntaway_trainer.networks import backbones
from huntaway_trainer.networks.backbones import Prepared

_PICTURES = 600
_AT_ONCE = 10_000
_LATENT_WIDTH = 96


def clusters(count: int, classes: int, width: int, seed: int = 0) -> Iterator[tuple[Ints, Floats]]:
    """Class numbers and vectors, a part at a time. Classes overlap, so that a model makes some mistakes."""
    rng = np.random.default_rng(seed)
    centres = rng.standard_normal((classes, _LATENT_WIDTH), np.float32) * 0.55
    spread = rng.standard_normal((_LATENT_WIDTH, width), np.float32) / np.float32(_LATENT_WIDTH**0.5)
    for start in range(0, count, _AT_ONCE):
        truth = rng.integers(classes, size=min(_AT_ONCE, count - start))
        latent = centres[truth] + rng.standard_normal((len(truth), _LATENT_WIDTH), np.float32)
        yield truth, latent @ spread + rng.random((len(truth), width), np.float32)


def fill(
    home: Home,
    samples: int,
    labels: int,
    classes: int,
    spaces: Sequence[Prepared] = (),
    stores: Mapping[str, str] | None = None,
) -> dict[int, int]:
    """Fill an empty store's default task. Returns each sample's true class id, by sample id."""
    spaces = spaces or backbones.prepare([])
    widths = [sum(space.view_widths) for space in spaces]
    store, rng = Store.open(home, stores or {}), np.random.default_rng(0)
    drawn = (draw_part(KINDS[number % len(KINDS)], rng) for number in range(_PICTURES))
    pictures = [store.blobs.put(images.encode_jpeg(pixels)) for pixels in drawn]
    truth: dict[int, int] = {}
    with store.database.writing() as connection:
        tasks.create(connection, DEFAULT_TASK)
        class_ids = np.array(
            [tasks.add_class(connection, DEFAULT_TASK, f"class {n}") for n in range(classes)]
        )
    for numbers, vectors in clusters(samples, classes, sum(widths)):
        ids = range(len(truth) + 1, len(truth) + 1 + len(numbers))
        truth.update(zip(ids, class_ids[numbers].tolist(), strict=True))
        with store.database.writing() as connection:
            connection.execute(samples_table.insert(), [_sample(each, samples, pictures) for each in ids])
            for space, part in zip(spaces, np.split(vectors, np.cumsum(widths)[:-1], axis=1), strict=True):
                shared = {"task": DEFAULT_TASK, "space": space.space}
                rows = [
                    shared | {"sample_id": each, "vector": embeddings.encode(vector)}
                    for each, vector in zip(ids, part, strict=True)
                ]
                connection.execute(embeddings.embeddings.insert(), rows)
    chosen = (rng.permutation(samples)[:labels] + 1).tolist()
    entries = [
        label_store.Entry(each, truth[each], "synthetic", correction=each % 10 == 0) for each in chosen
    ]
    with store.database.writing() as connection:
        label_store.append(connection, DEFAULT_TASK, "synthetic", entries)
    store.database.close()
    return truth


def _sample(sample_id: int, count: int, pictures: Sequence[str]) -> dict[str, object]:
    audit = sample_id % round(1 / IMPORT_AUDIT_SHARE) == 0
    time = now() - timedelta(days=30) * (1 - sample_id / count)
    return {
        "task": DEFAULT_TASK,
        "key": str(sample_id),
        "image": pictures[sample_id % len(pictures)],
        "preview": pictures[sample_id % len(pictures)],
        "edge": "",  # as if imported, so that no pool is too large to keep
        "source": f"camera {sample_id % 8}",
        "reason": common_pb2.REASON_AUDIT if audit else common_pb2.REASON_UNCERTAIN,
        "sighting_id": str(sample_id),
        "time": time,
        "received": time,
        "audit_probability": IMPORT_AUDIT_SHARE if audit else None,
    }
