"""Keeping a browser signed in.

Browsers send a cookie to every port of a host, so it does not hold the token, which also opens gRPC. It holds
the token's digest and an expiry, signed with the server's own token. So it is good on any replica, ends with
the token, and cannot be made from a copy of the database.
"""

import hmac
import time

from starlette.requests import Request
from starlette.responses import RedirectResponse, Response

from huntaway.rpc.callers import Caller

SIGN_IN_SECONDS = 30 * 24 * 3_600


class Sessions:
    def __init__(self, key: str) -> None:
        self._key = key.encode()

    def digest(self, request: Request) -> str | None:
        """That of the token with which the browser signed in."""
        claim, _, signature = request.cookies.get(_cookie(request), "").rpartition(".")
        if not hmac.compare_digest(signature.encode(), self._signature(claim).encode()):
            return None
        digest, _, expiry = claim.partition(".")
        return digest if time.time() < int(expiry) else None

    def sign_in(self, request: Request, caller: Caller) -> Response:
        """Leads to the same address, without the token."""
        rest = request.url.remove_query_params("token").query
        claim = f"{caller.digest}.{int(time.time()) + SIGN_IN_SECONDS}"
        response = RedirectResponse(f"/?{rest}" if rest else "/", 303)
        return _with_cookie(request, response, f"{claim}.{self._signature(claim)}", SIGN_IN_SECONDS)

    def _signature(self, claim: str) -> str:
        return hmac.new(self._key, f"page session {claim}".encode(), "sha256").hexdigest()


def sign_out(request: Request) -> Response:
    return _with_cookie(request, Response(status_code=204), "", 0)


def _with_cookie(request: Request, response: Response, value: str, seconds: int) -> Response:
    secure = request.url.is_secure
    response.set_cookie(_cookie(request), value, seconds, secure=secure, httponly=True, samesite="lax")
    return response


def _cookie(request: Request) -> str:
    """Browsers let neither another host of the domain nor plain HTTP set one whose name begins __Host-."""
    return f"{'__Host-' if request.url.is_secure else ''}huntaway-{request.url.port or ''}"
