"""A Camtrap DP package, whose observations.csv has the labels and whose media.csv has the paths."""

from itertools import islice

from huntaway.errors import InvalidInput
from huntaway_annotator.transfer import sheet_lines
from huntaway_annotator.transfer.path_index import names_an_image
from huntaway_annotator.transfer.sheet_lines import SEPARATORS, Line

_PLACE = ("filepath", "filename", "deploymentid")


def joined(observations: str, media: bytes) -> list[Line] | None:
    """The two as one table. None if the first is not a table of observations."""
    observed = _rows(observations, "observationid", "mediaid", "observationtype")
    if observed is None:
        return None
    files = _rows(sheet_lines.decode(media), "mediaid", "filepath")
    if files is None:
        raise InvalidInput("These are Camtrap DP observations. Put their package's media.csv beside them.")
    # A hosted file's address need not end in its name.
    by_id = {
        row.get("mediaid"): row if names_an_image(row.get("filepath", "")) else row | {"filepath": ""}
        for row in files.values()
    }
    # An event's animal may have left before its last picture, so an event's label is not each picture's.
    pictured = {number: row for number, row in observed.items() if row.get("mediaid", "") not in ("", "NA")}
    if not pictured:
        raise InvalidInput(
            "These observations describe events, and don't say which of an event's pictures show the animal. "
            "Export observations at the level of media."
        )
    lines = [Line(1, [*_PLACE, "label"])]
    for number, row in pictured.items():
        file = by_id.get(row["mediaid"]) or {"filename": row["mediaid"]}
        kind = row.get("observationtype", "").replace("unknown", "unclassified")
        species = row.get("scientificname", "")
        label = kind if species in ("", "NA") else species
        lines.append(Line(number, [*(file.get(column, "") for column in _PLACE), label]))
    return lines


def _rows(text: str, *required: str) -> dict[int, dict[str, str]] | None:
    """By line number and heading. None if the first line lacks a required heading."""
    for separator in SEPARATORS:
        headings = next(sheet_lines.read(text, separator, strict=False), Line(0, [])).headings
        if set(required).issubset(headings):
            lines = islice(sheet_lines.read(text, separator), 1, None)
            return {line.number: dict(zip(headings, line.cells, strict=False)) for line in lines}
    return None
