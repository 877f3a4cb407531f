"""Taking people's choices back."""

import uuid

from huntaway.store.database import Connection
from huntaway.store.labelling import labels
from huntaway.store.labelling.labels import Entry
from huntaway_annotator.labels.class_book import ClassBook


def retract(connection: Connection, task: str, by: str, doomed: dict[int, int]) -> None:
    """Take back some `labels.choices`. Each sample is left with its newest other choice, if it has one."""
    book = ClassBook(connection, task)
    survivors: dict[int, tuple[int | None, int]] = {}
    for position, sample_id, chosen in labels.choices_of(connection, sorted(set(doomed.values()))):
        if position not in doomed:
            survivors[sample_id] = book.successor(chosen), position
    entries = []
    for position, sample_id in doomed.items():
        class_id, survivor = survivors.get(sample_id, (None, None))
        entries.append(Entry(sample_id, class_id, by, retracts=position, restates=survivor))
    labels.append(connection, task, uuid.uuid4().hex, entries)
