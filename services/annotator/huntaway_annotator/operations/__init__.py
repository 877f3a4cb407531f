"""The API: one module for each proto file, and one function for each of its calls.

A function takes the backend and a request, and returns or yields responses. gRPC and HTTP both serve `TABLE`.
"""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

from google.protobuf.descriptor import MethodDescriptor
from google.protobuf.descriptor_pb2 import MethodOptions

from huntaway.v1 import (
    classes_pb2,
    classifier_pb2,
    exports_pb2,
    imports_pb2,
    library_pb2,
    reports_pb2,
    review_pb2,
    tasks_pb2,
)
from huntaway_annotator.backend import Backend
from huntaway_annotator.operations import (
    classes,
    classifier,
    exports,
    imports,
    library,
    reports,
    review,
    tasks,
)


@dataclass(frozen=True)
class Operation:
    method: MethodDescriptor
    function: Callable[[Backend, Any], Any]

    @property
    def reads_only(self) -> bool:
        return self.method.GetOptions().idempotency_level == MethodOptions.NO_SIDE_EFFECTS


_FUNCTIONS: dict[str, Callable[[Backend, Any], Any]] = {
    "GetBatch": review.get_batch,
    "RenewLease": review.renew_lease,
    "ReturnBatch": review.return_batch,
    "SubmitLabels": review.submit_labels,
    "RetractLabels": review.retract_labels,
    "ClassifyImage": classifier.classify_image,
    "ListSamples": library.list_samples,
    "GetSamples": library.get_samples,
    "ListFilters": library.list_filters,
    "ListDoubts": library.list_doubts,
    "GetImage": library.get_image,
    "GetImages": library.get_images,
    "DeleteSamples": library.delete_samples,
    "ListClasses": classes.list_classes,
    "CreateClass": classes.create_class,
    "RenameClass": classes.rename_class,
    "MergeClasses": classes.merge_classes,
    "DeleteClass": classes.delete_class,
    "ListTasks": tasks.list_tasks,
    "CreateTask": tasks.create_task,
    "SetStrategy": tasks.set_strategy,
    "GetStatus": reports.get_status,
    "GetProgress": reports.get_progress,
    "CountSightings": reports.count_sightings,
    "PlanImport": imports.plan_import,
    "ImportImages": imports.import_images,
    "ExportTable": exports.export_table,
    "ExportImages": exports.export_images,
    "ExportModel": exports.export_model,
}
_PROTOS = (
    review_pb2,
    classifier_pb2,
    library_pb2,
    classes_pb2,
    tasks_pb2,
    reports_pb2,
    imports_pb2,
    exports_pb2,
)

TABLE = tuple(
    Operation(method, _FUNCTIONS[method.name])
    for proto in _PROTOS
    for service in proto.DESCRIPTOR.services_by_name.values()
    for method in service.methods
)
