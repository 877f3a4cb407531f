"""TrainingService."""

from huntaway.errors import Conflict, InvalidInput
from huntaway.store.models import deep_trainings, releases
from huntaway.v1 import trainings_pb2 as pb
from huntaway_annotator import fields
from huntaway_annotator.backend import Backend

_LISTED = 50


def start_training(backend: Backend, request: pb.StartTrainingRequest) -> pb.StartTrainingResponse:
    kind = request.kind or pb.TRAINING_KIND_STUDENT
    if kind not in pb.TrainingKind.values():
        raise InvalidInput(f"There is no kind of training {kind}.")
    with backend.changing(request.task) as (connection, task):
        row, newest = deep_trainings.under_way(connection, task), releases.newest(connection, task, 1)
        if not newest:
            raise Conflict("The task has no release to improve on. Label some samples first.")
        if row and row.kind != kind:
            raise Conflict(f"Training {row.id}, of another kind, is under way. Wait for it, or cancel it.")
        by, labels = fields.person(request.by, "by"), newest[0].release.labels
        row = row or deep_trainings.request(connection, task, kind, by, labels)
    return pb.StartTrainingResponse(training=deep_trainings.message(row))


def list_trainings(backend: Backend, request: pb.ListTrainingsRequest) -> pb.ListTrainingsResponse:
    with backend.reading(request.task) as (connection, task):
        rows = deep_trainings.newest(connection, task, _LISTED)
    return pb.ListTrainingsResponse(trainings=map(deep_trainings.message, rows))


def cancel_training(backend: Backend, request: pb.CancelTrainingRequest) -> pb.CancelTrainingResponse:
    with backend.changing(request.task) as (connection, task):
        if row := deep_trainings.under_way(connection, task):
            deep_trainings.update(connection, row, state=pb.TRAINING_STATE_CANCELLED)
    return pb.CancelTrainingResponse()
