"""TokenService."""

import base64
import hmac
import logging
import secrets

from huntaway.errors import Conflict, InvalidInput, NotFound
from huntaway.names import check_name, check_text
from huntaway.rpc.callers import CALLER, role_name
from huntaway.rpc.endpoint import SHORTEST_TOKEN
from huntaway.store import tokens
from huntaway.store.database import Connection
from huntaway.store.labelling import tasks
from huntaway.v1 import tokens_pb2 as pb
from huntaway_annotator import fields
from huntaway_annotator.backend import Backend

log = logging.getLogger(__name__)

CLUSTER_EDGES = "cluster-edges"
# Lets people and scanners tell a secret when they see one.
_SECRET_PREFIX = "hwt_"
_SECRET_BYTES = 24


def get_caller(_backend: Backend, _request: pb.GetCallerRequest) -> pb.GetCallerResponse:
    caller = CALLER.get()
    return pb.GetCallerResponse(name=caller.name, role=caller.role, tasks=sorted(caller.tasks))


def list_tokens(backend: Backend, _request: pb.ListTokensRequest) -> pb.ListTokensResponse:
    with backend.store.database.reading() as connection:
        return pb.ListTokensResponse(tokens=tokens.every(connection))


def create_token(backend: Backend, request: pb.CreateTokenRequest) -> pb.CreateTokenResponse:
    name = check_name("token's name", request.name)
    if request.role not in (pb.ROLE_EDGE, pb.ROLE_ANNOTATOR, pb.ROLE_ADMIN):
        raise InvalidInput("A token's role must be ROLE_EDGE, ROLE_ANNOTATOR or ROLE_ADMIN.")
    fields.check_count("tasks", request.tasks)
    secret = _secret(backend, request)
    with backend.store.database.writing() as connection:
        limited_to = sorted({tasks.get(connection, task).title for task in request.tasks})
        token = tokens.with_secret(connection, secret)
        if token is None:
            _check_free(connection, name)
            tokens.add(connection, secret, name, request.role, limited_to, CALLER.get().name)
            token = tokens.with_secret(connection, secret)
        elif token.HasField("revoked"):
            raise Conflict("This request_id made a token that has been revoked. Send a new one.")
    _log_change(f"created the {role_name(request.role)} token {name!r}")
    return pb.CreateTokenResponse(
        token=token,
        secret=secret,
        join=backend.public_addresses.join_string(secret, limited_to),
        link="" if request.role == pb.ROLE_EDGE else backend.public_addresses.link(secret),
    )


def revoke_token(backend: Backend, request: pb.RevokeTokenRequest) -> pb.RevokeTokenResponse:
    name = check_text("token's name", request.name)
    with backend.store.database.writing() as connection:
        if all(token.name != name for token in tokens.every(connection)):
            raise NotFound(f"There is no token {name!r}. `huntaway token list` shows their names.")
        tokens.revoke(connection, name)
    _log_change(f"revoked the token {name!r}")
    return pb.RevokeTokenResponse()


def register_edge_token(backend: Backend, secret: str) -> None:
    """Adopt a secret that an installer made for its edges, in place of its last. A revoked one stays so."""
    if len(secret) < SHORTEST_TOKEN:
        raise InvalidInput(f"HUNTAWAY_EDGE_TOKEN must be {SHORTEST_TOKEN} random characters or more.")
    with backend.store.database.writing() as connection:
        if not tokens.with_secret(connection, secret):
            tokens.revoke(connection, CLUSTER_EDGES)
            tokens.add(connection, secret, CLUSTER_EDGES, pb.ROLE_EDGE)


def _secret(backend: Backend, request: pb.CreateTokenRequest) -> str:
    """Only a hash is stored, so a request that comes again has to work out the same secret."""
    if not request.request_id:
        return _SECRET_PREFIX + secrets.token_urlsafe(_SECRET_BYTES)
    asked = CALLER.get().digest.encode() + request.SerializeToString(deterministic=True)
    derived = hmac.digest(backend.own_token.encode(), asked, "sha256")[:_SECRET_BYTES]
    return _SECRET_PREFIX + base64.urlsafe_b64encode(derived).decode()


def _check_free(connection: Connection, name: str) -> None:
    for taken in tokens.every(connection):
        if not taken.HasField("revoked") and taken.name.casefold() == name.casefold():
            raise Conflict(f"There is a token {taken.name!r} already. Revoke it, or choose another name.")


def _log_change(change: str) -> None:
    name = CALLER.get().name
    log.info("%s %s.", repr(name) if name else "The server's own token", change)
