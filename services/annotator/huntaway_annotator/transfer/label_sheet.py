"""Reading labels from a CSV file, as people, spreadsheets and other labelling tools save one.

The separator, the column of paths and the header are found by looking for the imported images' names.
"""

import re
from collections import defaultdict
from collections.abc import Collection, Iterable, Sequence
from dataclasses import dataclass, field
from itertools import islice

from huntaway.errors import InvalidInput
from huntaway_annotator.labels.class_book import spelling
from huntaway_annotator.transfer import camtrap_dp, label_columns, sheet_lines
from huntaway_annotator.transfer.path_index import PathIndex, has_folder, names_an_image
from huntaway_annotator.transfer.sheet_lines import SEPARATORS, Line, heading

MOST_PROBLEMS = 100
# Enough to tell the columns apart.
_ROWS_SURVEYED = 1_000
_LONGEST_QUOTE = 300
_PATH_HEADINGS = ("file", "filename", "path", "filepath", "image", "photo", "name", "id")
# Columns that hold the start of a path, outermost first. Timelapse's "Folder" is above its "RelativePath".
_ROOT_HEADINGS = ("rootfolder", "absolutepath")
_FOLDER_HEADINGS = (
    *_ROOT_HEADINGS,
    *("path", "filepath", "directory", "dir", "folder", "folderpath", "foldername"),
    *("subfolder", "subdirectory", "relativepath"),
)
_PLACE_HEADING = re.compile("station|site|cam|deployment|location")
_UNSURE = (
    " Other cameras' files have such names too. If it is the same folder, cut it from the table's paths."
)


@dataclass
class Sheet:
    # By path.
    labels: dict[str, str] = field(default_factory=dict)
    # A line for each of the first rows that gave no label, and how many more there are.
    problems: list[str] = field(default_factory=list)
    unlisted_problems: int = 0
    # Where the table's paths have the imported folder, if that is not where it is.
    moved_from: str = ""

    def report(self, line: Line, problem: str) -> None:
        if len(self.problems) < MOST_PROBLEMS:
            self.problems.append(f"{_where(line)} {problem}")
        else:
            self.unlisted_problems += 1


def read_labels(data: bytes, paths: Sequence[str], folder: str = "", media: bytes = b"") -> Sheet:
    """`paths` are relative to `folder`. `media` is the media.csv that lies beside a Camtrap DP table."""
    text, index = sheet_lines.decode(data), PathIndex(paths, folder)
    lines = camtrap_dp.joined(text, media)
    if lines is None:
        lines = list(sheet_lines.read(text, _separator(text, index)))
    score, path_column = _path_column(lines, index)
    if not score:
        raise InvalidInput(
            "No row of the file of labels has both the name of one of the images and another column. "
            "It must be a CSV file, with a column of paths and a column of labels."
        )
    return _Table(lines, path_column, index).read()


def _separator(text: str, index: PathIndex) -> str:
    present = [each for each in SEPARATORS if each in text] or [","]
    if len(present) == 1:
        return present[0]
    return max(present, key=lambda each: _path_column(sheet_lines.read(text, each, strict=False), index)[0])


def _path_column(lines: Iterable[Line], index: PathIndex) -> tuple[tuple[int, ...], int]:
    """The column in which the most cells name an image, after its score. The score is empty if none does."""
    named = (
        [(column, cell) for column, cell in enumerate(line.cells) if cell and index.named(cell)]
        for line in lines
        if len(line.cells) > 1
    )
    hits = defaultdict(list)
    for row in islice(filter(None, named), _ROWS_SURVEYED):
        for column, cell in row:
            hits[column].append(cell)

    def score(column: int) -> tuple[int, ...]:
        cells = hits[column]
        # Where images are called 1.jpg, 2.jpg and so on, row numbers and class numbers name them too.
        with_suffix = sum(map(names_an_image, cells))
        on_disk = [cell for cell in cells if "://" not in cell]
        return with_suffix, len(set(on_disk)), any(map(has_folder, on_disk)), len(set(cells)), -column

    return max(((score(column), column) for column in hits), default=((), 0))


