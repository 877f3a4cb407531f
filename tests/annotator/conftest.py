import itertools

import httpx
import pytest

from huntaway.client import Client
from tests.annotator import pictures
from tests.annotator.browsing import Person, chromium
from tests.running import Up
from tests.support import eventually


@pytest.fixture(scope="package")
def up(tmp_path_factory):
    with Up(tmp_path_factory.mktemp("annotator") / "home") as running:
        yield running


@pytest.fixture(scope="package")
def new_client(up):
    """Makes a client, by default of a new task."""
    numbers = itertools.count()
    clients = []

    def make(task=None, person="ann"):
        clients.append(Client(up.server.annotator, up.server.token, task or f"task {next(numbers)}", person))
        clients[-1].create_task()
        return clients[-1]

    yield make
    for each in clients:
        each.close()


@pytest.fixture
def client(new_client):
    return new_client()


@pytest.fixture
def store_noise(up, client):
    """Stores unrelated pictures in the client's task, and returns their ids."""
    seeds = itertools.count()

    def store(count, **origin):
        files = {f"{seed}.jpg": pictures.noise(seed) for seed in itertools.islice(seeds, count)}
        return pictures.upload(up, client.task, files, **origin)

    return store


@pytest.fixture(scope="package")
def taught(up, new_client):
    """A task with a release and audit labels, which tests share and so must not change."""
    client = new_client("taught")
    pictures.teach(up, client, labelled=36, pool=12)
    audits = pictures.parts(18, seed=2)
    ids = pictures.upload(up, client.task, audits, audit=True)
    client.submit({each: name.split("/")[0] for each, name in zip(ids, audits, strict=True)})
    eventually(lambda: client.progress().scores.accuracy.audit_labels == len(ids))
    return client


@pytest.fixture
def http(up):
    headers = {"authorization": f"Bearer {up.server.token}"}
    with httpx.Client(base_url=f"{up.url}/api/v1/", headers=headers, timeout=120, trust_env=False) as opened:
        yield opened


@pytest.fixture(scope="package")
def browser():
    with chromium() as launched:
        yield launched


@pytest.fixture
def visit(browser, up):
    """Opens the page on a client's task. The test fails if the page's own code throws."""
    people = []

    def open_page(client, view="review", **options):
        people.append(Person(browser, up, client.task, view, **options))
        return people[-1]

    yield open_page
    for person in people:
        person.leave()
    assert [error for person in people for error in person.errors] == []
