"""Where a service listens, and what it needs to know whom to let in."""

from dataclasses import dataclass, field

import grpc

from huntaway.rpc.channels import connect
from huntaway.store.database import Database


@dataclass(frozen=True)
class Door:
    address: str
    # The services' own token.
    token: str = field(repr=False)
    # Holds the named tokens. Without it, only the services' token is let in.
    database: Database | None = None

    def connect(self, address: str) -> grpc.Channel:
        """A channel to another service."""
        return connect(address, self.token)
