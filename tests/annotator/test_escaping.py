import csv
import io
from pathlib import PureWindowsPath

from hypothesis import example, given
from hypothesis import strategies as st

from huntaway.folder_walk import is_litter
from huntaway_annotator.transfer import file_names, spreadsheet

AWKWARD = st.lists(st.sampled_from([*"./\\%'=+-@ <é", "2F", "con", "__MACOSX"]), min_size=1).map("".join)


@given(AWKWARD)
@example("..")
@example("CON")
@example("labels.csv")
@example("a%2Fb")
def test_any_text_is_one_visible_folder_name_that_reads_back(text):
    name = file_names.escape(text)
    assert PureWindowsPath(name).parts == (name,)
    assert not is_litter(f"{name}/")
    assert name.lower() not in ("con", "labels.csv")
    assert file_names.unescape(name) == text


def test_a_persons_own_folder_names_are_left_alone():
    for name in ("100% café", "50%25", "a%20b"):
        assert file_names.unescape(name) == name


@given(AWKWARD)
@example("'=1+1")
def test_no_cell_is_a_formula_and_every_cell_reads_back(text):
    written = b"".join(spreadsheet.write([[text, -1]])).decode("utf-8-sig")
    ((cell, number),) = csv.reader(io.StringIO(written))
    assert cell[0] not in "=+-@"
    assert (spreadsheet.unguarded(cell), number) == (text, "-1")
