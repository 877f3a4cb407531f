"""Keeping each task's release up to date. A refit is linear algebra on features that are in memory."""

import contextlib
import functools
import threading
import time
from collections.abc import Callable, Iterator, Sequence

from huntaway.errors import Conflict
from huntaway.store import activity, work_leases
from huntaway.store.activity import Activity
from huntaway.store.database import Connection
from huntaway.store.labelling import labels, training
from huntaway.store.models import deep_trainings, release_states, releases, teachers
from huntaway.store.models.learners import StoredLearner
from huntaway.store.store import Store
from huntaway.v1 import history_pb2, trainings_pb2
from huntaway.workers import Separately
from huntaway_trainer.networks import backbone_sets
from huntaway_trainer.networks.backbones import Prepared
from huntaway_trainer.refits.snapshots import Snapshot, Snapshots
from huntaway_trainer.releases import releasing
from huntaway_trainer.releases.gatekeeper import Gatekeeper

# Labels that were imported are embedded one by one. Meanwhile, releases come no more often than this.
_SECONDS_BETWEEN_PARTIAL_FITS = 3
# A trainer keeps a task from others for this long after each write. One that takes over waits no longer.
LEASE_SECONDS = 5

Moment = tuple[Activity, int]
"""With the version of the task's release state."""


class Fitter:
    def __init__(
        self, store: Store, task: str, shared: Sequence[Prepared], announce: Callable[[], None]
    ) -> None:
        self._store, self.task, self._shared, self._announce = store, task, shared, announce
        self._holder = work_leases.new_holder()
        self._snapshots, self._gatekeeper = Snapshots(task), Gatekeeper(store, task)
        self._snapshot: Snapshot | None = None
        self._snapshotted_at: tuple[int, int, int] | None = None
        # The task's revision and the number of labels in the newest release from this snapshot.
        self._released: tuple[int, int] | None = None
        # The revision and the newest embedding at which the labels that are left out still had no embedding.
        self._looked_at: tuple[int, int] | None = None
        self._lock = threading.Lock()
        self._rest_until = 0.0

    @contextlib.contextmanager
    def current(self) -> Iterator[Snapshot]:
        """With a teacher that knows every stored label."""
        with self._lock:
            if self._snapshot:
                with self._store.database.reading() as connection:
                    self._snapshot.learner.catch_up(connection)
            if self._snapshot is None or self._snapshot.learner.teacher is None:
                raise Conflict(f"The task {self.task!r} has no model yet. Label a few samples first.")
            yield self._snapshot

    @contextlib.contextmanager
    def learner(self) -> Iterator[StoredLearner]:
        with self.current() as snapshot:
            yield snapshot.learner

    def snapshot(self, moment: Moment) -> bool:
        """Replace an outgrown snapshot, and judge a tuned backbone. Returns whether it did either."""
        now, version = moment
        if self._snapshotted_at == (now.revision, now.newest_embedding, version):
            return False
        with self._store.database.reading() as connection:
            if self._is_anothers(connection):
                return False
            backbone_set = backbone_sets.in_use(self._store, connection, self.task, self._shared)
            snapshot = self._snapshots.after(self._snapshot, backbone_set, connection)
            # A trainer that has only started again has nothing new to release.
            released = None if self._snapshot else self._newest(connection, backbone_set.student.space)
        if snapshot:
            with self._lock:
                if not self._adopt(snapshot, released):
                    return False
        # Only now, so that a trial which fails cannot keep the refits from their snapshot.
        with self._store.database.reading() as connection:
            rival = backbone_sets.on_trial(self._store, connection, self.task, self._shared)
            trial = self._snapshots.whole(rival, connection) if rival else None
        if trial and not self._try(trial):
            return bool(snapshot)
        self._snapshotted_at = now.revision, now.newest_embedding, version
        return bool(snapshot or trial)

    def refit(self, moment: Moment) -> None:
        """Make a release, unless the newest knows all that is stored."""
        now, _ = moment
        with self._lock:
            if not self._snapshot or self._looked_at == (now.revision, now.newest_embedding):
                return
            if self._released != (now.revision, len(self._snapshot.learner.training_labels)):
                self._release(self._snapshot, now)

    def _release(self, snapshot: Snapshot, now: Activity) -> None:
        learner = snapshot.learner
        with self._store.database.reading() as connection:
            if self._is_anothers(connection) or self._is_stale(connection, snapshot):
                return
            look_again = time.monotonic() > self._rest_until
            if look_again:
                self._rest_until = time.monotonic() + _SECONDS_BETWEEN_PARTIAL_FITS
            learner.catch_up(connection, look_again)
            state = learner.revision, len(learner.training_ids)
            if self._released not in (None, state):
                # Another trainer may have released these labels.
                self._released = self._newest(connection, snapshot.backbone_set.student.space)
            if self._released == state:
                # An unreadable image is left out for good, and must not be looked for again and again.
                self._looked_at = (now.revision, now.newest_embedding) if look_again else None
                return
            made = releasing.draft(self._store, connection, snapshot, self._gatekeeper)
        with self._store.database.writing() as connection:
            if not self._take(connection):
                releasing.abandon(connection, made)
                return
            if made and not releasing.publish(self._store, connection, made):
                return
            if not learner.training_labels:
                releases.withdraw(connection, self.task)
        self._released = state
        self._announce()

    def _try(self, trial: Snapshot) -> bool:
        """Put a tuned backbone before the gate, which ends its training. False if it must be redone."""
        with self._lock:
            with self._store.database.reading() as connection:
                trial.learner.catch_up(connection)
                made = releasing.draft(self._store, connection, trial, self._gatekeeper, must_win=True)
            with self._store.database.writing() as connection:
                row = deep_trainings.under_way(connection, self.task)
                if not (row and row.id == trial.backbone_set.training and self._take(connection)):
                    releasing.abandon(connection, made)
                    return False
                if made is None:
                    failed = trainings_pb2.TRAINING_STATE_FAILED
                    deep_trainings.update(connection, row, state=failed, outcome="No labels are left.")
                    return True
                release = releasing.publish(self._store, connection, made)
                if release is None:
                    return False
                outcome = _outcome(release.number, made.judgement.verdict)
                done = trainings_pb2.TRAINING_STATE_DONE
                deep_trainings.update(connection, row, state=done, release=release.number, outcome=outcome)
                live = release_states.get(connection, self.task).live
            self._announce()
            if live == release.number:
                self._adopt(trial, (made.revision, release.labels))
        return True

    def _adopt(self, snapshot: Snapshot, released: tuple[int, int] | None) -> bool:
        with self._store.database.writing() as connection:
            if not self._take(connection):
                return False
            position = labels.position(connection, self.task)
            teachers.replace(connection, self.task, snapshot.learner.stored, position)
        self._snapshot, self._released, self._looked_at = snapshot, released, None
        return True

    def _is_stale(self, connection: Connection, snapshot: Snapshot) -> bool:
        """Whether it holds an erased sample, or a backbone no longer in use. Another is on its way."""
        backbone_set = backbone_sets.in_use(self._store, connection, self.task, self._shared)
        return (
            backbone_set != snapshot.backbone_set
            or training.erasures(connection, self.task) != snapshot.counts.erasures
        )

    def _is_anothers(self, connection: Connection) -> bool:
        return work_leases.holder_of(connection, f"fit {self.task}") not in (None, self._holder)

    def _take(self, connection: Connection) -> bool:
        return work_leases.take(connection, f"fit {self.task}", self._holder, LEASE_SECONDS)

    def _newest(self, connection: Connection, space: str) -> tuple[int, int] | None:
        """What the newest release with this backbone was fitted to."""
        found = releases.newest_in_space(connection, self.task, space)
        if found is None or found[0].number < release_states.get(connection, self.task).passed:
            return None
        return found[1], found[0].labels


