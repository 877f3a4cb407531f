"""Who may do what: one table, for every gRPC method and HTTP route. Whatever is not in it is refused."""

import functools
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass
from typing import Any

from google.protobuf.descriptor import Descriptor, FieldDescriptor
from google.protobuf.message import Message

from huntaway.errors import Forbidden
from huntaway.names import task_name
from huntaway.rpc.callers import Caller, role_name
from huntaway.v1.common_pb2 import REASON_IMPORTED
from huntaway.v1.tokens_pb2 import ROLE_ADMIN, ROLE_ANNOTATOR, ROLE_EDGE, ROLE_SERVICE, Role

SERVICES = frozenset({ROLE_SERVICE})
ADMINS = SERVICES | {ROLE_ADMIN}
PEOPLE = ADMINS | {ROLE_ANNOTATOR}
EDGES = ADMINS | {ROLE_EDGE}


@dataclass(frozen=True)
class Rule:
    roles: frozenset[Role.ValueType]
    # A request that names no task is about the whole server, and a limited token may not make it.
    # Set this if it tells nothing of other tasks.
    any_task: bool = False
    # Checks or changes a named token's request.
    vet: Callable[[Caller, Any], None] | None = None


def _under_own_name(caller: Caller, request: Any) -> None:
    request.person = caller.name


def _own_labels_only(caller: Caller, request: Any) -> None:
    if caller.role == ROLE_ANNOTATOR:
        if request.submission_id and not request.person:
            request.person = caller.name
        if request.person != caller.name:
            raise Forbidden(f"{caller.name!r} may retract only the labels given by {caller.name!r}.")


def _no_imports(caller: Caller, request: Any) -> None:
    """Imported samples are never shed, so they would let a camera's token fill the disk."""
    if caller.role == ROLE_EDGE and any(each.origin.reason == REASON_IMPORTED for each in request.samples):
        raise Forbidden("An edge's token may not import.")


OPEN = Rule(frozenset())
"""Needs no token."""
PAGE = "page"
"""Stands for a service in the names of the HTTP routes that are not calls."""

_SERVICE, _ADMIN, _PERSON, _EDGE = map(Rule, (SERVICES, ADMINS, PEOPLE, EDGES))
_SIGNED_IN = Rule(PEOPLE, any_task=True)
_ANY_TOKEN = Rule(PEOPLE | EDGES, any_task=True)


def _each(rule: Rule, *methods: str) -> dict[str, Rule]:
    return dict.fromkeys(methods, rule)


