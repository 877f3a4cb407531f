"""Where a Huntaway server's services are, and how to find out."""

import base64
import json
import os
from dataclasses import asdict, dataclass, field

from huntaway.errors import InvalidInput, Unavailable
from huntaway.home import Home
from huntaway.rpc.channels import connect, translated_errors
from huntaway.v1 import directory_pb2, directory_pb2_grpc

_JOIN_PREFIX = "hw1-"


@dataclass(frozen=True)
class Server:
    """Each service's gRPC address, as host:port, and the token to call them with."""

    annotator: str
    selector: str
    trainer: str
    token: str = field(repr=False)

    @property
    def join_string(self) -> str:
        return _JOIN_PREFIX + base64.urlsafe_b64encode(json.dumps(asdict(self)).encode()).decode()

    @classmethod
    def from_join_string(cls, text: str) -> "Server":
        try:
            return cls(**json.loads(base64.urlsafe_b64decode(text.strip().removeprefix(_JOIN_PREFIX))))
        except (ValueError, TypeError):
            raise InvalidInput("The join string is incomplete. Copy all of it again.") from None


def find_server(home: Home) -> Server:
    """The server that HUNTAWAY_SERVER and HUNTAWAY_TOKEN name, or else the `up` of this data folder."""
    if address := os.environ.get("HUNTAWAY_SERVER"):
        token = os.environ.get("HUNTAWAY_TOKEN")
        if not token:
            raise InvalidInput("HUNTAWAY_SERVER is set, but HUNTAWAY_TOKEN is not. Set both.")
        with connect(address, token) as channel, translated_errors(address):
            found = directory_pb2_grpc.DirectoryServiceStub(channel).LocateServices(
                directory_pb2.LocateServicesRequest(), timeout=10
            )
        return Server(address, found.selector, found.trainer, token)
    try:
        return Server.from_join_string(home.server.read_text())
    except (FileNotFoundError, NotADirectoryError):
        raise Unavailable(
            f"No server has run in {home.path}. Start one with `huntaway up`, "
            "or name one with HUNTAWAY_SERVER and HUNTAWAY_TOKEN."
        ) from None
