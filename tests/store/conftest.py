"""Each test that asks for `database`, `blobs` or `store` runs against every kind."""

import contextlib

import pytest

from huntaway.home import Home
from huntaway.store.labelling import tasks
from huntaway.store.store import Store


@pytest.fixture
def variables(request, tmp_path):
    """Gives the environment that names new stores of the given kinds."""
    with contextlib.ExitStack() as stack:

        def of(records="sqlite", files="folder"):
            named = {}
            if records == "postgres":
                postgres = request.getfixturevalue("postgres")
                named = postgres.fresh() | {"HUNTAWAY_BLOBS": f"file://{tmp_path}/blobs"}
                stack.callback(postgres.drop, named)
            return named if files == "folder" else named | request.getfixturevalue(files).fresh()

        yield of


@pytest.fixture
def opened(tmp_path):
    """Opens a store, as one more replica would, and closes it after the test."""
    with contextlib.ExitStack() as stack:

        def open_store(environment, home="home"):
            store = Store.open(Home(tmp_path / home), environment)
            stack.callback(store.database.close)
            return store

        yield open_store


@pytest.fixture(params=["sqlite", "postgres"])
def environment(request, variables):
    return variables(request.param)


@pytest.fixture
def store(environment, opened):
    made = opened(environment)
    with made.database.writing() as connection:
        tasks.create(connection, "default")
    return made


@pytest.fixture
def replica(store, environment, opened):
    """The same store, with connections and locks of its own."""
    return opened(environment)


@pytest.fixture
def database(store):
    return store.database


@pytest.fixture(params=["folder", "minio", "seaweed"])
def blobs(request, variables, opened):
    return opened(variables(files=request.param)).blobs