def _outcome(number: int, verdict: history_pb2.Verdict) -> str:
    if verdict.standing == history_pb2.STANDING_NOT_BETTER:
        return f"Release {number} is not used. {verdict.reason}"
    waiting = ", and waits for approval" if verdict.standing == history_pb2.STANDING_WAITING else ""
    return f"Release {number} has passed the gate{waiting}."


class Fitters:
    """A fitter for each task."""

    def __init__(self, store: Store, shared: Sequence[Prepared], announce: Callable[[], None]) -> None:
        self._store, self._shared, self._announce = store, shared, announce
        self._fitters: dict[str, Fitter] = {}
        self._refitting, self._snapshotting = Separately("Refitting"), Separately("Taking a snapshot")

    def refit(self) -> None:
        for fitter, moment in self.every():
            self._refitting.run(fitter.task, functools.partial(fitter.refit, moment))

    def snapshot(self, snapshotted: Callable[[], None]) -> None:
        for fitter, moment in self.every():
            if self._snapshotting.run(fitter.task, functools.partial(fitter.snapshot, moment)):
                snapshotted()

    def of(self, task: str) -> Fitter:
        if task not in self._fitters:
            self._fitters.setdefault(task, Fitter(self._store, task, self._shared, self._announce))
        return self._fitters[task]

    def every(self) -> list[tuple[Fitter, Moment]]:
        with self._store.database.reading() as connection:
            tasks, versions = activity.of_tasks(connection), release_states.versions(connection)
        return [(self.of(task), (now, versions.get(task, 0))) for task, now in tasks.items()]
