"""Reporting to the selector as an edge does."""

import uuid

from huntaway.rpc.channels import connect
from huntaway.v1 import ingest_pb2 as pb
from huntaway.v1.ingest_pb2_grpc import IngestServiceStub


def report_edge(up, task, /, name="shed", **source):
    source = {"name": "gate", "task": task, "up": True, "frame_rate": 12.5, **source}
    with connect(up.server.selector, up.server.token) as channel:
        IngestServiceStub(channel).ReportEdge(pb.ReportEdgeRequest(edge=name, backlog=7, sources=[source]))


def report_sightings(up, task, seen, events=(), edge="shed"):
    """`seen` holds (time, class id) pairs, and `events` (time, up) pairs."""

    def common(time):
        return {"id": uuid.uuid4().hex, "task": task, "source": "gate", "time": time}

    request = pb.UploadSightingsRequest(
        edge=edge,
        sightings=[pb.Sighting(**common(time), class_id=class_id, confidence=0.5) for time, class_id in seen],
        source_events=[pb.SourceEvent(**common(time), up=is_up) for time, is_up in events],
    )
    with connect(up.server.selector, up.server.token) as channel:
        IngestServiceStub(channel).UploadSightings(request)
