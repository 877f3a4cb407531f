"""The page's files. Their addresses change with their content, so that browsers can keep them."""

import hashlib
from pathlib import Path

from starlette.responses import HTMLResponse, Response
from starlette.routing import Mount, Route
from starlette.staticfiles import StaticFiles
from starlette.types import Scope

from huntaway.rpc.rules import PAGE

_FOLDER = Path(__file__).parent.parent / "page"


def routes() -> list[Route | Mount]:
    files = sorted(path for path in _FOLDER.rglob("*") if path.is_file())
    version = hashlib.sha256(b"".join(path.read_bytes() for path in files)).hexdigest()[:12]

    def document(path: str, file: str, name: str) -> Route:
        html = (_FOLDER / file).read_text("utf-8").replace("/VERSION/", f"/{version}/")
        return Route(path, lambda _request: HTMLResponse(html), name=f"{PAGE}/{name}")

    return [
        document("/", "index.html", "index"),
        document("/api/", "api.html", "reference"),
        Mount(f"/static/{version}", _LastingFiles(directory=_FOLDER), name=f"{PAGE}/files"),
    ]


class _LastingFiles(StaticFiles):
    async def get_response(self, path: str, scope: Scope) -> Response:
        response = await super().get_response(path, scope)
        response.headers["cache-control"] = "private, max-age=31536000, immutable"
        return response
