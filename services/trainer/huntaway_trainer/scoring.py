"""Scoring a student on the labelled audit samples."""

from dataclasses import dataclass

import numpy as np
import sqlalchemy as sa
from numpy.typing import NDArray

from huntaway.learning import audits
from huntaway.learning.arrays import Flags, Ints
from huntaway.learning.student import Student
from huntaway.store import embeddings, training
from huntaway.v1.release_pb2 import Accuracy
from huntaway.v1.trainer_pb2 import ConfusionCell, Recall


@dataclass(frozen=True)
class Audit:
    sample_ids: Ints
    labels: Ints
    predicted: Ints
    drawn_with: NDArray[np.float64]

    def accuracy(self, among: Flags | slice = slice(None)) -> Accuracy:
        found = audits.accuracy((self.labels == self.predicted)[among], self.drawn_with[among])
        return Accuracy(audit_labels=found.count, estimate=found.value, low=found.low, high=found.high)

    def recalls(self) -> list[Recall]:
        return [
            Recall(class_id=class_id, accuracy=self.accuracy(self.labels == class_id))
            for class_id in np.unique(self.labels).tolist()
        ]

    def confusion(self) -> list[ConfusionCell]:
        cells: dict[tuple[int, int], ConfusionCell] = {}
        for sample_id, label, predicted in np.column_stack(
            [self.sample_ids, self.labels, self.predicted]
        ).tolist():
            cell = cells.setdefault((label, predicted), ConfusionCell(label=label, predicted=predicted))
            cell.sample_ids.append(sample_id)
        return list(cells.values())


def audit(connection: sa.Connection, task: str, student: Student, space: str) -> Audit:
    known = {sample_id: rest for sample_id, *rest in training.audits(connection, task)}
    ids, vectors = embeddings.load(connection, space, list(known))
    labels, drawn_with = np.array([known[each] for each in ids.tolist()], float).reshape(-1, 2).T
    predicted = student.class_ids[student.judge(vectors).probabilities.argmax(axis=1)] if len(ids) else ids
    return Audit(ids, labels.astype(np.int64), predicted, drawn_with)
