import pytest

from huntaway.errors import InvalidInput
from huntaway_annotator.transfer.import_plan import one_spelling_each
from huntaway_annotator.transfer.label_sheet import read_labels

PATHS = ["day 1/a.jpg", "day 1/é.PNG", "day 2/c.jpg"]
CLEAN = "path,label\nday 1/a.jpg,cat\nday 1/é.PNG,big dog\nday 2/c.jpg,cat\n"
LABELS = {"day 1/a.jpg": "cat", "day 1/é.PNG": "big dog", "day 2/c.jpg": "cat"}

SAVED_AS = {
    "clean": CLEAN,
    "semicolons": CLEAN.replace(",", ";"),
    "tabs": CLEAN.replace(",", "\t"),
    "BOM and CRLF": "\ufeff" + CLEAN.replace("\n", "\r\n"),
    "title": "Labels, May 2026\n\n" + CLEAN,
    "padded title": "Labels;;\n;;\n" + CLEAN.replace(",", ";").replace("\n", ";\n"),
    "blank rows": CLEAN.replace("\n", "\n\n,\n"),
    "backslashes": CLEAN.replace("/", "\\"),
    "spaces": CLEAN.replace(",", " , ").replace("\n", " \n "),
    "capitals": CLEAN.replace("path,label", "PATH,Label").replace("day 1/a.jpg", "DAY 1/A.JPG"),
    "quotes": '"path", "label"\n"a.jpg", "cat"\n"é.PNG", "big dog"\n"c.jpg", "cat"\n',
    "no header": CLEAN.partition("\n")[2],
    "other headings": CLEAN.replace("path,label", "Photo,Animal"),
    "repeated header": CLEAN + "path,label\n",
    "repeated row": CLEAN + "day 2/c.jpg,CAT\n",
    "absolute paths": CLEAN.replace("day", "C:\\Users\\me\\day"),
    "no suffixes": "id,label\na,cat\né,big dog\nc,cat\n",
    "decomposed accents": CLEAN.replace("é", "e\u0301"),
    "more columns": 'n,Class,notes,file\n1,cat,,a.jpg\n2,big dog,old,é.png\n3,cat,"x, y",c.jpg\n',
}


@pytest.mark.parametrize("text", SAVED_AS.values(), ids=SAVED_AS)
def test_a_sheet_as_people_save_it_gives_the_same_labels(text):
    assert read_labels(text.encode(), PATHS) == (LABELS, [])


@pytest.mark.parametrize(
    ("data", "cause"),
    [
        (CLEAN.encode("cp1252"), "not UTF-8"),
        (CLEAN.encode("utf-16"), "not UTF-8"),
        (b"", "column of paths"),
        (b"path,label\nother.jpg,cat\n", "column of paths"),
        (b"file,colour,size\na.jpg,red,big\n", "2 columns beside its paths"),
        (b"path,label,label\na.jpg,cat,dog\n", "two columns headed"),
        (b"path,label\na.jpg,cat\na.jpg,dog\n", "Line 3 .* but line 2"),
        (b'path,label\na.jpg,"cat\nc.jpg,dog\n', "stray quote"),
    ],
)
def test_an_ambiguous_sheet_is_refused_with_the_cause(data, cause):
    with pytest.raises(InvalidInput, match=cause):
        read_labels(data, PATHS)


def test_a_name_that_fits_two_images_is_refused():
    with pytest.raises(InvalidInput, match=r"could be x/a\.jpg or y/a\.jpg"):
        read_labels(b"a.jpg,cat\n", ["x/a.jpg", "y/a.jpg"])


def test_a_row_for_a_missing_image_is_listed_and_an_empty_label_is_none():
    labels, (problem,) = read_labels(b"path,label\ngone.jpg,cat\na.jpg,\nc.jpg,dog\n", PATHS)
    assert labels == {"day 2/c.jpg": "dog"}
    assert "Line 2" in problem
    assert "gone.jpg" in problem


def test_numbers_that_also_name_images_are_not_taken_for_paths():
    sheet = b"row,file,label\n1,2.jpg,1\n2,1.jpg,2\n"
    assert read_labels(sheet, ["1.jpg", "2.jpg"])[0] == {"2.jpg": "1", "1.jpg": "2"}
    sheet = b"label,id\n1,2\n2,1\n"
    assert read_labels(sheet, ["1.jpg", "2.jpg"])[0] == {"2.jpg": "1", "1.jpg": "2"}


def test_a_heading_that_also_names_an_image_is_not_a_row():
    assert read_labels(b"image,label\na.jpg,cat\n", ["a.jpg", "image.jpg"])[0] == {"a.jpg": "cat"}


def test_a_class_is_spelt_as_it_most_often_is():
    assert set(one_spelling_each({"a": "CAT ", "b": "cat", "c": "cat"}).values()) == {"cat"}
