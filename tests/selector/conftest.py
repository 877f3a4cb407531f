import itertools
import uuid

import numpy as np
import pytest

from huntaway import images
from huntaway.client import Client
from huntaway.rpc.channels import connect
from huntaway.v1 import common_pb2, ingest_pb2, ingest_pb2_grpc, selector_pb2, selector_pb2_grpc
from huntaway_edge.sources.simulated import KINDS, draw_part
from tests.running import Up
from tests.support import eventually


class Desk:
    """The selector's services, and a task of one's own."""

    def __init__(self, up, channel, task):
        self.up, self.task = up, task
        self.ingest = ingest_pb2_grpc.IngestServiceStub(channel)
        self.selector = selector_pb2_grpc.SelectorServiceStub(channel)
        self.client = Client(up.server.annotator, up.server.token, task, "ann")
        self.client.create_task()
        self._rng, self._kinds = np.random.default_rng(list(task.encode())), itertools.cycle(KINDS)

    def sample(self, pixels=None, **origin):
        image = images.encode_jpeg(draw_part(next(self._kinds), self._rng) if pixels is None else pixels)
        origin = common_pb2.Origin(**{"source": "gate", **origin})
        return ingest_pb2.NewSample(key=uuid.uuid4().hex, task=self.task, image=image, origin=origin)

    def send(self, *samples):
        return self.ingest.UploadSamples(ingest_pb2.UploadSamplesRequest(edge="e", samples=samples)).receipts

    def store(self, count, **origin):
        return [receipt.sample_id for receipt in self.send(*(self.sample(**origin) for _ in range(count)))]

    def lease(self, batch_id=None, **fields):
        request = selector_pb2.LeaseBatchRequest(
            task=self.task, batch_id=batch_id or uuid.uuid4().hex, **fields
        )
        return self.selector.LeaseBatch(request).batch

    def end(self, batch, skipped=()):
        request = selector_pb2.EndLeaseRequest(task=self.task, batch_id=batch.id, skipped_sample_ids=skipped)
        self.selector.EndLease(request)

    def peek(self, size=200):
        batch = self.lease(size=size)
        self.end(batch)
        return {tile.sample_id: tile for tile in batch.tiles}

    def ready(self, ids):
        """Wait until exactly these samples are on offer, and return their tiles."""
        return eventually(lambda: (tiles := self.peek()).keys() == set(ids) and tiles)


@pytest.fixture(scope="package")
def up(tmp_path_factory):
    with Up(tmp_path_factory.mktemp("selector") / "home") as running:
        yield running


@pytest.fixture
def desk(up, request):
    with connect(up.server.selector, up.server.token) as channel:
        opened = Desk(up, channel, request.node.name)
        with opened.client:
            yield opened
