"""A task's images as class folders, with the labels.csv that lets an import read them back."""

from collections.abc import Iterator
from pathlib import PureWindowsPath

from huntaway import images
from huntaway.client.folders import LABELS_FILE
from huntaway.v1.exports_pb2 import ExportImagesRequest
from huntaway_annotator import file_names, spreadsheet, tables
from huntaway_annotator.backend import Backend

# Leaves room for a sample's id and a suffix.
_MAX_STEM_BYTES = file_names.MAX_BYTES - 32


def files(backend: Backend, request: ExportImagesRequest) -> Iterator[tuple[str, bytes]]:
    """The path and content of each file."""
    taken: set[str] = set()
    wanted = set(request.sample_ids)
    rows: list[spreadsheet.Row] = [("path", *tables.LABEL_COLUMNS, "original_path")]
    for book, page in tables.sample_pages(backend, request.task):
        for row in page:
            if (request.labelled_only and not row.class_id) or (wanted and row.id not in wanted):
                continue
            original = backend.store.blobs.get(row.image)
            data, suffix = (
                (original, images.suffix(original)) if request.originals else images.portable(original)
            )
            folder = file_names.escape(book.present(row.class_id).name) + "/" if row.class_id else ""
            path = folder + _stem(row.id, row.path)
            while (path + suffix).casefold() in taken:
                path += f"-{row.id}"
            path += suffix
            taken.add(path.casefold())
            rows.append((path, *tables.label_cells(book, row), row.path))
            yield path, data
    yield LABELS_FILE, b"".join(spreadsheet.write(rows))


def _stem(sample_id: int, original_path: str | None) -> str:
    # A Windows path splits at either kind of slash.
    stem = file_names.escape(PureWindowsPath(original_path or "").stem.strip())
    return stem if 0 < len(stem.encode()) <= _MAX_STEM_BYTES else str(sample_id)
