"""The Python client. It needs only the base install."""

from huntaway.client.client import Client
from huntaway.client.importing import ImportReport

__all__ = ["Client", "ImportReport"]
