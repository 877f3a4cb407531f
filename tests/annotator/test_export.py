import csv
import io
import zipfile
from datetime import UTC, datetime

import numpy as np
import pytest
from PIL import Image

from huntaway.errors import Conflict
from huntaway.store.files.blobs import digest_of, name_of
from huntaway.v1.imports_pb2 import ImportLabelsRequest
from huntaway.v1.imports_pb2_grpc import ImportServiceStub
from tests.annotator.fleets import report_sightings
from tests.annotator.pictures import labels_of, noise, parts, teach, upload, write
from tests.support import dataset, eventually

AWKWARD_NAMES = [
    "<script>",
    "=1+1",
    "../x",
    "a/b",
    "a%2Fb",
    ".",
    "CON",
    "labels.csv",
    '犬, "big"',
    "unusable",
]


def rows(path):
    with path.open(encoding="utf-8-sig", newline="") as file:
        return list(csv.DictReader(file))


def contents(client):
    labels = labels_of(client)
    return {client.image(sample.id): labels.get(sample.id) for sample in client.samples()}


@pytest.mark.parametrize("class_level", [None, 0], ids=["by labels.csv", "by folders"])
def test_export_then_import_gives_the_same_images_and_labels(
    client, new_client, store_noise, tmp_path, class_level
):
    ids = store_noise(len(AWKWARD_NAMES) + 1)
    client.submit(dict(zip(ids, AWKWARD_NAMES, strict=False)))
    assert client.export_images(tmp_path / "here" / "out") == len(ids)
    assert [path.name for path in (tmp_path / "here").iterdir()] == ["out"]
    assert "'=1+1" in [row["label"] for row in rows(tmp_path / "here" / "out" / "labels.csv")]
    other = new_client()
    assert other.import_files(tmp_path / "here" / "out", class_level=class_level).problems == []
    assert contents(other) == contents(client)


def test_files_keep_their_bytes_and_never_share_a_name(client, tmp_path):
    files = {"x/a.jpg": noise(1), "y/A.jpg": noise(2), "z/a.jpeg": noise(3)}
    client.import_files(write(tmp_path / "in", files))
    client.export_images(tmp_path / "out")
    written = list((tmp_path / "out").glob("*.jpg"))
    assert len({path.name.lower() for path in written}) == 3
    assert {path.read_bytes() for path in written} == set(files.values())


def test_every_format_looks_the_same_in_the_grid_and_in_the_export(client, tmp_path):
    report = client.import_files(dataset("formats"))
    assert report.problems == []
    assert client.export_images(tmp_path / "out") == report.new > 100
    for row in rows(tmp_path / "out" / "labels.csv"):
        # Read with no care for orientation, depth or profile, as a training script would.
        exported = Image.open(tmp_path / "out" / row["path"]).convert("RGB")
        shown = Image.open(io.BytesIO(client.image(int(row["sample_id"]))))
        assert exported.width / exported.height == pytest.approx(shown.width / shown.height, abs=0.01)
        a, b = (
            np.asarray(each.convert("L").resize((8, 8), Image.Resampling.BOX), float)
            for each in (exported, shown)
        )
        assert np.abs(a - b).mean() < 4, row["original_path"]
    client.delete_samples([sample.id for sample in client.samples()])


def test_originals_and_labelled_only(client, tmp_path):
    files = {"cat/a.tif": noise(1, "TIFF"), "b.jpg": noise(2)}
    client.import_files(write(tmp_path / "in", files), class_level=0)
    assert client.export_images(tmp_path / "out", originals=True, labelled_only=True) == 1
    assert (tmp_path / "out" / "cat" / "a.tiff").read_bytes() == files["cat/a.tif"]


def test_an_export_replaces_nothing_and_a_failed_one_leaves_nothing(client, tmp_path):
    folder = write(tmp_path / "out", {"labels.csv": b"mine"})
    with pytest.raises(Conflict, match="exists already"):
        client.export_images(folder)
    with pytest.raises(Conflict, match="exists already"):
        client.export_table(folder / "labels.csv", "labels")
    with pytest.raises(Conflict):
        client.export_model(folder / "model.tflite")
    assert [path.read_bytes() for path in folder.iterdir()] == [b"mine"]


