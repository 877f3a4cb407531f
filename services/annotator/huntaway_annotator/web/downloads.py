"""An export's stream as one download: a CSV file, or a ZIP archive of several files."""

import io
import zipfile
from collections.abc import Iterable, Iterator
from itertools import chain, groupby
from typing import Any
from urllib.parse import quote

from google.protobuf.descriptor import Descriptor
from starlette.responses import StreamingResponse

from huntaway.names import task_name
from huntaway.v1 import exports_pb2
from huntaway_annotator.transfer import file_names

CSV = "text/csv"
ZIP = "application/zip"


def media_type(part: Descriptor) -> str:
    return ZIP if "path" in part.fields_by_name else CSV


def response(request: Any, parts: Iterator[Any], kind: str) -> StreamingResponse:
    # Taken before the response starts, so that a refusal still gets its status code.
    every = chain([next(parts)], parts)
    name = quote(file_names.escape(f"{task_name(request.task)}-{_name(request)}"), safe="")
    return StreamingResponse(
        _zipped(every) if kind == ZIP else (part.chunk for part in every),
        headers={"content-disposition": f"attachment; filename*=UTF-8''{name}"},
        media_type=kind,
    )


def _name(request: Any) -> str:
    if isinstance(request, exports_pb2.ExportTableRequest):
        return exports_pb2.Table.Name(request.table).removeprefix("TABLE_").lower() + ".csv"
    return "model.zip" if isinstance(request, exports_pb2.ExportModelRequest) else "images.zip"


def _zipped(parts: Iterable[Any]) -> Iterator[bytes]:
    pipe = _Pipe()
    # Images don't compress, but some unzippers can read a streamed file only if it is marked as deflated.
    with zipfile.ZipFile(pipe, "w", zipfile.ZIP_DEFLATED, compresslevel=0) as archive:
        for path, group in groupby(parts, lambda part: part.path):
            archive.writestr(path, b"".join(part.chunk for part in group))
            yield pipe.drain()
    yield pipe.drain()


class _Pipe(io.RawIOBase):
    """A file that cannot seek, so that `zipfile` writes each byte once."""

    def __init__(self) -> None:
        self._written = bytearray()

    def write(self, data: Any) -> int:
        self._written += data
        return len(data)

    def drain(self) -> bytes:
        written, self._written = self._written, bytearray()
        return bytes(written)
