"""What every part of the client shares: a channel, a task and a person."""

import getpass
import time
from collections.abc import Callable
from pathlib import Path
from typing import Self, TypeVar

import grpc

from huntaway.errors import Throttled
from huntaway.home import Home
from huntaway.names import task_name
from huntaway.rpc.channels import connect, translated_errors
from huntaway.rpc.server_address import find_server

Request = TypeVar("Request")
Response = TypeVar("Response")
Stub = TypeVar("Stub")

_THROTTLED_SECONDS = 0.5


class Session:
    def __init__(
        self, address: str, token: str, task: str = "", person: str = "", authority: str = ""
    ) -> None:
        self.task = task_name(task)
        # Empty unless a name was given.
        self.given_person = person
        self.address = address
        self._channel = connect(address, token, authority)

    @classmethod
    def find(cls, home: Path | None = None, task: str = "", person: str = "") -> Self:
        """Connect to the server that HUNTAWAY_JOIN or HUNTAWAY_SERVER names, or else to this machine's."""
        server = find_server(Home.find(home))
        return cls(server.annotator, server.token, task or server.task, person, server.authority)

    @property
    def person(self) -> str:
        return self.given_person or getpass.getuser()

    def close(self) -> None:
        self._channel.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def stub(self, kind: Callable[[grpc.Channel], Stub]) -> Stub:
        """Any of the annotator's services, given its generated stub class."""
        return kind(self._channel)

    def call(self, method: Callable[[Request], Response], request: Request) -> Response:
        """Call a stub's method, raising a failure as a `HuntawayError`. Past the token's rate, it waits."""
        while True:
            try:
                with translated_errors(self.address):
                    return method(request)
            except Throttled:
                time.sleep(_THROTTLED_SECONDS)
