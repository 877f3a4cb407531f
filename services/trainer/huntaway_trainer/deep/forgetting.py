"""Getting deleted samples and retracted labels out of tuned networks, which only training again can do."""

from huntaway.store.database import Connection
from huntaway.store.models import deep_trainings, releases
from huntaway.store.models.deep_trainings import Training
from huntaway.v1 import trainings_pb2 as pb
from huntaway_trainer.releases import pruning


def is_due(connection: Connection, task: str) -> bool:
    return bool(_to_repeat(connection, task) or pruning.outdated(connection, task))


def forget(connection: Connection, task: str) -> None:
    if row := _to_repeat(connection, task):
        if row.state in deep_trainings.UNDER_WAY:
            outcome = "It starts again, without the samples or labels that were removed meanwhile."
            deep_trainings.update(connection, row, state=pb.TRAINING_STATE_CANCELLED, outcome=outcome)
        labels = releases.newest(connection, task, 1)[0].release.labels
        deep_trainings.request(connection, task, row.kind, "", labels)
    pruning.prune(connection, task)


def _to_repeat(connection: Connection, task: str) -> Training | None:
    if row := deep_trainings.under_way(connection, task):
        begun = row.state != pb.TRAINING_STATE_WAITING
        return row if begun and deep_trainings.is_outdated(connection, row) else None
    row = releases.live_training(connection, task)
    outdated = row and deep_trainings.is_outdated(connection, row)
    return row if row and outdated and not deep_trainings.successor(connection, row) else None
