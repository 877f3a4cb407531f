"""Where a Huntaway server's services are, and how to find out."""

import base64
import json
from dataclasses import astuple, dataclass, field
from pathlib import Path

from huntaway.environment import Environment
from huntaway.errors import InvalidInput, Unavailable
from huntaway.home import Home
from huntaway.rpc.channels import connect, is_plain, translated_errors
from huntaway.v1 import directory_pb2, directory_pb2_grpc

_JOIN_PREFIX = "hw1-"


@dataclass(frozen=True)
class Server:
    """Each service's gRPC address, as host:port, and what it takes to call them."""

    annotator: str
    selector: str
    trainer: str
    token: str = field(repr=False)
    # As `connect` takes it.
    authority: str = ""
    # The task to work on when none is named: the only one that the token is good for.
    task: str = ""

    @property
    def join_string(self) -> str:
        fields = json.dumps(astuple(self), separators=(",", ":"))
        return _JOIN_PREFIX + base64.urlsafe_b64encode(fields.encode()).decode().rstrip("=")

    @classmethod
    def from_join_string(cls, text: str) -> "Server":
        try:
            fields = json.loads(base64.urlsafe_b64decode(text.strip().removeprefix(_JOIN_PREFIX) + "=="))
            if isinstance(fields, list) and all(isinstance(each, str) for each in fields):
                return cls(*fields)
        except (ValueError, TypeError):
            pass
        raise InvalidInput(
            f"The join string is incomplete. Copy all of it again: it begins with {_JOIN_PREFIX}."
        )


def find_server(home: Home) -> Server:
    """The server that HUNTAWAY_JOIN or HUNTAWAY_SERVER names, or else the `up` of this data folder."""
    environment = Environment.read()
    if environment.join:
        return Server.from_join_string(environment.join)
    if environment.server:
        return _located(environment)
    try:
        return Server.from_join_string(home.server.read_text())
    except (FileNotFoundError, NotADirectoryError):
        raise Unavailable(
            f"No server has run in {home.path}. Start one with `huntaway up`, "
            "or put a join string in HUNTAWAY_JOIN."
        ) from None


def read_authority(path: str | Path | None) -> str:
    """As `connect` takes it."""
    if not path:
        return ""
    text = Path(path).read_text("ascii", errors="replace")
    if "-----BEGIN CERTIFICATE-----" not in text:
        raise InvalidInput(f"{path} is not a certificate in PEM form.")
    return text


def _located(environment: Environment) -> Server:
    address, token = environment.server, environment.token
    if not token:
        raise InvalidInput("HUNTAWAY_SERVER is set, but HUNTAWAY_TOKEN is not. Set both.")
    authority = read_authority(environment.authority)
    request = directory_pb2.LocateServicesRequest(public=not is_plain(address, authority))
    with connect(address, token, authority) as channel, translated_errors(address):
        found = directory_pb2_grpc.DirectoryServiceStub(channel).LocateServices(request, timeout=10)
    return Server(address, found.selector, found.trainer, token, authority)
