import zipfile
from datetime import UTC, datetime

import pytest
from playwright.sync_api import expect

from tests.annotator.fleets import report_edge, report_sightings
from tests.annotator.pictures import labels_of, noise, write
from tests.support import ROOT, missing

VIEWS = ["Review", "Library", "Classes", "Progress", "Releases", "Fleet", "Import & export", "API"]


def test_classes_are_merged_renamed_and_deleted(client, store_noise, visit):
    a, b, c = store_noise(3)
    client.submit({a: "cat", b: "<b>kitten</b>", c: "blur"})
    person = visit(client, "classes")
    dialog = person.page.get_by_role("dialog")
    person.button("Merge <b>kitten</b>").click()
    dialog.get_by_label("Into").select_option(label="cat")
    dialog.get_by_role("button", name="Merge").click()
    expect(person.page.get_by_role("link", name="kitten")).to_have_count(0)
    person.button("Rename cat").click()
    person.page.keyboard.type("blur\n")
    expect(dialog).to_contain_text("There is a class 'blur' already")
    dialog.get_by_label("Name").fill("=1+1")
    person.press("Enter")
    expect(person.page.get_by_role("link", name="=1+1")).to_be_visible()
    person.button("Delete blur").click()
    dialog.get_by_role("button", name="Delete").click()
    expect(person.page.get_by_role("link", name="blur")).to_have_count(0)
    assert labels_of(client) == {a: "=1+1", b: "=1+1"}


def test_the_library_filters_fixes_undoes_and_deletes(client, store_noise, visit):
    a, b, c = store_noise(3)
    client.submit({a: "cat", b: "cat", c: "dog"})
    person = visit(client, "library")
    person.page.get_by_role("combobox", name="Class", exact=True).select_option(label="cat")
    expect(person.page.locator(".tile")).to_have_count(2)
    person.tile(a).click()
    person.choose("dog")
    expect(person.tile(a)).to_have_text("dog")
    assert labels_of(client)[a] == "dog"
    person.press("Control+z")
    expect(person.tile(a)).to_have_text("cat")
    person.tile(b).click()
    person.press("Delete")
    person.page.get_by_role("dialog").get_by_role("button", name="Delete").click()
    expect(person.tile(b)).to_have_count(0)
    assert labels_of(client) == {a: "cat", c: "dog"}


def test_one_persons_labels_are_retracted_from_the_library(client, store_noise, visit):
    a, b = store_noise(2)
    client.submit({a: "cat"})
    client.submit({b: "cat"}, person="bo")
    person = visit(client, "library")
    person.button("Retract").click()
    dialog = person.page.get_by_role("dialog")
    dialog.get_by_label("Given by").select_option("bo")
    expect(dialog).to_contain_text("1 label will be taken back")
    dialog.get_by_role("button", name="Retract").click()
    expect(person.tile(b)).to_have_text("unlabelled")
    assert labels_of(client) == {a: "cat"}


def test_a_task_is_created_and_switched_to(client, visit):
    person = visit(client, "classes")
    person.page.get_by_label("Task").select_option(label="New task…")
    person.page.keyboard.type("a/b & c\n")
    expect(person.page).to_have_title("Review · a/b & c · Huntaway")
    person.page.get_by_label("Task").select_option(client.task)
    expect(person.page).to_have_title(f"Review · {client.task} · Huntaway")


def test_a_cell_of_the_confusion_matrix_opens_its_images(taught, visit):
    person = visit(taught, "progress")
    expect(person.page.get_by_role("img", name="plotted against corrections")).to_be_visible()
    person.page.get_by_role("link", name="of gear taken for gear").click()
    gear = taught.class_id("gear")
    (cell,) = (cell for cell in taught.progress().scores.confusion if cell.label == cell.predicted == gear)
    assert person.batch() == cell.sample_ids


