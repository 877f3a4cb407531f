"""One deep training, from the store and back to it, in a process or a Kubernetes Job of its own."""

import contextlib
import logging
import sys
import tempfile
import time
from collections.abc import Mapping
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Any

import numpy as np

from huntaway import images, logs, machine
from huntaway.errors import InvalidInput, NotFound
from huntaway.home import Home
from huntaway.learning.arrays import Flags, pack
from huntaway.store.database import chunks
from huntaway.store.files import garbage
from huntaway.store.models import deep_trainings
from huntaway.store.pool import samples
from huntaway.store.store import Store
from huntaway.v1 import trainings_pb2 as pb
from huntaway_trainer import children
from huntaway_trainer.deep import augmentation, recipes
from huntaway_trainer.deep.training_set import TrainingSet
from huntaway_trainer.networks import backbones

log = logging.getLogger(__name__)

_SECONDS_BETWEEN_CHECKPOINTS, _SECONDS_BETWEEN_REPORTS = 60, 3
# The first round is short, as it only shows how quick the device is.
_FIRST_STEPS = 5


class _Replaced(Exception):
    """The training was cancelled or deleted, or another job has taken it up."""


def run(store: Store, training: int) -> None:
    with store.database.writing() as connection:
        row = deep_trainings.get(connection, training)
        if row is None:
            raise NotFound(f"There is no deep training {training}.")
        deep_trainings.update(connection, row, job=row.job + 1)
    job = _Job(store, row)
    try:
        try:
            job.train()
        except (InvalidInput, NotFound, FloatingPointError) as error:
            job.record(state=pb.TRAINING_STATE_FAILED, outcome=str(error))
    except _Replaced:
        log.info("Deep training %d is no longer this job's.", training)


class _Job:
    def __init__(self, store: Store, row: deep_trainings.Training) -> None:
        self._store, self._row = store, row
        self._reported = 0.0

    def train(self) -> None:
        self.record()
        from huntaway_trainer.deep import tuning
        from huntaway_trainer.networks import conversion

        row, blobs, gpu = self._row, self._store.blobs, tuning.choose_device()
        assert row.training_set and row.base_name
        training_set, weights = (
            TrainingSet.from_bytes(blobs.get_intact(row.training_set)),
            backbones.weights_of(row.base_name),
        )
        # A file with no name takes no memory, and leaves nothing behind if the job is killed.
        with tempfile.TemporaryFile() as file:
            side = augmentation.KEPT_SIDE
            pictures = np.memmap(file, np.uint8, "w+", shape=(len(training_set.sample_ids), side, side, 3))
            found = np.flatnonzero(self._load(training_set, pictures))
            labelled, unlabelled = found[found < training_set.labelled], found[found >= training_set.labelled]
            if len(labelled) < recipes.FEWEST_LABELS:
                raise InvalidInput(f"Only {len(labelled)} of its labelled samples are left.")
            if row.kind == pb.TRAINING_KIND_BACKBONE:
                recipe = recipes.for_backbone(labelled)
            else:
                recipe = recipes.for_student(labelled, unlabelled, gpu)
            network = tuning.Tuning(weights, training_set, pictures, recipe, gpu)
            if row.checkpoint:
                with contextlib.suppress(NotFound):  # without it, it starts from the beginning
                    network.resume(blobs.get_intact(row.checkpoint))
                    log.info("Deep training %d resumes at step %d.", row.id, network.step)
            self.record(step=network.step, steps=recipe.steps, device="GPU" if gpu else "CPU")
            steps = _FIRST_STEPS
            while not network.finished:
                first, began = network.step, time.monotonic()
                network.train(steps, self._report)
                rate = (network.step - first) / (time.monotonic() - began)
                steps = max(round(rate * _SECONDS_BETWEEN_CHECKPOINTS), 1)
                self.record({"checkpoint": network.checkpoint()}, step=network.step, starts=0)
        tuned = network.backbone_weights()
        files = {
            "space": conversion.tuned(weights, tuned),
            "weights": pack(dict(zip(map(str, range(len(tuned))), tuned, strict=True))),
        }
        self.record(files, state=pb.TRAINING_STATE_JUDGING)

    def record(self, files: Mapping[str, bytes] = {}, **values: Any) -> None:
        """Set fields, some to the digests of files, provided that the training is still this job's."""
        digests = {name: self._store.blobs.put(data) for name, data in files.items()}
        with self._store.database.writing() as connection:
            row = deep_trainings.get(connection, self._row.id)
            # It goes with its task, and another may then be given its id.
            same = row and (row.requested, row.job) == (self._row.requested, self._row.job + 1)
            row = row if same and row and row.state == pb.TRAINING_STATE_RUNNING else None
            if row and (digests or values):
                garbage.keep(connection, self._store.blobs, {digests[each]: files[each] for each in files})
                deep_trainings.update(connection, row, **digests, **values)
            unwanted = [getattr(row, name) for name in digests] if row else digests.values()
            garbage.discard(connection, filter(None, unwanted))
        if not row:
            raise _Replaced

    def _report(self, step: int) -> None:
        if time.monotonic() > self._reported + _SECONDS_BETWEEN_REPORTS:
            self._reported = time.monotonic()
            self.record(step=step)

    def _load(self, training_set: TrainingSet, pictures: images.Pixels) -> Flags:
        """Returns which were found. The others have been erased since, or are damaged."""
        ids, previews = training_set.sample_ids.tolist(), dict[int, str]()
        with self._store.database.reading() as connection:
            # Read again, as its task may have been renamed.
            task = (deep_trainings.get(connection, self._row.id) or self._row).task
            for chunk in chunks(ids):
                previews |= samples.previews(connection, task, chunk)

        def load(row: int) -> bool:
            try:
                pixels = images.decode(self._store.blobs.get(previews[ids[row]]))
            except (KeyError, NotFound, InvalidInput):
                return False
            pictures[row] = images.square(pixels, augmentation.KEPT_SIDE)
            return True

        with ThreadPoolExecutor(machine.cores()) as loaders:
            return np.fromiter(loaders.map(load, range(len(ids))), bool)


if __name__ == "__main__":  # as `launching.Processes` starts it
    logs.configure("trainer", as_json=False)
    log.setLevel(logging.INFO)
    children.end_with_the_trainer()
    run(Store.open(Home(Path(sys.argv[1]))), int(sys.argv[2]))
