"""The headline figure comes from `simulate`, so it must be the product's."""

import json

import numpy as np
import pytest
from threadpoolctl import threadpool_limits

from huntaway.client import Client
from huntaway.store.labelling import tasks
from huntaway.store.pool import shortlists
from huntaway_experiments.simulation import product_loop
from huntaway_experiments.simulation.data import DataSet, Listing
from huntaway_experiments.simulation.runs import Settings, rounds
from huntaway_selector.ranking import Rankers
from huntaway_trainer.networks import backbones
from tests.running import Up
from tests.support import eventually
from tests.trainer.bench import TASK, WIDTH, Bench

KINDS, POOL, SHOWN = "abcdefghijklmnopqrstuvwxyz", 780, 390


def test_the_selector_pre_labels_with_the_trainers_teacher(store, tmp_path, monkeypatch):
    monkeypatch.setattr(shortlists, "SHORTLIST", 100)
    monkeypatch.setattr(shortlists, "_NEWEST", 20)
    bench = Bench(store, tmp_path, noise=2)
    pool = bench.add("abc" * 100)
    bench.label(pool[:6])
    bench.fit()
    late = bench.add("abc")
    bench.label(pool[6:9])
    bench.fit()

    def opinions(learner):
        with store.database.reading() as connection:
            ids, features = learner.look_up(connection, np.array([*pool, *late]))
        return learner.probabilities(ids, features)[np.argsort(ids)]

    with bench.fitters.of(TASK).learner() as trainers, Rankers(store).of(TASK).learner() as selectors:
        assert opinions(selectors) == pytest.approx(opinions(trainers), abs=1e-4)
        assert set(late) <= set(selectors.candidate_ids) - set(selectors.sample_ids)


def test_a_person_makes_as_many_corrections_as_simulate_counts(store, tmp_path, monkeypatch):
    """The embeddings are made up and stored beforehand, and the three services do the rest."""
    bench = Bench(store, tmp_path, noise=1.6)
    bench.centres = dict(zip(KINDS, bench.rng.standard_normal((len(KINDS), WIDTH)), strict=True))
    ids = bench.add(KINDS * (POOL // len(KINDS)))
    # The trainer finds the made-up backbone in its cache, and has nothing left to embed with it.
    monkeypatch.setenv("HUNTAWAY_CACHE", str(tmp_path))
    (cached := tmp_path / "backbones" / backbones._cache_key("made/up", plain=False)).mkdir(parents=True)
    (cached / "backbone.tflite").write_bytes(bench.backbone.path.read_bytes())
    (cached / "backbone.json").write_text(json.dumps({"space": bench.backbone.space, "view_widths": [WIDTH]}))
    for kind in KINDS:
        bench.write(tasks.add_class, kind)

    with Up(tmp_path / "home", backbones=["made/up"]) as up, Client.find(up.home.path) as client:
        shown = 0
        while shown < SHOWN:
            batch = eventually(lambda: (offered := client.get_batch()).tiles and offered)
            tiles = batch.tiles[: SHOWN - shown]
            client.submit({tile.sample_id: bench.kinds[tile.sample_id] for tile in tiles}, batch)
            shown += len(tiles)
        corrections = client.status().corrections

    # As in the store, no sample has a picture or is held out for audit. One copy stands for the test images.
    monkeypatch.setattr(product_loop, "picture", lambda _: None)
    monkeypatch.setattr("huntaway.learning.audits.IMPORT_AUDIT_SHARE", 0)
    rows = np.arange(POOL + 1) % POOL
    listing = Listing([None] * len(rows), KINDS, rows % len(KINDS), np.arange(len(rows)) == POOL)
    vectors = np.array([bench.vectors[each] for each in ids], np.float32)
    data, settings = DataSet(listing, [bench.backbone], vectors[rows]), Settings(images=SHOWN)
    with threadpool_limits(1):
        *_, last = rounds(product_loop.ProductLoop(data, settings), listing, settings)
    assert corrections == pytest.approx(last.corrections, rel=0.15)
