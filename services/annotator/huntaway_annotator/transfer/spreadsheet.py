"""CSV that a spreadsheet opens safely: no cell of people's text can run as a formula."""

import codecs
import csv
import io
import re
from collections.abc import Iterable, Iterator, Sequence
from datetime import datetime

Cell = str | int | float | datetime | None
Row = Sequence[Cell]

# Text that only looks guarded gets an apostrophe too, so that taking one off always restores it.
_FORMULA = re.compile(r"'*[=+\-@\t\r]")
_CHUNK_CHARACTERS = 2**18


def write(rows: Iterable[Row]) -> Iterator[bytes]:
    """The file, in chunks."""
    # Without this mark, Excel misreads every letter outside ASCII.
    text = io.StringIO(newline="")
    text.write(codecs.BOM_UTF8.decode())
    writer = csv.writer(text)
    for row in rows:
        writer.writerow(map(_guarded, row))
        if text.tell() > _CHUNK_CHARACTERS:
            yield text.getvalue().encode()
            text.seek(0)
            text.truncate()
    yield text.getvalue().encode()


def unguarded(cell: str) -> str:
    """The text that `write` was given."""
    return cell[1:] if cell.startswith("'") and _FORMULA.match(cell) else cell


def time_text(time: datetime) -> str:
    return time.isoformat(timespec="milliseconds").replace("+00:00", "Z")


def _guarded(cell: Cell) -> Cell:
    if isinstance(cell, datetime):
        return time_text(cell)
    return f"'{cell}" if isinstance(cell, str) and _FORMULA.match(cell) else cell
