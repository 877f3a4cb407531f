"""TeachingService. The trainer does the work."""

from huntaway.v1 import teaching_pb2 as pb
from huntaway.v1.teaching_pb2_grpc import TeachingServiceStub
from huntaway_annotator.backend import Backend

_TEACHING_SECONDS = 3_600


def find_minimum_data(backend: Backend, request: pb.FindMinimumDataRequest) -> pb.FindMinimumDataResponse:
    with backend.on_trainer(TeachingServiceStub) as trainer:
        return trainer.FindMinimumData(request, timeout=_TEACHING_SECONDS)


def teach_tree(backend: Backend, request: pb.TeachTreeRequest) -> pb.TeachTreeResponse:
    with backend.on_trainer(TeachingServiceStub) as trainer:
        return trainer.TeachTree(request, timeout=_TEACHING_SECONDS)