class _Table:
    def __init__(self, lines: Sequence[Line], path_column: int, index: PathIndex) -> None:
        self._index, self._path_column = index, path_column
        start = next((number for number, line in enumerate(lines) if self._is_data(line)), len(lines))
        above = [number for number in range(start) if len(lines[number].filled) > 1]
        # Rows for videos or for missing files may lie between the header and the first image.
        at = max(above, key=lambda number: (self._is_header(lines[number]), number), default=None)
        self._header = Line(0, []) if at is None else lines[at]
        self._rows = [line for line in lines[start if at is None else at + 1 :] if not self._repeats(line)]
        self._folder_columns = self._find_folder_columns()
        self._rooted = any(self._header.headings[each] in _ROOT_HEADINGS for each in self._folder_columns)
        taken = {path_column, *self._folder_columns}
        named = [line for line in self._rows if index.named(line.cell(path_column))]
        self._labels, label_at = label_columns.find(self._header, named, taken)
        self._place_columns = self._find_place_columns(taken | label_at)

    def read(self) -> Sheet:
        paths = [self._path(line) for line in self._rows]
        sheet = Sheet(moved_from=self._index.relocate(paths))
        is_missing = label_columns.missing_values(self._header)
        # Tools write a row for each object, with other columns. In a plain list, a second label is a slip.
        plain = all(len(line.cells) <= 2 for line in self._rows)
        first: dict[str, Line] = {}
        mixed = set()
        for line, written in zip(self._rows, paths, strict=True):
            given = self._labels(line)
            if not given or not (path := self._image(sheet, line, written, given)):
                continue
            labels = [label for label in given if not is_missing(label)]
            if not labels:
                sheet.report(line, f"has no label for {path}, only {_quoted(given[0])}.")
            for label in labels:
                earlier, kept = first.setdefault(path, line), sheet.labels.setdefault(path, label)
                if _spelling(line, label) != spelling(kept) and path not in mixed:
                    both = f"labels {path} {label!r}, but line {earlier.number} labels it {kept!r}."
                    if plain and earlier is not line:
                        raise InvalidInput(f"{_where(line)} {both} Keep one.")
                    sheet.report(line, f"{both} It gets neither.")
                    mixed.add(path)
        sheet.labels = {path: label for path, label in sheet.labels.items() if path not in mixed}
        return sheet

    def _image(self, sheet: Sheet, line: Line, written: str, labels: Sequence[str]) -> str | None:
        """The one image that a row names. Otherwise the sheet is told why there is none."""
        if any("\n" in each and any(map(names_an_image, re.split("[,;\t|\r\n]", each))) for each in labels):
            raise InvalidInput(
                f"{_where(line)} ends a label that swallows other rows. Look above it for a stray quote."
            )
        if self._header.cells and any(line.cells[len(self._header.cells) :]):
            sheet.report(line, "has more cells than the header. Put quotes around text that has a separator.")
            return None
        places = [line.cell(column) for column in self._place_columns if line.cell(column)]
        found = self._index.find(written, places)
        if len(found) > 1:
            either = " or ".join(found[:2])
            raise InvalidInput(
                f"{_where(line)} names {_quoted(written)}, which could be {either}. Say which."
            )
        if not found:
            at = "".join(f" in {_quoted(place)}" for place in places)
            hint = "".join(f" {each} is in another folder." for each in self._index.named(written)[:1])
            hint += _UNSURE if hint and self._index.may_have_moved else ""
            sheet.report(line, f"names {_quoted(written)}{at}, which is not among the images.{hint}")
        return found[0] if found else None

    def _path(self, line: Line) -> str:
        folders = [
            line.cell(column) for column in self._folder_columns if line.cell(column) not in ("", "NA")
        ]
        return "/" * self._rooted + "/".join([*folders, line.cell(self._path_column)])

    def _is_data(self, line: Line) -> bool:
        # The heading "image" also names the file image.jpg.
        cell = line.cell(self._path_column)
        return names_an_image(cell) or bool(self._index.named(cell) and not label_columns.is_header(line))

    def _is_header(self, line: Line) -> bool:
        return label_columns.is_header(line) or heading(line.cell(self._path_column)) in _PATH_HEADINGS

    def _repeats(self, line: Line) -> bool:
        """Whether it is the header again, as in files that were joined."""
        header = self._header.cells
        if line.cells != header and len(line.cells) == len(header) and set(line.cells) == set(header):
            raise InvalidInput(f"{_where(line)} puts the columns in another order. Import the parts apart.")
        return line.cells == header

    def _find_folder_columns(self) -> list[int]:
        """Those whose cells go before the file's name, in order."""
        headings, rows = self._header.headings, self._rows[:_ROWS_SURVEYED]
        nested = any(has_folder(line.cell(self._path_column)) for line in rows)
        columns = [
            headings.index(name)
            for name in (("absolutepath",) if nested else _FOLDER_HEADINGS)
            if name in headings and headings.index(name) != self._path_column
        ]
        # If nothing else can be the label, a folder's name is.
        spare = len(self._header.filled) > len(columns) + 1
        return [each for each in columns if spare and not any(names_an_image(row.cell(each)) for row in rows)]

    def _find_place_columns(self, taken: Collection[int]) -> list[int]:
        """Those that name a folder that the file lies in, as a column of stations does."""
        bare = [(line, path) for line in self._rows if not has_folder(path := self._path(line))]

        def names_a_place(column: int, name: str) -> bool:
            # A count may happen to be a folder's number.
            numbered = _PLACE_HEADING.search(name)
            cells = ((line.cell(column), path) for line, path in bare)
            return any(
                (numbered or not cell.isdigit())
                and self._index.is_folder(cell)
                and self._index.find(path, [cell])
                for cell, path in cells
            )

        return [
            column
            for column, name in enumerate(self._header.headings)
            if column not in taken and name not in label_columns.HEADINGS and names_a_place(column, name)
        ]


def _spelling(line: Line, label: str) -> str:
    try:
        return spelling(label)
    except InvalidInput as error:
        raise InvalidInput(f"{_where(line)}: {error}") from None


def _where(line: Line) -> str:
    return f"Line {line.number} of the file of labels"


def _quoted(cell: str) -> str:
    return repr(cell[:_LONGEST_QUOTE])
