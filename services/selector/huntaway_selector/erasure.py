"""Removing samples for good."""

from collections.abc import Sequence

from huntaway.errors import InvalidInput
from huntaway.store.labelling import tasks
from huntaway.store.pool import erasure
from huntaway.store.store import Store

MAX_SAMPLES = 1_000


def erase(store: Store, given_task: str, sample_ids: Sequence[int]) -> int:
    """Returns how many there were to erase."""
    if len(sample_ids) > MAX_SAMPLES:
        raise InvalidInput(f"The call names {len(sample_ids):,} samples; the limit is {MAX_SAMPLES:,}.")
    with store.database.writing() as connection:
        return erasure.erase(connection, tasks.get(connection, given_task).name, sample_ids)
