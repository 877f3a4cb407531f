"""`huntaway teach` on folders."""

import json

import pytest

from huntaway_cli.main import main
from tests.annotator.pictures import parts, write
from tests.running import SMALL_BACKBONE
from tests.support import dataset


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    return write(tmp_path_factory.mktemp("parts"), parts(60))


@pytest.fixture
def teach(capsys):
    """Runs it, and returns its JSON, or else its error."""

    def run(*arguments):
        failed = main(["teach", *map(str, arguments), "--json"])
        output = capsys.readouterr()
        return output.err if failed else json.loads(output.out)

    return run


def test_teachers_are_compared_on_digits_with_a_table_and_plots(teach, tmp_path):
    options = ["--classes", 3, 5, "--steps", 150, "--rate", 1, "--seeds", 2, "--output", tmp_path]
    passive, *taught = teach("compare", dataset("mnist"), *options)["methods"].values()
    assert len(taught) == 3
    assert all(
        each["steps_to_goal"] <= 50 and each["final_accuracy"] > passive["final_accuracy"] for each in taught
    )
    assert {path.name for path in tmp_path.iterdir()} == {
        "steps.csv",
        "accuracy-by-step.png",
        "accuracy-by-time.png",
    }


def test_a_cnn_is_taught_grouped_classes(teach, folder):
    kinds = sorted(path.name for path in folder.iterdir())
    options = ["--steps", 12, "--rate", 0.03, "--batch", 4, "--seeds", 1, "--teacher", "surrogate"]
    report = teach(
        "compare", folder, "--learner", "cnn", "--classes", kinds[0], "+".join(kinds[1:]), *options
    )
    assert (list(report["methods"]), report["steps"], report["batch"]) == (["passive", "surrogate"], 12, 4)


def test_the_minimum_of_a_folder_is_copied_as_class_folders(teach, folder, tmp_path):
    report = teach(
        "minimum", folder, "--backbone", SMALL_BACKBONE, "--count", 12, "--output", tmp_path / "few"
    )
    copies = list((tmp_path / "few").glob("*/*"))
    assert (report["count"], report["labels"], len(copies)) == (12, 60, 12)
    assert {copy.parent.name for copy in copies} == {path.name for path in folder.iterdir()}
    assert all(copy.read_bytes() == (folder / copy.parent.name / copy.name).read_bytes() for copy in copies)
    assert "exists already" in teach("minimum", folder, "--output", tmp_path / "few")


def test_test_images_are_never_in_the_minimum(teach, tmp_path):
    files = list(parts(60).items())
    write(tmp_path / "data" / "pool", dict(files[:42]))
    write(tmp_path / "data" / "test", dict(files[42:]))
    teach(
        "minimum",
        tmp_path / "data",
        "--backbone",
        SMALL_BACKBONE,
        "--count",
        99,
        "--output",
        tmp_path / "few",
    )
    assert {f"{path.parent.name}/{path.name}" for path in tmp_path.glob("few/*/*")} == dict(files[:42]).keys()


def test_a_folders_tree_is_drawn_and_replaces_no_file(teach, folder, tmp_path):
    arguments = ["tree", folder, "--backbone", SMALL_BACKBONE, "--output", tmp_path / "tree.svg"]
    report = teach(*arguments)
    assert f"{report['agreement']:.1%} of {report['held_out']}" in (tmp_path / "tree.svg").read_text()
    assert "exists already" in teach(*arguments)


def test_bad_input_is_named(teach, folder, tmp_path):
    assert "no class 'yak'" in teach("compare", folder, "--classes", "yak", "gear")
    assert "two classes" in teach("compare", folder, "--classes", "gear")
    assert "named twice" in teach("compare", folder, "--classes", "gear", "nut+gear")
    assert "--learner" in teach("compare", "gaussian", "--learner", "cnn")
    write(tmp_path, {"t10k-images-idx3-ubyte.gz": b"no"})
    assert "damaged" in teach("compare", tmp_path)
