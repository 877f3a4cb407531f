"""A stream as one download: a file, or a ZIP archive of several files."""

import io
import zipfile
from collections.abc import Iterable, Iterator
from itertools import chain, groupby
from operator import attrgetter
from typing import Any
from urllib.parse import quote

from google.protobuf.descriptor import MethodDescriptor
from starlette.responses import StreamingResponse

from huntaway.names import task_name
from huntaway.rpc.declarations import field_holding, option, tasks_in
from huntaway.v1.options_pb2 import HOLDS_BODY, HOLDS_PATH, file_name
from huntaway_annotator.transfer import file_names


def response(method: MethodDescriptor, request: Any, parts: Iterator[Any], kind: str) -> StreamingResponse:
    # Taken before the response starts, so that a refusal still gets its status code.
    every = chain([next(parts)], parts)
    body, path = (field_holding(method.output_type, what) for what in (HOLDS_BODY, HOLDS_PATH))
    name = quote(file_names.escape(_name(method, request)), safe="")
    return StreamingResponse(
        _zipped(map(attrgetter(path, body), every)) if path else map(attrgetter(body), every),
        headers={"content-disposition": f"attachment; filename*=UTF-8''{name}"},
        media_type=kind,
    )


def _name(method: MethodDescriptor, request: Any) -> str:
    # An enum's values start with its own name, as TABLE_LABELS does.
    enums = {
        field.name: field.enum_type.values_by_number[value].name.partition("_")[2].lower()
        for field, value in request.ListFields()
        if field.enum_type and not field.is_repeated
    }
    return "-".join([*map(task_name, tasks_in(request)), option(method, file_name).format_map(enums)])


def _zipped(parts: Iterable[tuple[str, bytes]]) -> Iterator[bytes]:
    pipe = _Pipe()
    # Images don't compress, but some unzippers can read a streamed file only if it is marked as deflated.
    with zipfile.ZipFile(pipe, "w", zipfile.ZIP_DEFLATED, compresslevel=0) as archive:
        for path, group in groupby(parts, lambda part: part[0]):
            archive.writestr(path, b"".join(chunk for _, chunk in group))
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
