"""The selector's gRPC services."""

import contextlib
from collections.abc import AsyncIterator

from huntaway.rpc.door import Door
from huntaway.rpc.serving import Context, serving, share_cores, until_stopped
from huntaway.store import garbage
from huntaway.store.store import Store
from huntaway.v1 import ingest_pb2 as ingest_pb
from huntaway.v1 import ingest_pb2_grpc, selector_pb2_grpc
from huntaway.v1 import selector_pb2 as pb
from huntaway.workers import Worker
from huntaway_selector import edges, erasure, ingest, leasing, sightings
from huntaway_selector.ranking import Rankers

_REFRESH_SECONDS = 1


async def serve(store: Store, door: Door) -> None:
    share_cores()
    async with running(store, door):
        await until_stopped()


@contextlib.asynccontextmanager
async def running(store: Store, door: Door) -> AsyncIterator[int]:
    """Yields the port."""
    garbage.sweep(store.database, store.blobs)
    rankers = Rankers(store)
    servicers = [
        (ingest_pb2_grpc, "IngestService", _Ingest(store)),
        (selector_pb2_grpc, "SelectorService", _Selector(store, rankers)),
    ]
    with Worker("Ranking", rankers.refresh, _REFRESH_SECONDS):
        async with serving(door, servicers) as port:
            yield port


class _Ingest:
    def __init__(self, store: Store) -> None:
        self._store = store

    def UploadSamples(
        self, request: ingest_pb.UploadSamplesRequest, _: Context
    ) -> ingest_pb.UploadSamplesResponse:
        return ingest_pb.UploadSamplesResponse(
            receipts=ingest.store_samples(self._store, request.edge, request.samples)
        )

    def UploadSightings(
        self, request: ingest_pb.UploadSightingsRequest, _: Context
    ) -> ingest_pb.UploadSightingsResponse:
        sightings.store_sightings(self._store.database, request)
        return ingest_pb.UploadSightingsResponse()

    def ReportEdge(self, request: ingest_pb.ReportEdgeRequest, _: Context) -> ingest_pb.ReportEdgeResponse:
        return ingest_pb.ReportEdgeResponse(samples_per_minute=edges.report(self._store.database, request))


class _Selector:
    def __init__(self, store: Store, rankers: Rankers) -> None:
        self._store, self._rankers = store, rankers

    def LeaseBatch(self, request: pb.LeaseBatchRequest, _: Context) -> pb.LeaseBatchResponse:
        return pb.LeaseBatchResponse(batch=leasing.lease(self._store.database, self._rankers, request))

    def ExtendLease(self, request: pb.ExtendLeaseRequest, _: Context) -> pb.ExtendLeaseResponse:
        response = pb.ExtendLeaseResponse()
        response.expires.FromDatetime(
            leasing.extend(self._store.database, request.task, request.batch_id, request.lease_seconds)
        )
        return response

    def EndLease(self, request: pb.EndLeaseRequest, _: Context) -> pb.EndLeaseResponse:
        leasing.end(self._store.database, request.task, request.batch_id, request.skipped_sample_ids)
        return pb.EndLeaseResponse()

    def EraseSamples(self, request: pb.EraseSamplesRequest, _: Context) -> pb.EraseSamplesResponse:
        return pb.EraseSamplesResponse(erased=erasure.erase(self._store, request.task, request.sample_ids))
