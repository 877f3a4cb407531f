"""Reading labels from a CSV file, as people and spreadsheets save one.

The separator, the column of paths and the header are found by looking for the imported images' names.
"""

import csv
import io
import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import islice

from huntaway.errors import InvalidInput
from huntaway_annotator.labels.class_book import spelling
from huntaway_annotator.transfer.path_index import PathIndex, names_an_image
from huntaway_annotator.transfer.spreadsheet import unguarded

_SEPARATORS = ",;\t|"
_LABEL_HEADINGS = ("label", "labels", "class", "classes", "classname", "labelname", "category", "species")
# Enough to tell the columns apart.
_ROWS_SURVEYED = 1_000


@dataclass(frozen=True)
class _Line:
    number: int
    cells: list[str]

    def __getitem__(self, column: int) -> str:
        return self.cells[column] if column < len(self.cells) else ""

    @property
    def headings(self) -> list[str]:
        return [re.sub(r"[\W_]", "", cell.casefold()) for cell in self.cells]

    @property
    def filled(self) -> set[int]:
        return {column for column, cell in enumerate(self.cells) if cell}


def read_labels(data: bytes, paths: Sequence[str]) -> tuple[dict[str, str], list[str]]:
    """The label of each path that has one, and a line of text for each row that names none of the paths."""
    try:
        text = data.decode("utf-8-sig")
    except UnicodeDecodeError:
        raise InvalidInput('The file of labels is not UTF-8 text. Save it as "CSV UTF-8".') from None
    index = PathIndex(paths)
    separator, path_column = _layout(text, index)
    lines = _lines(text, separator)
    start = next(
        (number for number, line in enumerate(lines) if _is_data(line, path_column, index)), len(lines)
    )
    label_column = _label_column(lines[:start], lines[start:], path_column)
    headers = {(line[path_column], line[label_column]) for line in lines[:start]}
    rows = [
        line
        for line in lines[start:]
        if line[label_column] and (line[path_column], line[label_column]) not in headers
    ]
    return _match(rows, index, path_column, label_column)


def _layout(text: str, index: PathIndex) -> tuple[str, int]:
    """The separator and the column under which the most cells name an image."""
    scores: dict[tuple[str, int], tuple[int, int, int]] = {}
    for separator in _SEPARATORS:
        lines = _lines(text, separator, strict=False)
        named = (
            [(column, cell) for column, cell in enumerate(line.cells) if index.find(cell)]
            for line in lines
            if len(line.cells) > 1
        )
        found = [hit for hits in islice(filter(None, named), _ROWS_SURVEYED) for hit in hits]
        # Where images are called 1.jpg, 2.jpg and so on, row numbers and class numbers name them too.
        with_suffix = Counter(column for column, cell in found if names_an_image(cell))
        for column, count in Counter(column for column, _ in set(found)).items():
            scores[separator, column] = with_suffix[column], count, -column
    if not scores:
        raise InvalidInput(
            "No row of the file of labels has both the name of one of the images and another column. "
            "It needs a column of paths and a column of labels."
        )
    return max(scores, key=scores.__getitem__)


def _lines(text: str, separator: str, strict: bool = True) -> list[_Line]:
    """The rows that hold anything. With the wrong separator, a good file may not parse."""
    reader = csv.reader(io.StringIO(text, newline=""), delimiter=separator, skipinitialspace=True)
    lines = []
    try:
        for cells in reader:
            if any(cell.strip() for cell in cells):
                lines.append(_Line(reader.line_num, [unguarded(cell.strip()) for cell in cells]))
    except csv.Error as error:
        if strict:
            raise InvalidInput(f"Line {reader.line_num} of the file of labels is not CSV: {error}.") from None
    return lines


def _is_data(line: _Line, path_column: int, index: PathIndex) -> bool:
    # The heading "image" also names the file image.jpg.
    is_header = not set(line.headings).isdisjoint(_LABEL_HEADINGS)
    return names_an_image(line[path_column]) or bool(index.find(line[path_column]) and not is_header)


def _label_column(above: Sequence[_Line], rows: Sequence[_Line], path_column: int) -> int:
    for line in reversed(above):
        for heading in _LABEL_HEADINGS:
            columns = {column for column, each in enumerate(line.headings) if each == heading} - {path_column}
            if len(columns) > 1:
                raise InvalidInput(f"The file of labels has two columns headed {heading!r}. Remove one.")
            if columns:
                return columns.pop()
    others = set().union(*(line.filled for line in rows)) - {path_column}
    if len(others) != 1:
        raise InvalidInput(
            f"The file of labels has {len(others)} columns beside its paths. "
            'Head the one with the labels "label".'
        )
    return others.pop()


def _match(
    rows: Sequence[_Line], index: PathIndex, path_column: int, label_column: int
) -> tuple[dict[str, str], list[str]]:
    first: dict[str, _Line] = {}
    problems = []
    for line in rows:
        where, written, label = (
            f"Line {line.number} of the file of labels",
            line[path_column],
            line[label_column],
        )
        found = index.find(written)
        if "\n" in label and any(map(names_an_image, re.split(f"[{_SEPARATORS}\r\n]", label))):
            raise InvalidInput(
                f"{where} ends a label that swallows other rows. Look above it for a stray quote."
            )
        if not found:
            problems.append(f"{where} names {written!r}, which is not among the images.")
        elif len(found) > 1:
            raise InvalidInput(
                f"{where} names {written!r}, which could be {found[0]} or {found[1]}. Say which."
            )
        elif spelling((earlier := first.setdefault(found[0], line))[label_column]) != spelling(label):
            raise InvalidInput(
                f"{where} labels {found[0]} {label!r}, but line {earlier.number} labels it "
                f"{earlier[label_column]!r}. Keep one."
            )
    return {path: line[label_column] for path, line in first.items()}, problems
