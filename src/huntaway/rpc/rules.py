"""Who may do what. A call declares it in its proto, and whatever declares nothing is refused."""

import functools
from dataclasses import dataclass

from google.protobuf import descriptor_pool
from google.protobuf.message import Message

from huntaway.errors import Forbidden
from huntaway.names import task_name
from huntaway.rpc.callers import Caller, role_name
from huntaway.rpc.declarations import field_holding, option, task_fields, tasks_in
from huntaway.v1 import options_pb2 as options
from huntaway.v1.common_pb2 import REASON_IMPORTED
from huntaway.v1.ingest_pb2 import ReportEdgeRequest, UploadSamplesRequest
from huntaway.v1.review_pb2 import RetractLabelsRequest
from huntaway.v1.tokens_pb2 import ROLE_ADMIN, ROLE_ANNOTATOR, ROLE_EDGE, ROLE_SERVICE, Role

_SERVICES = frozenset({ROLE_SERVICE})
_ADMINS = _SERVICES | {ROLE_ADMIN}
_PEOPLE = _ADMINS | {ROLE_ANNOTATOR}
_EDGES = _ADMINS | {ROLE_EDGE}
_ROLES = {
    options.ACCESS_SERVICES: _SERVICES,
    options.ACCESS_ADMINS: _ADMINS,
    options.ACCESS_PEOPLE: _PEOPLE,
    options.ACCESS_EDGES: _EDGES,
    options.ACCESS_ANY_TOKEN: _PEOPLE | _EDGES,
}


@dataclass(frozen=True)
class Rule:
    roles: frozenset[Role.ValueType]
    any_task: bool = False


def _own_labels_only(caller: Caller, request: RetractLabelsRequest) -> None:
    if caller.role == ROLE_ANNOTATOR:
        if request.submission_id and not request.person:
            request.person = caller.name
        if request.person != caller.name:
            raise Forbidden(f"{caller.name!r} may retract only the labels given by {caller.name!r}.")


def _no_imports(caller: Caller, request: UploadSamplesRequest) -> None:
    """Imported samples are never shed, so they would let a camera's token fill the disk."""
    if caller.role == ROLE_EDGE and any(each.origin.reason == REASON_IMPORTED for each in request.samples):
        raise Forbidden("An edge's token may not import.")


def _own_sources_only(caller: Caller, request: ReportEdgeRequest) -> None:
    """An edge uploads nothing until it has reported, so one deleted task would hold up its others."""
    if own := [each for each in request.sources if caller.sees(task_name(each.task))]:
        request.ClearField("sources")
        request.sources.extend(own)


OPEN = Rule(frozenset())
"""Needs no token."""
PAGE = "page"
"""Stands for a service in the names of the HTTP routes that are not calls."""

_SIGNED_IN = Rule(_PEOPLE, any_task=True)
# gRPC's own services, whose protos are not ours to add to.
_STANDARD = {
    "/grpc.health.v1.Health/Check": OPEN,
    "/grpc.health.v1.Health/Watch": Rule(_PEOPLE | _EDGES, any_task=True),
    "/grpc.health.v1.Health/List": Rule(_SERVICES),
    "/grpc.reflection.v1alpha.ServerReflection/ServerReflectionInfo": _SIGNED_IN,
}


@functools.lru_cache(maxsize=1_000)
def rule_of(name: str) -> Rule | None:
    """For a name such as /huntaway.v1.ReviewService/GetBatch, or one of the page's routes."""
    if name.startswith(f"{PAGE}/"):
        return _SIGNED_IN
    try:
        method = descriptor_pool.Default().FindMethodByName(name.removeprefix("/").replace("/", "."))
    except KeyError:
        return _STANDARD.get(name)
    roles = _ROLES.get(option(method, options.access))
    return Rule(roles, option(method, options.any_task)) if roles else _STANDARD.get(name)


def check_role(caller: Caller, name: str) -> Rule:
    """This much can be told before the request has been read."""
    rule = rule_of(name)
    if rule is None:
        raise Forbidden(f"Nobody may call {name}, as it has no rule. Its proto must give `option (access)`.")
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
        if isinstance(request, ReportEdgeRequest):
            _own_sources_only(caller, request)
        _check_tasks(caller, request)
    if isinstance(request, Message) and (actor := field_holding(request.DESCRIPTOR, options.HOLDS_CALLER)):
        setattr(request, actor, caller.name)
    if isinstance(request, RetractLabelsRequest):
        _own_labels_only(caller, request)
    if isinstance(request, UploadSamplesRequest):
        _no_imports(caller, request)


def _check_tasks(caller: Caller, request: object) -> None:
    if not (isinstance(request, Message) and task_fields(request.DESCRIPTOR)):
        refused = "the whole server"
    elif others := [task for task in map(task_name, tasks_in(request)) if not caller.sees(task)]:
        refused = repr(min(others)[:200])
    else:
        return
    allowed = ", ".join(map(repr, sorted(caller.tasks)))
    raise Forbidden(f"The token {caller.name!r} is limited to {allowed}, and this call is about {refused}.")
