"""What `huntaway status` says of the trainer's work while the trainer is away."""

import json

from huntaway.store.models import deep_trainings, shared_backbones
from huntaway.store.pool import embeddings
from huntaway.v1.trainings_pb2 import TRAINING_KIND_STUDENT
from tests.deployment import Deployment
from tests.support import huntaway
from tests.trainer.bench import WIDTH, Bench


def test_it_shows_the_backlog_the_training_and_unreadable_images(store, tmp_path, monkeypatch):
    bench = Bench(store, tmp_path)
    ids, space = bench.add("a" * 5), bench.backbone.space
    bench.write(embeddings.delete_some, space, 5)
    bench.write(deep_trainings.request, TRAINING_KIND_STUDENT, "", 0)
    with store.database.writing() as connection:
        shared_backbones.replace(connection, [shared_backbones.Shared("made up", space, (WIDTH,))])
        embeddings.add(connection, {(ids[0], space): b""})
    deployment = Deployment(tmp_path, {}, backbones=())
    deployment.services = deployment.annotators
    with deployment:
        monkeypatch.setenv("HUNTAWAY_JOIN", deployment.server().join_string)
        lines, status = (
            huntaway("status").stdout.splitlines(),
            json.loads(huntaway("status", "--json").stdout),
        )
    assert lines[-2:] == ["to embed     4", "training     Training 1: waiting."]
    assert lines[-3].startswith("warning ") and lines[-3].endswith("missing or damaged: 1.")
    assert (status["embedding_backlog"], status["training"]["id"], len(status["warnings"])) == (4, 1, 1)