def test_predictions_cover_every_imported_path_and_say_who_answered(up, client, tmp_path):
    teach(up, client)
    files = parts(2, seed=5)
    folder = write(tmp_path / "in", files | {"copy.jpg": files["bolt/5-0.jpg"]})
    client.import_files(folder)
    nut, bolt = sorted(client.samples(labelled=False), key=lambda sample: "nut" not in sample.origin.path)
    client.submit({nut.id: "unusable"})
    eventually(lambda: client.get_samples([bolt.id], predict=True)[0].probabilities)
    client.export_table(tmp_path / "out.csv", "predictions")
    answers = {
        row["path"]: (row["answer"], row["answered_by"], row["person"]) for row in rows(tmp_path / "out.csv")
    }
    assert answers[str(folder / "nut/5-1.jpg")] == ("unusable", "person", "ann")
    assert answers[str(folder / "bolt/5-0.jpg")] == answers[str(folder / "copy.jpg")] == ("bolt", "model", "")

    client.export_images(tmp_path / "sorted", predicted=True)
    exported = {int(row["sample_id"]): row for row in rows(tmp_path / "sorted" / "labels.csv")}
    assert exported[nut.id]["path"] == "unusable/5-1.jpg"
    assert exported[bolt.id]["path"].startswith("bolt/")
    assert (tmp_path / "sorted" / exported[bolt.id]["path"]).read_bytes() == files["bolt/5-0.jpg"]
    assert exported[bolt.id]["label"] == ""


def test_tables_of_labels_and_sightings(up, client, store_noise, tmp_path):
    leader, _ = store_noise(2, sighting_id="one")
    store_noise(1)
    client.submit({leader: "@cat"})
    report_sightings(up, client.task, [(datetime(2026, 5, 1, tzinfo=UTC), client.class_id("@cat"))])
    for table in ("labels", "sightings"):
        client.export_table(tmp_path / f"{table}.csv", table)
    assert [(row["label"], row["person"], row["inherited"]) for row in rows(tmp_path / "labels.csv")] == [
        ("'@cat", "ann", "no"),
        ("'@cat", "ann", "yes"),
    ]
    (sighting,) = rows(tmp_path / "sightings.csv")
    assert (sighting["time"], sighting["label"]) == ("2026-05-01T00:00:00.000Z", "'@cat")


def test_a_download_is_a_zip_of_the_same_files(client, store_noise, http, tmp_path):
    client.submit({store_noise(2)[0]: "a/b"})
    client.export_images(tmp_path / "out")
    archive = zipfile.ZipFile(io.BytesIO(http.get("ExportImages", params={"task": client.task}).content))
    assert sorted(archive.namelist()) == ["1.jpg", "a%2Fb/0.jpg", "labels.csv"]
    assert all(archive.read(name) == (tmp_path / "out" / name).read_bytes() for name in archive.namelist())


def test_a_photo_that_took_a_near_duplicates_label_was_not_answered_by_a_person(up, client, tmp_path):
    seen, _ = upload(up, client.task, {"seen": noise(1), "unseen": noise(2)}, sighting_id="one object")
    client.submit({seen: "fox"})
    client.export_table(tmp_path / "out.csv", "predictions")
    assert {row["path"]: (row["answer"], row["answered_by"]) for row in rows(tmp_path / "out.csv")} == {
        "seen": ("fox", "person"),
        "unseen": ("fox", "near-duplicate"),
    }


def test_damaged_and_lost_images_are_named_and_the_rest_is_exported(up, client, tmp_path, caplog):
    files = {
        f"fox/{name}.png": noise(9_000 + seed, "PNG") for seed, name in enumerate(("cut", "lost", "good"))
    }
    client.import_files(write(tmp_path / "in", files), class_level=0)
    cut, lost, _ = (up.home.blobs / name_of(digest_of(data)) for data in files.values())
    cut.write_bytes(cut.read_bytes()[:-100])
    lost.unlink()
    assert client.export_images(tmp_path / "out") == 1
    assert (tmp_path / "out/fox/good.png").read_bytes() == files["fox/good.png"]
    left_out = [row for row in rows(tmp_path / "out/labels.csv") if row["problem"]]
    assert sorted((row["original_path"], row["path"], row["label"]) for row in left_out) == [
        (str(tmp_path / "in/fox" / name), "", "fox") for name in ("cut.png", "lost.png")
    ]
    assert "left out: 2" in caplog.text


def test_a_crop_does_not_pass_for_the_file_that_it_is_from(up, client, tmp_path):
    (crop,) = upload(up, client.task, {"clip.jpg": noise(1)}, box={"width": 9, "height": 9})
    client.import_files(write(tmp_path / "in", {"a.jpg": noise(2)}))
    table = b"path,label\nclip.jpg,dog\na.jpg,cat\n"
    request = ImportLabelsRequest(task=client.task, csv=table)
    assert client.call(client.stub(ImportServiceStub).ImportLabels, request).labelled == 1
    client.submit({crop: "fox"})
    for name, paths in (("predictions", ["a.jpg"]), ("labels", ["", "a.jpg"])):
        client.export_table(tmp_path / f"{name}.csv", name)
        assert [row["path"][-5:] for row in rows(tmp_path / f"{name}.csv")] == paths
