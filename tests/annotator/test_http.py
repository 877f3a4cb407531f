import re
from http.client import HTTPConnection

import httpx
import pytest

from huntaway.rpc.server_address import find_server
from huntaway_annotator.operations import TABLE
from huntaway_annotator.web.calls import MAX_BODY_BYTES, path_of


@pytest.fixture
def stranger(up):
    with httpx.Client(base_url=up.url, timeout=120, trust_env=False) as opened:
        yield opened


@pytest.fixture
def signed_in(up, stranger):
    stranger.get("/", params={"token": up.server.token})
    return stranger


def test_the_link_signs_in_and_leaves_the_token_nowhere(up, stranger):
    answer = stranger.get("/", params={"token": up.server.token, "task": "a b"})
    assert (answer.status_code, answer.headers["location"]) == (303, "/?task=a+b")
    assert "HttpOnly" in answer.headers["set-cookie"]
    assert up.server.token not in answer.headers["set-cookie"] + up.log.read_text()
    page = stranger.get("/")
    assert page.status_code == 200
    assert "default-src 'none'" in page.headers["content-security-policy"]


@pytest.mark.parametrize(
    "headers",
    [
        {"origin": "http://127.0.0.1:1"},
        {"origin": "null"},
        {"sec-fetch-site": "cross-site"},
        {"sec-fetch-site": "same-site"},
    ],
)
def test_another_site_cannot_use_the_cookie(up, signed_in, headers):
    assert signed_in.post("/api/v1/ListTasks", headers={"origin": up.url}).status_code == 200
    assert signed_in.post("/api/v1/ListTasks", headers=headers).status_code == 403


def test_a_foreign_host_name_is_refused(http):
    assert http.get("ListTasks", headers={"host": "localhost:1"}).status_code == 200
    assert http.get("ListTasks", headers={"host": "rebound.example"}).status_code == 421


def test_a_call_that_changes_anything_cannot_be_a_get(client, http):
    assert http.get("CreateClass", params={"task": client.task, "name": "x"}).status_code == 404
    assert len(client.classes()) == 2


@pytest.mark.parametrize(
    "body",
    [
        b"{",
        b"[1]",
        b"7",
        b"\xff",
        b'{"tsak": ""}',
        b'{"page": "x"}',
        b'{"page_size": -1}',
        b'{"since": "May"}',
        b"[" * 100_000,
    ],
    ids=lambda body: repr(body[:20]),
)
def test_a_malformed_request_gets_one_line(http, body):
    answer = http.post("ListSamples", content=body)
    assert (answer.status_code, answer.json()["code"]) == (400, "INVALID_ARGUMENT")
    assert "\n" not in answer.json()["message"]


def test_an_unknown_task_is_not_found_by_any_call(http):
    for operation in TABLE:
        about_a_task = "task" in operation.method.input_type.fields_by_name
        if (
            about_a_task
            and operation.reads_only
            and operation.method.name not in ("ExportTable", "ExportModel")
        ):
            answer = http.get(operation.method.name, params={"task": "absent"})
            assert (answer.status_code, "'absent'" in answer.json()["message"]) == (404, True)


def test_an_oversized_request_is_refused_before_it_is_read(up):
    connection = HTTPConnection("127.0.0.1", up.port)
    headers = {"authorization": f"Bearer {up.server.token}", "content-length": MAX_BODY_BYTES + 1}
    connection.request("POST", "/api/v1/ImportImages", headers=headers)
    assert b"limit" in connection.getresponse().read()
    connection.close()


def test_the_openapi_document_describes_every_call(up, http):
    answer = http.get(f"{up.url}/api/openapi.json")
    document = answer.json()
    assert list(document["paths"]) == [path_of(operation) for operation in TABLE]
    assert set(re.findall(r"#/components/schemas/(\w+)", answer.text)) == set(
        document["components"]["schemas"]
    )
    size = document["components"]["schemas"]["GetBatchRequest"]["properties"]["size"]
    assert (size["type"], size["description"][:11]) == ("integer", "At most 200")


def test_one_address_leads_to_the_other_services(up, monkeypatch):
    monkeypatch.setenv("HUNTAWAY_SERVER", up.server.annotator)
    monkeypatch.setenv("HUNTAWAY_TOKEN", up.server.token)
    assert find_server(up.home) == up.server
