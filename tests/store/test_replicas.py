"""Selectors and embedders that share a store."""

from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace

import numpy as np
import pytest

from huntaway.store import work_leases
from huntaway.store.database import now
from huntaway.store.files.blobs import digest_of
from huntaway.store.labelling import tasks
from huntaway.store.models import shared_backbones
from huntaway.store.pool import embeddings
from huntaway.v1.selector_pb2 import LeaseBatchRequest
from huntaway_selector import leasing
from huntaway_selector.ranking import Rankers
from huntaway_trainer.embeddings import backlog, embedding
from huntaway_trainer.embeddings.backlog import Backlog
from huntaway_trainer.embeddings.embedding import Embedder
from huntaway_trainer.networks.backbones import Prepared
from tests.deployment import Service
from tests.models import tiny_backbone
from tests.store.pools import add, column, embed, label
from tests.support import eventually


@pytest.fixture(scope="module")
def backbone():
    return Prepared("small", tiny_backbone(), digest_of(tiny_backbone().read_bytes()), (1,))


def embed_all(store, *prepared):
    embedder = Embedder(store, Backlog(store, prepared), lambda: None)
    while embedder.step():
        pass


def test_selectors_that_rank_at_once_give_out_whole_batches_that_do_not_overlap(store, replica):
    embed(store, add(store, 100), np.random.default_rng(0).normal(size=(100, 32)))

    def take(selector, batch_ids):
        rankers = Rankers(selector)
        requests = (LeaseBatchRequest(batch_id=each, size=5) for each in batch_ids)
        return [
            [tile.sample_id for tile in leasing.lease(selector.database, rankers, each).tiles]
            for each in requests
        ]

    with ThreadPoolExecutor(2) as threads:
        ones, others = threads.map(take, [store, replica], ["sabcde", "sfghij"])
    assert ones[0] == others[0]
    assert len({each for batch in ones + others for each in batch}) == 11 * 5


def test_embedders_never_hold_the_same_sample_and_take_over_from_one_that_died(
    store, replica, backbone, monkeypatch
):
    monkeypatch.setattr(backlog, "_LEASE_SECONDS", 600)
    ids = add(store, 10)
    one, other = Backlog(store, [backbone]), Backlog(replica, [backbone])
    taken = [job.sample_id for turn in range(12) for job in (one, other)[turn % 2].take(f"holder {turn}")]
    assert sorted(taken) == ids
    with store.database.writing() as connection:
        connection.execute(work_leases.work_leases.update().values(expires=now()))
    embedder = Embedder(replica, other, lambda: None)
    eventually(
        lambda: not embedder.step() and sorted(column(store, embeddings.embeddings.c.sample_id)) == ids
    )
    assert column(store, work_leases.work_leases.c.name) == []


def test_a_backlog_longer_than_a_draw_is_all_embedded(store, backbone, monkeypatch):
    monkeypatch.setattr(backlog, "DRAWN", 4)
    ids = add(store, 13)
    embed_all(store, backbone)
    assert sorted(column(store, embeddings.embeddings.c.sample_id)) == ids


def test_a_new_backbone_embeds_the_labelled_first_and_only_in_its_own_space(store, backbone):
    ids, another = add(store, 6), replace(backbone, space="another")
    embed_all(store, backbone)
    label(store, *ids[2:4])
    jobs = Backlog(store, [backbone, another]).take("holder")
    assert sorted((job.sample_id, job.lacking) for job in jobs) == [(each, [another]) for each in ids[2:4]]


def test_the_embedder_command_takes_the_trainers_backbones_from_the_store(
    variables, opened, backbone, tmp_path
):
    stores = variables("postgres", "minio")
    store = opened(stores)
    with store.database.writing() as connection:
        tasks.create(connection, "default")
    with embedding.working(store, [backbone], lambda: None):
        eventually(lambda: column(store, shared_backbones.shared_backbones.c.space))
    ids = add(store, 5)
    embedder = Service(
        "embedder", tmp_path, ["embedder"], stores | {"HUNTAWAY_CACHE": str(tmp_path / "cache")}
    )
    embedder.start()
    try:
        eventually(lambda: sorted(column(store, embeddings.embeddings.c.sample_id)) == ids)
        embedder.process.terminate()
        assert embedder.process.wait() == 0
    finally:
        embedder.kill()
    assert set(column(store, embeddings.embeddings.c.space)) == {backbone.space}
