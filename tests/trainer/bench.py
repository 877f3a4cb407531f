"""A task on a real store whose embeddings are made up, so that thousands of labels take no time."""

import itertools
import uuid
from datetime import timedelta

import numpy as np

from huntaway.store.database import now
from huntaway.store.files.blobs import digest_of
from huntaway.store.labelling import labels, tasks
from huntaway.store.models import release_states, releases
from huntaway.store.period import Period
from huntaway.store.pool import embeddings
from huntaway.store.pool.samples import samples
from huntaway.store.work_leases import work_leases
from huntaway.v1 import common_pb2
from huntaway.v1.release_pb2 import ReleaseSettings
from huntaway_annotator.labels import retraction
from huntaway_trainer.networks.backbones import Prepared
from huntaway_trainer.refits.fitting import Fitters

TASK, WIDTH = "default", 32


def backbone_in(folder, content=b"a backbone"):
    (path := folder / digest_of(content)).write_bytes(content)
    return Prepared("made up", path, path.name, (WIDTH,))


class Bench:
    """Its samples lie in clusters, one for each kind. A kind is a letter, and so is the name of its class."""

    def __init__(self, store, folder, noise=0.6):
        self.store, self.backbone, self.noise = store, backbone_in(folder), noise
        self.rng = np.random.default_rng(0)
        self.centres = dict(zip("abcdef", self.rng.standard_normal((6, WIDTH)), strict=True))
        self.class_ids, self.kinds, self.vectors = {}, {}, {}
        self._ids = itertools.count(1)
        self.restart()

    def restart(self):
        """As if the last trainer had stopped a while ago."""
        with self.store.database.writing() as connection:
            connection.execute(work_leases.delete())
        self.fitters = Fitters(self.store, [self.backbone], lambda: None)

    def add(self, kinds, audit=False, age=timedelta(0), **columns):
        """Store an embedded sample for each letter, and return their ids."""
        ids = [next(self._ids) for _ in kinds]
        reason = common_pb2.REASON_AUDIT if audit else common_pb2.REASON_UNCERTAIN
        shared = {"task": TASK, "image": "", "preview": "", "edge": "e", "source": "s", "reason": reason}
        shared |= {"time": now() - age, "received": now(), "audit_probability": 0.05 if audit else None}
        for each, kind in zip(ids, kinds, strict=True):
            self.kinds[each] = kind
            self.vectors[each] = self.centres[kind] + self.noise * self.rng.standard_normal(WIDTH)
        with self.store.database.writing() as connection:
            connection.execute(samples.insert(), [shared | columns | {"id": n, "key": str(n)} for n in ids])
        self.embed(ids, self.backbone.space)
        return ids

    def embed(self, ids, space, vector_of=None):
        vectors = {each: (vector_of or self.vectors.get)(each) for each in ids}
        rows = [
            {"task": TASK, "space": space, "sample_id": each, "vector": embeddings.encode(vector)}
            for each, vector in vectors.items()
        ]
        with self.store.database.writing() as connection:
            connection.execute(embeddings.embeddings.insert(), rows)

    def label(self, ids, name=None, person="ann"):
        """With their kinds, unless one name is given for all."""
        with self.store.database.writing() as connection:
            names = [name or self.kinds[each] for each in ids]
            for new in sorted(set(names) - self.class_ids.keys()):
                self.class_ids[new] = tasks.add_class(connection, TASK, new)
            entries = [
                labels.Entry(each, self.class_ids[given], person, correction=True)
                for each, given in zip(ids, names, strict=True)
            ]
            labels.append(connection, TASK, uuid.uuid4().hex, entries)
        return ids

    def retract(self, person):
        with self.store.database.writing() as connection:
            doomed = labels.choices(connection, TASK, Period(), person=person)
            retraction.retract(connection, TASK, "ann", doomed)

    def configure(self, **settings):
        with self.store.database.writing() as connection:
            tasks.revise(connection, TASK)
            release_states.change(connection, TASK, settings=ReleaseSettings(**settings).SerializeToString())

    def fit(self):
        """Returns the newest release's record."""
        for fitter, moment in self.fitters.every():
            fitter.snapshot(moment)
            fitter.refit(moment)
        return next(iter(self.read(releases.newest, 1)), None)

    def read(self, function, *arguments):
        with self.store.database.reading() as connection:
            return function(connection, TASK, *arguments)

    def write(self, function, *arguments):
        with self.store.database.writing() as connection:
            return function(connection, TASK, *arguments)

    @property
    def live(self):
        return self.read(release_states.get).live

    def student(self, release):
        return releases.student_of(self.store.blobs, release)
