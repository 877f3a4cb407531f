"""TeachingService: teaching from a task's stored embeddings."""

import contextlib
import threading
from collections.abc import Iterator

import numpy as np

from huntaway import images
from huntaway.errors import Conflict, Unavailable
from huntaway.learning.arrays import at_most
from huntaway.learning.pool import SHORTLIST
from huntaway.rpc.serving import Context
from huntaway.store.labelling import tasks
from huntaway.store.pool import samples
from huntaway.store.store import Store
from huntaway.v1 import teaching_pb2 as pb
from huntaway_trainer.refits.fitting import Fitters
from huntaway_trainer.teaching import results

_HELD_OUT_EVERY = 5
# The share of labels that may be left out, such as the very newest, for want of an embedding.
_MOST_WAITING = 0.02


class TeachingServicer:
    """It holds a learner only to take its arrays, so that refits go on while it works."""

    def __init__(self, store: Store, fitters: Fitters) -> None:
        self._store, self._fitters = store, fitters
        self._busy = threading.Lock()

    def FindMinimumData(self, request: pb.FindMinimumDataRequest, _: Context) -> pb.FindMinimumDataResponse:
        with self._turn(request.task) as task:
            with self._fitters.of(task).learner() as learner:
                ids, features, labels = learner.training_ids, learner.training_features, learner.labels
                waiting = len(learner.training_labels) - len(ids)
            if waiting > _MOST_WAITING * len(ids):
                raise Conflict(
                    f"{waiting:,} labelled samples of the task are not embedded yet. Try again soon."
                )
            return results.minimum(request, ids, features, labels)

    def TeachTree(self, request: pb.TeachTreeRequest, _: Context) -> pb.TeachTreeResponse:
        """The teacher's answers need no labels, so the tree learns from the pool too."""
        rng = np.random.default_rng(0)
        with self._turn(request.task) as task:
            with self._fitters.of(task).learner() as learner:
                teacher, pool = learner.teacher, learner.unlabelled
                some = at_most(len(learner.training_ids), SHORTLIST, rng)
                ids = np.concatenate([learner.training_ids[some], learner.sample_ids[pool]])
                features = np.concatenate([learner.training_features[some], learner.pool.features[pool]])
            assert teacher
            answers = teacher.class_ids[teacher.judge(features).scores.argmax(axis=1)]
            held_out = rng.permutation(len(ids)) < len(ids) // _HELD_OUT_EVERY
            with self._store.database.reading() as connection:
                names = {key: each.name for key, each in tasks.every_class(connection, task)[0].items()}
            return results.tree(
                request.leaves,
                features,
                answers,
                held_out,
                names,
                lambda row: self._picture(task, int(ids[row])),
            )

    @contextlib.contextmanager
    def _turn(self, given_task: str) -> Iterator[str]:
        """One call at a time, so that teaching cannot crowd out the trainer's own work."""
        with self._store.database.reading() as connection:
            task = tasks.get(connection, given_task).name
        if not self._busy.acquire(blocking=False):
            raise Unavailable("The trainer is busy with other teaching. Try again when that has ended.")
        try:
            yield task
        finally:
            self._busy.release()

    def _picture(self, task: str, sample_id: int) -> images.Pixels:
        with self._store.database.reading() as connection:
            preview = samples.previews(connection, task, [sample_id]).get(sample_id)
        if preview is None:
            raise Conflict(f"Sample {sample_id} was deleted while the tree was being taught. Try again.")
        return images.decode(self._store.blobs.get(preview))
