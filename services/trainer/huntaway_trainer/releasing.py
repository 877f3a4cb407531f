"""Turning a student into a numbered release."""

import sqlalchemy as sa

from huntaway.learning.student import Student
from huntaway.store import labels, releases, tasks
from huntaway.store.store import Store
from huntaway.v1.release_pb2 import File, Release
from huntaway_trainer import scoring
from huntaway_trainer.backbones import Prepared

# There is a release for every submit. The records of all are kept, but only the newest keep their heads.
KEPT_HEADS = 50


def describe(
    connection: sa.Connection, task: str, student: Student, backbone: Prepared, lessons: int
) -> Release:
    """All but the number and the files, from the same view of the store that the student was fitted to."""
    classes = {each.id: each for each in tasks.live_classes(connection, task)}
    release = Release(
        task=task,
        classes=[classes[class_id] for class_id in student.class_ids.tolist()],
        feature_space=backbone.space,
        label_position=labels.position(connection, task),
        labels=lessons,
        corrections=labels.corrections(connection, task),
        accuracy=scoring.audit(connection, task, student, backbone.space).accuracy(),
    )
    release.created.GetCurrentTime()
    return release


def publish(store: Store, release: Release, student: Student, backbone: Prepared, revision: int) -> None:
    """The files are on disk before the release is live, so a crash at any point leaves a whole one."""
    head = student.to_bytes()
    release.head.CopyFrom(File(sha256=store.blobs.put(head), size=len(head)))
    if not store.blobs.has(backbone.space):
        store.blobs.put(backbone.path.read_bytes())
    release.backbone.CopyFrom(File(sha256=backbone.space, size=backbone.path.stat().st_size))
    with store.database.writing() as connection:
        releases.publish(connection, release, revision)
        heads = [each.head.sha256 for each in releases.newest(connection, release.task, 2 * KEPT_HEADS)]
    for digest in set(heads[KEPT_HEADS:]) - set(heads[:KEPT_HEADS]):
        store.blobs.delete(digest)


def withdraw(store: Store, task: str) -> None:
    with store.database.writing() as connection:
        releases.withdraw(connection, task)
