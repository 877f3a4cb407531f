"""A training from before the store recorded what each had learnt from."""

import importlib
from datetime import timedelta

import pytest
from alembic.migration import MigrationContext
from alembic.operations import Operations

from huntaway.store.database import now
from huntaway.store.models import deep_trainings
from huntaway.store.pool import erasure
from huntaway.v1.trainings_pb2 import TRAINING_KIND_STUDENT
from tests.store.pools import add, label

ADDED = {
    "releases": ("damage_found", "damaged"),
    "deep_trainings": ("label_position", "newest_sample", "removals"),
}


@pytest.mark.parametrize(("hours_ago", "outdated"), [(1, True), (-1, False)])
def test_it_is_outdated_if_a_sample_was_erased_after_its_request(store, hours_ago, outdated):
    ids = add(store, 3)
    label(store, *ids)
    with store.database.writing() as connection:
        training = deep_trainings.request(connection, "default", TRAINING_KIND_STUDENT, "", 3)
        deep_trainings.update(connection, training, requested=now() - timedelta(hours=hours_ago))
        erasure.erase(connection, "default", ids[-1:])
    with (
        store.database.writing() as connection,
        Operations.context(MigrationContext.configure(connection)) as op,
    ):
        op.drop_index("ix_embeddings_blank")
        for table, columns in ADDED.items():
            for column in columns:
                op.drop_column(table, column)
        importlib.import_module("huntaway.store.migrations.versions.0005_repairs").upgrade()
        assert deep_trainings.is_outdated(connection, deep_trainings.get(connection, training.id)) == outdated
        erasure.erase(connection, "default", ids[:1])
        assert deep_trainings.is_outdated(connection, deep_trainings.get(connection, training.id))