# By service and method. One rule for a whole service covers its future methods, so it suits only strict ones.
RULES: Mapping[str, Rule | Mapping[str, Rule]] = {
    "Health": {"Check": OPEN, "Watch": _ANY_TOKEN, "List": _SERVICE},
    "ServerReflection": {"ServerReflectionInfo": _SIGNED_IN},
    # The selector's
    "IngestService": {
        "UploadSamples": Rule(EDGES, vet=_no_imports),
        **_each(_EDGE, "UploadSightings", "ReportEdge"),
    },
    "SelectorService": _SERVICE,
    # The trainer's
    "ReleaseService": _each(_EDGE, "WatchReleases", "FetchFile"),
    "TrainerService": _SERVICE,
    # The annotator's
    PAGE: _each(_SIGNED_IN, "index", "reference", "files", "openapi", "unknown call", "sign out"),
    "DirectoryService": {"LocateServices": _ANY_TOKEN},
    "ReviewService": {
        **_each(Rule(PEOPLE, vet=_under_own_name), "GetBatch", "SubmitLabels"),
        **_each(_PERSON, "RenewLease", "ReturnBatch"),
        "RetractLabels": Rule(PEOPLE, vet=_own_labels_only),
    },
    "ClassifierService": {"ClassifyImage": _PERSON},
    "LibraryService": {
        **_each(_PERSON, "ListSamples", "GetSamples", "ListFilters", "ListDoubts", "GetImage", "GetImages"),
        "DeleteSamples": _ADMIN,
    },
    "ClassService": {
        **_each(_PERSON, "ListClasses", "CreateClass"),
        **_each(_ADMIN, "RenameClass", "MergeClasses", "DeleteClass"),
    },
    "TaskService": {"ListTasks": _SIGNED_IN, **_each(_ADMIN, "CreateTask", "SetStrategy")},
    "ReportService": _each(_PERSON, "GetStatus", "GetProgress", "CountSightings"),
    "ImportService": {
        "PlanImport": Rule(ADMINS, any_task=True),
        "ImportImages": Rule(ADMINS, vet=_under_own_name),
    },
    "ExportService": _each(_ADMIN, "ExportTable", "ExportImages", "ExportModel"),
    "HistoryService": {
        **_each(_PERSON, "ListReleases", "ListReleaseLabels", "CompareReleases", "GetReleaseSettings"),
        **_each(_ADMIN, "RollBack", "PinRelease", "UnpinRelease", "ApproveRelease", "SetReleaseSettings"),
    },
    "TrainingService": {"ListTrainings": _PERSON, **_each(_ADMIN, "StartTraining", "CancelTraining")},
    "TeachingService": _ADMIN,
    "TokenService": {"GetCaller": _SIGNED_IN, **_each(_ADMIN, "ListTokens", "CreateToken", "RevokeToken")},
}


def rule_of(name: str) -> Rule | None:
    """For a name such as /huntaway.v1.ReviewService/GetBatch. The package may be left out."""
    service, _, method = name.removeprefix("/").partition("/")
    rules = RULES.get(service.rpartition(".")[2], {})
    return rules if isinstance(rules, Rule) else rules.get(method)


def check_role(caller: Caller, name: str) -> Rule:
    """This much can be told before the request has been read."""
    rule = rule_of(name)
    if rule is None:
        raise Forbidden(f"Nobody may call {name}, as it has no rule.")
    if caller.role not in rule.roles:
        what = "open the page" if name.startswith(f"{PAGE}/") else f"call {name.rpartition('/')[2]}"
        raise Forbidden(
            f"The token {caller.name!r} has the role {role_name(caller.role)}, which may not {what}."
        )
    return rule


def check_request(caller: Caller, rule: Rule, request: object) -> None:
    """Hold a named token to its tasks, and put its name wherever the request says who is acting."""
    if not caller.name:
        return
    if caller.tasks and not rule.any_task:
        _check_tasks(caller, request)
    if isinstance(request, Message) and "by" in request.DESCRIPTOR.fields_by_name:
        setattr(request, "by", caller.name)  # noqa: B010
    if rule.vet:
        rule.vet(caller, request)


def _check_tasks(caller: Caller, request: object) -> None:
    if not (isinstance(request, Message) and _task_fields(request.DESCRIPTOR)):
        refused = "the whole server"
    elif others := {*map(task_name, _tasks_in(request))} - caller.tasks:
        refused = repr(min(others)[:200])
    else:
        return
    allowed = ", ".join(map(repr, sorted(caller.tasks)))
    raise Forbidden(f"The token {caller.name!r} is limited to {allowed}, and this call is about {refused}.")


def _tasks_in(message: Message) -> Iterator[str]:
    for field in _task_fields(message.DESCRIPTOR):
        value = getattr(message, field.name)
        if field.is_repeated:
            for each in value:
                yield from _tasks_in(each) if field.message_type else [each]
        elif not field.message_type:
            yield value
        elif message.HasField(field.name):
            yield from _tasks_in(value)


@functools.cache
def _task_fields(message: Descriptor) -> tuple[FieldDescriptor, ...]:
    """Those that name a task, or hold a message that does."""
    return tuple(
        field
        for field in message.fields
        if (_task_fields(field.message_type) if field.message_type else field.name.split("_")[-1] == "task")
    )
