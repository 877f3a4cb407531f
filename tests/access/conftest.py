import itertools

import pytest

from huntaway.client import Client
from tests.access.rigs import Holder
from tests.running import Up
from tests.support import free_port


@pytest.fixture(scope="package")
def up(tmp_path_factory):
    """Open as it is to other machines, with TLS, but on an address that only this one can reach."""
    home = tmp_path_factory.mktemp("access") / "home"
    with Up(home, "--no-camera", "--listen", "127.0.0.1", port=free_port(5)) as running:
        yield running


@pytest.fixture(scope="package")
def owner(up):
    """A client with the server's own token."""
    with Client(up.server.annotator, up.server.token, person="owner") as client:
        yield client


@pytest.fixture(scope="package")
def holder(up, owner):
    """Makes a token, and its tasks."""
    numbers = itertools.count()

    def make(role, *tasks):
        for task in tasks:
            with Client(up.server.annotator, up.server.token, task) as client:
                client.create_task()
        return Holder(up, owner.tokens.create(f"{role} {next(numbers)}", role, tasks))

    return make