def test_the_fleet_shows_sources_and_their_sightings(up, client, visit):
    report_edge(up, client.task, name="<i>shed</i>", up=False, problem="It refused the connection.")
    report_sightings(up, client.task, [(datetime.now(UTC), client.create_class("car"))] * 3)
    page = visit(client, "fleet").page
    expect(page.get_by_role("row", name="<i>shed</i> gate")).to_be_visible()
    expect(page.locator(".legend")).to_have_text("car3")
    expect(page.locator(".plot rect")).to_have_text("car: 3")


def test_a_chosen_folder_is_imported_with_its_classes_and_exported_again(client, visit, tmp_path):
    files = {
        "cat/a.jpg": noise(1),
        "dog/é b.PNG": noise(2, "PNG"),
        "dog/cut.jpg": noise(3)[:500],
        ".DS_Store": b"x",
    }
    person = visit(client, "transfer")
    person.page.locator("input[webkitdirectory]").set_input_files(write(tmp_path / "pets", files))
    person.page.get_by_label("Folders name the classes: cat, dog").check()
    person.button("Import").click()
    expect(person.page.get_by_text("Imported: 2 new images, 2 with labels")).to_be_visible()
    expect(person.page.get_by_role("list", name="Problems")).to_contain_text("pets/dog/cut.jpg")
    with person.page.expect_download() as download:
        person.page.get_by_role("link", name="Images as ZIP").click()
    assert sorted(zipfile.ZipFile(download.value.path()).namelist()) == [
        "cat/a.jpg",
        "dog/é b.png",
        "labels.csv",
    ]


def test_a_dropped_folder_is_imported_with_its_csv(client, visit, tmp_path):
    files = {"day/a.jpg": noise(1), "day/b.jpg": noise(2), "labels.csv": b"File;Class\r\nday\\A.jpg;cat\r\n"}
    person = visit(client)
    drag = {"items": [], "files": [str(write(tmp_path / "pets", files))], "dragOperationsMask": 1}
    devtools = person.context.new_cdp_session(person.page)
    for step in ("dragEnter", "dragOver", "drop"):
        devtools.send("Input.dispatchDragEvent", {"type": step, "x": 300, "y": 300, "data": drag})
    person.button("Import").click()
    expect(person.page.get_by_text("Imported: 2 new images, 1 with labels")).to_be_visible()
    assert [sample.origin.path for sample in client.samples(label="cat", source="pets")] == ["pets/day/a.jpg"]


def test_a_call_can_be_tried_on_the_api_page(taught, visit):
    person = visit(taught, "classes")
    person.open("API")
    call = person.page.locator(".operation", has_text="/GetStatus")
    call.locator("summary").first.click()
    call.get_by_label("Query").fill("task=taught")
    call.get_by_role("button", name="Send").click()
    expect(call.locator("pre")).to_contain_text(f'"samples": {taught.status().samples}')


def serious_violations(page):
    axe = ROOT / ".tools" / "node_modules" / "axe-core" / "axe.min.js"
    if not axe.exists():
        missing(f"axe-core is not at {axe}")
    if not page.evaluate("'axe' in window"):
        page.evaluate(axe.read_text())
    found = page.evaluate("axe.run({ resultTypes: ['violations'], preload: false })")["violations"]
    serious = [each for each in found if each["impact"] in ("serious", "critical")]
    return [(each["id"], node["html"], node["failureSummary"]) for each in serious for node in each["nodes"]]


@pytest.mark.parametrize("scheme", ["light", "dark"])
def test_every_view_is_accessible_and_loads_nothing_from_elsewhere(up, taught, visit, scheme):
    report_edge(up, taught.task, name=scheme, simulated=True)
    person = visit(taught, color_scheme=scheme)
    requested, complaints = [], []
    person.page.on("request", lambda request: requested.append(request.url))
    person.page.on("console", lambda message: complaints.append(message.text))
    person.batch()
    person.press("ArrowRight", "!", "ArrowRight", "Space", "g")
    assert serious_violations(person.page) == []
    person.press("Escape", "Escape")
    for view in VIEWS:
        person.open(view)
        assert serious_violations(person.page) == [], view
    assert all(url.startswith(up.url) for url in requested)
    assert complaints == []
