"""Teaching from a task, and starting a new one, on a real server with real photos."""

import contextlib
import json
from pathlib import Path

import pytest

from huntaway.client import Client
from huntaway.errors import Conflict, InvalidInput
from huntaway_cli.main import main
from tests.annotator.pictures import truth, upload, write
from tests.running import Up
from tests.support import dataset, eventually


def vehicles(part, start, stop):
    """So many of each class, by their paths."""
    return {
        f"{folder.name}/{path.name}": path.read_bytes()
        for folder in sorted((dataset("vehicles") / part).iterdir())
        for path in sorted(folder.iterdir())[::5][start:stop]
    }


@pytest.fixture(scope="module")
def up(tmp_path_factory):
    dataset("vehicles")
    with Up(tmp_path_factory.mktemp("teaching") / "home") as running:
        yield running


@pytest.fixture(scope="module")
def old(up, tmp_path_factory):
    """A task that was started from 180 labelled images."""
    with Client(up.server.annotator, up.server.token, "old") as client:
        client.teaching.start_from(write(tmp_path_factory.mktemp("old"), vehicles("pool", 0, 30)), "chosen")
        eventually(lambda: answers(client))
        yield client


def answers(client):
    with contextlib.suppress(Conflict):
        return client.teaching.minimum_data(count=1_000)


@pytest.fixture
def teach(up, capsys):
    def run(*arguments):
        failed = main(["teach", *map(str, arguments), "--home", str(up.home.path), "--json"])
        output = capsys.readouterr()
        return output.err if failed else json.loads(output.out)

    return run


def test_chosen_images_are_not_drawn_for_audit_and_audit_samples_are_not_chosen(up, old):
    assert not any(each.origin.audit_probability for each in old.samples(source="chosen"))
    audits = vehicles("pool", 30, 31)
    ids = upload(up, old.task, audits, audit=True)
    old.submit({each: Path(name).parent.name for each, name in zip(ids, audits, strict=True)})
    eventually(lambda: all(each.probabilities for each in old.get_samples(ids, predict=True)))
    chosen = answers(old).sample_ids
    assert len(chosen) > 150
    assert not set(chosen) & set(ids)


def test_the_papers_proposal_a_subset_starts_a_task_and_active_learning_improves_on_it(
    up, old, teach, tmp_path
):
    report = teach(
        "minimum", "--task", "old", "--count", 6, "--new-task", "new", "--output", tmp_path / "few"
    )
    assert report["count"] == len(list(tmp_path.glob("few/*/*"))) == 6
    with Client(up.server.annotator, up.server.token, "new", "ann") as new:
        assert (new.status().samples, new.status().labels) == (6, 6)
        tests = upload(up, "new", vehicles("test", 0, 20), audit=True)
        names = {each.id: each.name for each in new.classes()}

        def judged(ids):
            with contextlib.suppress(Conflict):
                found = new.get_samples(ids, predict=True)
                return all(each.probabilities for each in found) and found

        def accuracy():
            found = eventually(lambda: judged(tests))
            return sum(names[each.probabilities[0].class_id] == truth(each) for each in found) / len(found)

        before, reviewed = accuracy(), set()
        pool = upload(up, "new", vehicles("pool", 40, 60))
        eventually(lambda: judged(pool))
        while len(reviewed & set(pool)) < 75:
            batch = eventually(lambda: (leased := new.get_batch(size=15)).tiles and leased)
            new.submit({tile.sample_id: truth(tile) for tile in batch.tiles}, batch)
            reviewed |= {tile.sample_id for tile in batch.tiles}
        assert accuracy() > before
    assert "has samples already" in teach("minimum", "--task", "old", "--new-task", "new")


def test_a_tasks_tree_is_drawn_with_its_classes(old, teach, tmp_path):
    report = teach("tree", "--task", "old", "--leaves", 4, "--output", tmp_path / "tree.svg")
    drawing = (tmp_path / "tree.svg").read_text()
    assert 2 <= report["leaves"] <= 4
    assert drawing.count("<image") == 6 * (report["leaves"] - 1)
    assert sum(f">{each.name}<" in drawing for each in old.classes()) >= 2


def test_bad_requests_are_refused(up, old, teach):
    with pytest.raises(InvalidInput, match="tolerance"):
        old.teaching.minimum_data(tolerance=float("nan"))
    with pytest.raises(InvalidInput, match="negative"):
        old.teaching.minimum_data(count=-1)
    assert "no model yet" in teach("minimum", "--task", "default")
    assert "nothing" in teach("minimum", "--task", "nothing")
