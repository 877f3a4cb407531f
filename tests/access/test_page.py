"""Signing in to the page from another machine."""

import asyncio
import os
import subprocess
import time

import httpx
import pytest
from playwright.sync_api import expect
from starlette.responses import StreamingResponse

from huntaway.rpc import rates
from huntaway.rpc.endpoint import Endpoint
from huntaway.store import tokens
from huntaway.v1.tokens_pb2 import ROLE_EDGE
from huntaway_annotator.web import sessions
from huntaway_annotator.web.access import Access
from tests.access.rigs import OWN_TOKEN, edge_token, https
from tests.annotator.browsing import Person, chromium
from tests.annotator.pictures import parts, upload, wait_until_ranked
from tests.support import eventually, program


def trusting(authority, home):
    """The environment of a browser into which the server's authority has been imported."""
    (store := home / ".pki" / "nssdb").mkdir(parents=True)
    for arguments in (["-N", "--empty-password"], ["-A", "-n", "Huntaway", "-t", "C,,", "-i", authority]):
        subprocess.run([program("certutil"), "-d", f"sql:{store}", *arguments], check=True)
    return os.environ | {"HOME": str(home)}


def test_a_person_signs_in_with_their_link_labels_under_their_name_and_signs_out(up, holder, tmp_path):
    ann = holder("annotator", "bench")
    ids = upload(up, "bench", parts(3))
    with (
        chromium(env=trusting(up.home.tls / "authority.pem", tmp_path)) as browser,
        ann.client("bench") as client,
    ):
        wait_until_ranked(client, ids)
        person = Person(browser, up, "", link=ann.link)
        page = person.page
        assert page.url.startswith("https://")
        expect(page.locator("#person")).to_have_text(ann.name)
        expect(page.locator("#task option")).to_have_text(["bench"])
        assert ann.secret not in page.url
        person.tile(person.batch()[0]).click()
        person.choose("widget")
        person.confirm()
        (labelled, *_) = eventually(lambda: list(client.samples(labelled=True)))
        assert labelled.label.person == ann.name
        for view in ("Classes", "Library"):
            person.open(view)
            expect(page.get_by_role("main")).to_contain_text("widget")
            expect(person.button("Delete")).to_have_count(0)
        person.button("Retract…").click()
        expect(page.get_by_label("Given by").locator("option")).to_have_text([ann.name])
        person.press("Escape")
        page.locator("#person").click()
        page.get_by_role("button", name="Sign out").click()
        expect(page.get_by_role("heading")).to_have_text(["You are not signed in"])
        assert person.errors == []


def test_a_session_ends_with_its_token_and_cannot_be_forged(up, owner, holder):
    ann, admin = holder("annotator"), holder("admin")
    with https(up) as browser:
        cookie = browser.get(ann.link).headers["set-cookie"]
        assert all(part in cookie for part in ("__Host-", "HttpOnly", "Secure", "SameSite=lax"))
        assert ann.secret not in cookie
        assert browser.get("/api/v1/GetCaller").json()["name"] == ann.name
        assert browser.post("/sign-out", headers={"sec-fetch-site": "cross-site"}).status_code == 403
        forged = cookie.partition(";")[0].replace(
            tokens.digest_of(ann.secret), tokens.digest_of(admin.secret)
        )
        with https(up, headers={"cookie": forged}) as forger:
            assert forger.get("/").status_code == 401
        owner.tokens.revoke(ann.name)
        eventually(lambda: browser.get("/api/v1/GetCaller").status_code == 401)
        assert "revoked" in browser.get(ann.link).text


def test_an_edges_token_signs_nobody_in(up, holder):
    with https(up) as browser:
        answer = browser.get("/", params={"token": holder("edge").secret})
    assert (answer.status_code, "set-cookie" in answer.headers) == (403, False)


@pytest.mark.parametrize("host", ["rebound.example", "127.0.0.1@rebound.example", "127.0.0.1:x", "[", ""])
def test_a_foreign_or_malformed_host_is_refused(holder, host):
    with holder("admin").http() as http:
        assert http.get("/", headers={"host": host}).status_code == 421


def behind_access(store, app, use):
    """Run `use` with a client of the app, which the real middleware guards."""

    async def run():
        endpoint = Endpoint("127.0.0.1:0", OWN_TOKEN, store.database)
        transport = httpx.ASGITransport(Access(app, endpoint, []))
        async with endpoint.keyring.following(), httpx.AsyncClient(transport=transport) as http:
            http.base_url = "http://localhost"
            return await use(http)

    return asyncio.run(run())


def test_past_the_rate_http_says_when_to_try_again(store, monkeypatch):
    monkeypatch.setitem(rates.RATES, ROLE_EDGE, rates.Rate(per_second=1e-4, burst=0))
    headers = {"authorization": f"Bearer {edge_token(store.database)}"}
    answer = behind_access(store, None, lambda http: http.post("/api/v1/GetStatus", headers=headers))
    assert (answer.status_code, answer.headers["retry-after"]) == (429, "1")


def test_a_sign_in_runs_out(store, monkeypatch):
    async def use(http):
        await http.get("/", params={"token": OWN_TOKEN})
        cookie = {"cookie": "; ".join(f"{name}={value}" for name, value in http.cookies.items())}
        statuses = [(await http.get("/", headers=cookie)).status_code]
        later = time.time() + sessions.SIGN_IN_SECONDS + 1
        monkeypatch.setattr(time, "time", lambda: later)
        return [*statuses, (await http.get("/", headers=cookie)).status_code]

    assert behind_access(store, StreamingResponse([b""]), use) == [200, 401]


def test_revoking_leaves_a_download_unfinished(store):
    headers = [(b"host", b"localhost"), (b"authorization", f"Bearer {edge_token(store.database)}".encode())]
    scope = {"type": "http", "method": "GET", "path": "/api/v1/ExportImages", "headers": headers}
    sent = []

    async def endless():
        yield b"first"
        with store.database.writing() as connection:
            tokens.revoke(connection, "gate")
        await asyncio.Event().wait()

    async def send(message):
        sent.append(message)

    async def run():
        endpoint = Endpoint("127.0.0.1:0", OWN_TOKEN, store.database)
        async with endpoint.keyring.following():
            await Access(StreamingResponse(endless()), endpoint, [])(scope, asyncio.Queue().get, send)

    asyncio.run(run())
    assert [(each["body"], each["more_body"]) for each in sent[1:]] == [(b"first", True)]
