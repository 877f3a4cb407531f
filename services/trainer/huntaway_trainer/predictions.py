"""What the models say when a person or a program asks."""

import tempfile
import threading
from collections.abc import Sequence
from pathlib import Path

import numpy as np
import sqlalchemy as sa

from huntaway import images
from huntaway.backbone import Backbone
from huntaway.errors import Conflict, InvalidInput
from huntaway.learning.student import Student
from huntaway.rpc.probabilities import likeliest
from huntaway.store import releases, tasks
from huntaway.store.samples import samples
from huntaway.store.store import Store
from huntaway.v1 import trainer_pb2 as pb
from huntaway.v1.release_pb2 import Release
from huntaway_trainer import backbones, scoring
from huntaway_trainer.announcements import file_of
from huntaway_trainer.backbones import Prepared
from huntaway_trainer.fitting import Fitters

MAX_SAMPLES = 1_000
_USUAL_DOUBTS = 50
_SUFFIXES = {pb.MODEL_FORMAT_TFLITE: ".tflite", pb.MODEL_FORMAT_KERAS: ".keras"}


class Predictor:
    def __init__(self, store: Store, fitters: Fitters, students_backbone: Prepared) -> None:
        self._store, self._fitters, self._prepared = store, fitters, students_backbone
        self._backbone = Backbone(students_backbone.path)
        self._embedding, self._building = threading.Lock(), threading.Lock()

    def image(self, given_task: str, data: bytes) -> pb.PredictImageResponse:
        release, student = self._student(given_task)
        pixels = images.decode(data, images.PREVIEW_SIDE)
        with self._embedding:
            verdicts = student.judge(self._backbone.embed([pixels]))
        return pb.PredictImageResponse(
            release=release.number,
            probabilities=likeliest(student.class_ids, verdicts.probabilities[0]),
            unknown=bool(verdicts.novel[0]),
        )

    def samples(self, given_task: str, sample_ids: Sequence[int]) -> list[pb.Prediction]:
        """A near-duplicate is not embedded, so it gets its leader's prediction."""
        if len(sample_ids) > MAX_SAMPLES:
            raise InvalidInput(f"The call names {len(sample_ids):,} samples; the limit is {MAX_SAMPLES:,}.")
        task = self._task(given_task)
        query = sa.select(samples.c.id, samples.c.task, sa.func.coalesce(samples.c.leader_id, samples.c.id))
        with self._fitters.of(task).classroom() as classroom, self._store.database.reading() as connection:
            rows = connection.execute(query.where(samples.c.id.in_(list(sample_ids))))
            leaders = {sample_id: leader_id for sample_id, its_task, leader_id in rows if its_task == task}
            ids, features = classroom.look_up(connection, np.array(list(set(leaders.values())), np.int64))
            found = {
                leader_id: likeliest(classroom.class_ids, row)
                for leader_id, row in zip(ids.tolist(), classroom.probabilities(ids, features), strict=True)
            }
        return [
            pb.Prediction(sample_id=each, probabilities=found.get(leaders.get(each), []))
            for each in sample_ids
        ]

    def doubts(self, given_task: str, limit: int) -> list[pb.Prediction]:
        if not 0 <= limit <= MAX_SAMPLES:
            raise InvalidInput(f"The limit may be up to {MAX_SAMPLES:,}, not {limit:,}.")
        with self._fitters.of(self._task(given_task)).classroom() as classroom:
            class_ids, (ids, probabilities) = classroom.class_ids, classroom.doubts(limit or _USUAL_DOUBTS)
        return [
            pb.Prediction(sample_id=sample_id, probabilities=likeliest(class_ids, row))
            for sample_id, row in zip(ids.tolist(), probabilities, strict=True)
        ]

    def scores(self, given_task: str) -> pb.ScoreReleaseResponse:
        release, student = self._student(given_task)
        with self._store.database.reading() as connection:
            audit = scoring.audit(connection, release.task, student, release.feature_space)
        return pb.ScoreReleaseResponse(
            release=release.number,
            accuracy=audit.accuracy(),
            recalls=audit.recalls(),
            confusion=audit.confusion(),
        )

    def model_file(
        self, given_task: str, number: int, kind: "pb.ModelFormat.ValueType"
    ) -> tuple[Release, bytes]:
        if kind not in _SUFFIXES:
            raise InvalidInput("Choose a format for the model: tflite or keras.")
        release, student = self._student(given_task, number)
        with self._building, tempfile.TemporaryDirectory() as scratch:
            head, model = Path(scratch, "head.npz"), Path(scratch, "model").with_suffix(_SUFFIXES[kind])
            head.write_bytes(student.to_bytes())
            backbones.in_keras(
                "Building the model", "whole_model", backbones.weights_of(self._prepared.name), head, model
            )
            return release, model.read_bytes()

    def _task(self, given: str) -> str:
        with self._store.database.reading() as connection:
            return tasks.get(connection, given).name

    def _student(self, given_task: str, number: int = 0) -> tuple[Release, Student]:
        task = self._task(given_task)
        with self._store.database.reading() as connection:
            release = releases.get(connection, task, number) if number else releases.live(connection, task)
        if release is None:
            raise Conflict(f"The task {task!r} has no release yet. Label a few samples first.")
        if release.feature_space != self._prepared.space:
            raise Conflict(
                f"Release {release.number} was made with another backbone than {self._prepared.name}."
            )
        return release, Student.from_bytes(file_of(self._store, task, release.number, release.head.sha256, 0))
