"""One task that fails or vanishes holds up no other."""

import asyncio

import pytest

from huntaway.errors import NotFound
from huntaway.store import deleted_tasks
from huntaway.store.labelling import tasks
from huntaway.store.models import releases, teachers
from huntaway.store.pool import embeddings
from huntaway_selector.ranking import Rankers
from huntaway_trainer.embeddings.backlog import Backlog
from huntaway_trainer.networks import backbone_sets
from huntaway_trainer.releases.announcements import Announcements
from tests.trainer.bench import TASK, Bench


@pytest.fixture
def bench(store, tmp_path):
    made = Bench(store, tmp_path)
    made.label(made.add("ab" * 5))
    made.fit()
    with store.database.writing() as connection:
        tasks.create(connection, "broken")
    return made


def break_for_one_task(monkeypatch, module, name):
    real = getattr(module, name)
    monkeypatch.setattr(module, name, lambda *given: 1 / 0 if "broken" in given else real(*given))


def test_ranking_goes_on(bench, monkeypatch):
    rankers = Rankers(bench.store)
    break_for_one_task(monkeypatch, teachers, "spaces")
    rankers.refresh()
    (late,) = bench.add("a")
    rankers.of(TASK)._rest_until = 0
    rankers.refresh()
    with rankers.of(TASK).learner() as learner:
        assert late in learner.candidate_ids


def test_embedding_goes_on(bench, monkeypatch):
    break_for_one_task(monkeypatch, backbone_sets, "of_task")
    bench.write(embeddings.delete_some, bench.backbone.space, 1)
    assert len(Backlog(bench.store, [bench.backbone]).take("holder")) == 1


def test_a_release_is_said_to_be_coming_only_for_a_task_with_labels(bench):
    async def coming():
        return list(map(Announcements(bench.store, lambda: None).is_coming, [TASK, "broken"]))

    assert asyncio.run(coming()) == [True, False]


def test_a_deleted_task_is_forgotten_and_its_edges_are_told(bench, caplog):
    async def watch():
        announcements = Announcements(bench.store, lambda: None)
        async for _ in announcements.watch(TASK, "shed"):
            bench.write(tasks.delete)
            announcements.refresh()

    bench.label(bench.add("a"))
    with pytest.raises(NotFound):
        asyncio.run(watch())
    while bench.write(deleted_tasks.clear_some):
        pass
    bench.fitters.snapshot(lambda: None)
    bench.fitters.refit()
    assert [fitter.task for fitter, _ in bench.fitters.every()] == ["broken"]
    assert not (bench.read(releases.newest, 1) or bench.read(teachers.version))
    assert not [each for each in caplog.records if each.threadName == "MainThread"]
