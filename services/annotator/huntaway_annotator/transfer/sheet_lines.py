"""The lines of a CSV file that hold anything."""

import csv
import io
import re
from collections.abc import Iterator
from typing import NamedTuple

from huntaway.errors import InvalidInput
from huntaway_annotator.transfer.spreadsheet import unguarded

SEPARATORS = ",;\t|"


class Line(NamedTuple):
    number: int
    cells: list[str]

    def cell(self, column: int) -> str:
        return self.cells[column] if column < len(self.cells) else ""

    @property
    def headings(self) -> list[str]:
        return [heading(cell) for cell in self.cells]

    @property
    def filled(self) -> set[int]:
        return {column for column, cell in enumerate(self.cells) if cell}


def heading(cell: str) -> str:
    """The same for `Common name`, `common_name` and `commonName`."""
    return re.sub(r"[\W_]", "", cell.casefold())


def decode(data: bytes) -> str:
    try:
        return data.decode("utf-8-sig")
    except UnicodeDecodeError:
        raise InvalidInput('The file of labels is not UTF-8 text. Save it as "CSV UTF-8".') from None


def read(text: str, separator: str, strict: bool = True) -> Iterator[Line]:
    """With the wrong separator, a good file may not parse. Unless `strict`, it then ends early."""
    reader = csv.reader(io.StringIO(text, newline=""), delimiter=separator, skipinitialspace=True)
    try:
        for cells in reader:
            if any(tidied := [unguarded(cell.strip()) for cell in cells]):
                yield Line(reader.line_num, tidied)
    except csv.Error as error:
        if strict:
            raise InvalidInput(f"Line {reader.line_num} of the file of labels is not CSV: {error}.") from None
