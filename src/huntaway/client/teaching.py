"""Machine teaching on a task: `client.teaching`."""

from pathlib import Path

from huntaway.client.folders import LABELS_FILE
from huntaway.client.importing import ImportReport, import_files
from huntaway.client.session import Session
from huntaway.errors import Conflict, NotFound
from huntaway.v1 import teaching_pb2 as pb
from huntaway.v1.reports_pb2 import GetStatusRequest
from huntaway.v1.reports_pb2_grpc import ReportServiceStub
from huntaway.v1.teaching_pb2_grpc import TeachingServiceStub

_TEACHING_SECONDS = 3_600


class Teaching:
    def __init__(self, client: Session) -> None:
        self._client, self._stub = client, client.stub(TeachingServiceStub)

    def minimum_data(self, tolerance: float | None = None, count: int = 0) -> pb.FindMinimumDataResponse:
        """The fewest labelled samples that lose at most `tolerance` of accuracy, or else the best `count`."""
        request = pb.FindMinimumDataRequest(task=self._client.task, tolerance=tolerance, count=count)
        return self._client.call(self._stub.FindMinimumData, request, _TEACHING_SECONDS)

    def tree(self, leaves: int = 0) -> pb.TeachTreeResponse:
        """A small decision tree that is taught by the task's teacher, drawn as SVG."""
        request = pb.TeachTreeRequest(task=self._client.task, leaves=leaves)
        return self._client.call(self._stub.TeachTree, request, _TEACHING_SECONDS)

    def check_unstarted(self) -> None:
        status = self._client.stub(ReportServiceStub).GetStatus
        try:
            samples = self._client.call(status, GetStatusRequest(task=self._client.task)).samples
        except NotFound:
            return
        if samples:
            raise Conflict(
                f"The task {self._client.task!r} has samples already. Give the new one another name."
            )

    def start_from(self, folder: Path, source: str) -> ImportReport:
        """Start this client's task from class folders of chosen images.

        None is held out for audit, as they are no random draw, and each is needed.
        """
        self.check_unstarted()
        level = None if (folder / LABELS_FILE).exists() else 1
        return import_files(self._client, folder, class_level=level, source=source, never_audit=True)
