"""Who is let in: only a holder of the token, under our own name, and never at another site's bidding."""

import hmac
from collections.abc import Sequence

from starlette.datastructures import MutableHeaders
from starlette.requests import Request
from starlette.responses import HTMLResponse, RedirectResponse, Response
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from huntaway.errors import InvalidInput, Unauthenticated
from huntaway_annotator.web.failures import failure

_LOOPBACK = ("localhost", "127.0.0.1", "::1")
_SIGN_IN_SECONDS = 30 * 24 * 3_600
_HEADERS = {
    "content-security-policy": (
        "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self' data:; connect-src 'self'; "
        "base-uri 'none'; form-action 'none'; frame-ancestors 'none'; require-trusted-types-for 'script'"
    ),
    "cross-origin-resource-policy": "same-origin",
    "referrer-policy": "same-origin",
    "x-content-type-options": "nosniff",
    "cache-control": "no-store",
}
_SIGNED_OUT = """<!doctype html><html lang="en"><meta name="color-scheme" content="light dark">
<meta name="viewport" content="width=device-width"><title>Huntaway</title>
<main><h1>You are not signed in</h1><p>Open the link that <code>huntaway up</code> printed.</p></main>"""


class Access:
    def __init__(self, app: ASGIApp, token: str, host_names: Sequence[str]) -> None:
        self._app = app
        self._token = token
        self._host_names = {name.lower() for name in (*_LOOPBACK, *host_names)}
        # Browsers send a cookie to every port of a host, so it is not the token, which also opens gRPC.
        self._session = hmac.new(token.encode(), b"page session", "sha256").hexdigest()

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        async def send_with_headers(message: Message) -> None:
            if message["type"] == "http.response.start":
                headers = MutableHeaders(scope=message)
                for name, value in _HEADERS.items():
                    headers.setdefault(name, value)
            await send(message)

        await (self._turn_away(Request(scope)) or self._app)(scope, receive, send_with_headers)

    def _turn_away(self, request: Request) -> Response | None:
        host = request.headers.get("host", "").lower()
        name, port = _split(host)
        if name not in self._host_names:
            return failure(
                InvalidInput(f"This server is not {name!r}. If it should be, add --page-name."), 421
            )
        is_call = request.scope["path"].startswith("/api/v1/")
        if is_call and _from_another_site(request, host):
            return failure(Unauthenticated("Other sites may not call this server."), 403)
        cookie = f"huntaway-{port}"
        if request.scope["path"] == "/" and _same(request.query_params.get("token"), self._token):
            return self._sign_in(request, cookie)
        if _same(request.headers.get("authorization"), f"Bearer {self._token}"):
            return None
        if _same(request.cookies.get(cookie), self._session):
            return None
        if is_call:
            return failure(Unauthenticated("The token is missing or wrong."))
        return HTMLResponse(_SIGNED_OUT, 401)

    def _sign_in(self, request: Request, cookie: str) -> Response:
        rest = request.url.remove_query_params("token").query
        response = RedirectResponse(f"/?{rest}" if rest else "/", 303)
        response.set_cookie(
            cookie,
            self._session,
            _SIGN_IN_SECONDS,
            secure=request.url.is_secure,
            httponly=True,
            samesite="lax",
        )
        return response


def _split(host: str) -> tuple[str, str]:
    name, _, port = host.rpartition(":")
    return (name.strip("[]"), port) if port.isdecimal() else (host.strip("[]"), "")


def _from_another_site(request: Request, host: str) -> bool:
    """Another port of this host counts as one, although the cookie's SameSite lets it through."""
    origin = request.headers.get("origin", f"http://{host}").lower()
    site = request.headers.get("sec-fetch-site", "none")
    return origin.partition("://")[2] != host or site not in ("same-origin", "none")


def _same(given: str | None, secret: str) -> bool:
    return hmac.compare_digest((given or "").encode(), secret.encode())
