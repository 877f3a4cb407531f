"""Where a table keeps its labels, and how it writes them."""

import json
import re
from collections.abc import Callable, Collection, Sequence
from typing import Any

from huntaway.errors import InvalidInput
from huntaway_annotator.transfer.sheet_lines import Line, heading

Labels = Callable[[Line], list[str]]
"""The labels that a row gives."""

# The likeliest first.
HEADINGS = (
    *("label", "labels", "class", "classes", "classname", "labelname", "category", "species"),
    *("commonname", "vernacularname", "scientificname", "speciesname", "categoryname"),
    *("choice", "choices", "tag", "tags", "answer", "prediction"),
)
_VIA_HEADINGS = ("fileattributes", "regionattributes")
_RANKS = {"order", "family", "genus"}
_OUR_HEADINGS = {"sampleid", "inherited"}
# What spreadsheets, R, pandas, databases and labelling tools write for no value. "Na" and "none" are names.
_MISSING = re.compile(
    r"NA|NaN|nan|NAN|NULL|null|<NA>|\\N|-+|\?|#[A-Z/0]+[!?]|#N/A|#NV"
    r"|(?i:n/a|undefined|unlabell?ed|unclassified|no cv result|cv needed|cv failed)"
)
_SPLIT = re.compile(r"(?i)train(ing)?|test|val(id(ation)?)?|validate|unassigned|")
_NUMBER = re.compile(r"-?[\d.]*")
_FLAG = re.compile(r"[01]([.,]0*)?([eE]\+0+)?|")
_BOX_NUMBERS = 4


def find(header: Line, rows: Sequence[Line], taken: Collection[int]) -> tuple[Labels, set[int]]:
    """How to read the rows' labels, and from which columns. `header` may have no cells."""
    headings = ["" if column in taken else each for column, each in enumerate(header.headings)]
    if via := [column for column, each in enumerate(headings) if each in _VIA_HEADINGS]:
        return _via(rows, via), set(via)
    if name := _likeliest(headings):
        if headings.count(name) > 1:
            raise InvalidInput(f"The file of labels has two columns headed {name!r}. Remove one.")
        return _headed(headings, name), {headings.index(name)}
    others = sorted(set().union(*(line.filled for line in rows)).difference(taken))

    def all_like(pattern: re.Pattern[str], columns: Sequence[int]) -> list[int]:
        return [each for each in columns if all(pattern.fullmatch(line.cell(each)) for line in rows)]

    if len(others) > 1 and header.cells and not header.cell(0):
        # pandas and R number the rows in a first column with no heading.
        others = [column for column in others if column]
    flags = sorted(header.filled.union(others).difference(taken))
    if header.cells and len(flags) > 1 and all_like(_FLAG, flags) == flags:
        # Roboflow has a column for each class.
        return lambda line: [header.cell(each) for each in flags if line.cell(each)[:1] == "1"], set(flags)
    if len(others) > 1 and not header.cells:
        # Vertex AI has no header, and may have a split before the path and a box after the label.
        numbers = all_like(_NUMBER, others)
        beside = all_like(_SPLIT, others) + (numbers if len(numbers) >= _BOX_NUMBERS else [])
        others = [column for column in others if column not in beside]
    if len(others) != 1:
        raise InvalidInput(
            f"The file of labels has {len(others)} columns beside its paths. "
            'Head the one with the labels "label".'
        )
    return lambda line: _names(line.cell(others[0])), set(others)


def is_header(line: Line) -> bool:
    return not set(line.headings).isdisjoint(HEADINGS + _VIA_HEADINGS)


def missing_values(header: Line) -> Callable[[str], object]:
    """Says which labels stand for none. In an export of ours, each is really a class's name."""
    return (lambda _: False) if _OUR_HEADINGS.issubset(header.headings) else _MISSING.fullmatch


def _likeliest(headings: Collection[str]) -> str | None:
    skipped = set()
    if not _RANKS.isdisjoint(headings):
        # In a taxonomy, the class is Mammalia, and the species is half a name that blanks lack.
        skipped = {"class", "species"} if "commonname" in headings else {"class"}
    return next((name for name in HEADINGS if name in headings and name not in skipped), None)


def _headed(headings: Sequence[str], name: str) -> Labels:
    column = headings.index(name)
    if _OUR_HEADINGS.issubset(headings):
        return lambda line: [line.cell(column)] if line.cell(column) else []
    if name == "labelname" and "confidence" in headings:
        # In Open Images, a confidence of 0 says that the picture does not show this.
        confidence = headings.index("confidence")
        return lambda line: [] if line.cell(confidence) in ("0", "0.0") else _names(line.cell(column))
    return lambda line: _names(line.cell(column))


def _via(rows: Sequence[Line], columns: Sequence[int]) -> Labels:
    """VIA keeps the attributes of a file and of a region as JSON, under names that its user chose."""

    def attributes(line: Line) -> dict[str, Any]:
        both = (each for column in columns if isinstance(each := _parsed(line.cell(column)), dict))
        return {heading(name): value for each in both for name, value in each.items() if value}

    used = {name for line in rows for name in attributes(line)}
    name = _likeliest(used) or (min(used) if len(used) == 1 else None)
    if name is None:
        raise InvalidInput(
            f'The file of labels has {len(used)} attributes. Call the one with the labels "label".'
        )
    return lambda line: _listed(attributes(line).get(name))


def _names(cell: str) -> list[str]:
    return _listed(_parsed(cell))


def _parsed(cell: str) -> Any:
    """A cell's list or object, or else its text."""
    try:
        return json.loads(cell) if cell.startswith(('["', "[{", "[]", "{")) else cell
    except (ValueError, RecursionError):
        return cell


def _listed(value: Any, depth: int = 3) -> list[str]:
    """The names in a list, in Label Studio's choices or regions, or among VIA's ticked boxes."""
    if isinstance(value, dict):
        named = [each for key, each in value.items() if key.endswith(("labels", "choices"))]
        value = named[0] if named else [key for key, ticked in value.items() if ticked is True]
    if isinstance(value, list):
        return [name for each in value for name in _listed(each, depth - 1)] if depth else []
    return [] if value in (None, "") else [str(value)]
