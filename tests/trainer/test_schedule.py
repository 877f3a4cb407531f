"""When deep trainings start, and what becomes of their results. `test_deep` runs real ones."""

import numpy as np
import pytest
import sqlalchemy as sa

from huntaway.store.database import now
from huntaway.store.labelling.labels import label_log
from huntaway.store.models import deep_trainings, release_states, releases, teachers
from huntaway.store.pool.embeddings import embeddings
from huntaway.v1 import history_pb2
from huntaway.v1 import trainings_pb2 as pb
from huntaway_trainer.deep import schedule
from huntaway_trainer.deep.training_set import TrainingSet
from huntaway_trainer.releases import pruning
from tests.trainer.bench import WIDTH, Bench


class Stillborn:
    """A launcher whose jobs end at once, as they would without memory."""

    starts = 0

    def start(self, training):
        self.starts += 1

    def running(self, training):
        return False

    def stop(self, training):
        pass


@pytest.fixture
def bench(store, tmp_path, monkeypatch):
    monkeypatch.setenv("HUNTAWAY_CACHE", str(tmp_path / "cache"))
    made = Bench(store, tmp_path, noise=3)
    made.pool, made.audits = made.add("abc" * 20), made.label(made.add("abc" * 30, audit=True))
    made.training_labels = made.label(made.add("abc" * 20))
    made.fit()
    made.launcher = Stillborn()
    made.schedule = schedule.Schedule(store, [made.backbone], made.launcher)
    return made


def newest(bench):
    return next(iter(bench.read(deep_trainings.newest, 1)), None)


def tuned(bench, noise, kind=pb.TRAINING_KIND_STUDENT):
    """Finish a training whose backbone sees the clusters through this much noise. Returns its space."""
    bench.write(deep_trainings.request, kind, "ann", 60)
    bench.schedule.step()
    space = bench.store.blobs.put(b"tuned")
    with bench.store.database.writing() as connection:
        deep_trainings.update(connection, newest(bench), state=pb.TRAINING_STATE_JUDGING, space=space)

    def embed(ids):
        bench.embed(
            ids,
            space,
            lambda each: bench.centres[bench.kinds[each]] + noise * bench.rng.standard_normal(WIDTH),
        )

    bench.embed_tuned = embed
    embed([*bench.training_labels, *bench.audits])
    assert bench.fit().release.number == 1, "it waits for the pool's embeddings"
    embed(bench.pool)
    return space


def test_it_starts_by_itself_when_enough_labels_have_come_and_labelling_has_paused(bench, monkeypatch):
    def asked():
        bench.fit()
        bench.schedule.tend()
        if row := bench.read(deep_trainings.under_way):
            with bench.store.database.writing() as connection:
                deep_trainings.update(connection, row, state=pb.TRAINING_STATE_CANCELLED)
        return bool(row)

    def pause():
        with bench.store.database.writing() as connection:
            connection.execute(label_log.update().values(time=now() - 2 * schedule.PAUSE))

    monkeypatch.setattr(schedule, "FIRST_LABELS", 60)
    assert not asked()
    pause()
    assert asked(), "a release that is new, but has no new labels, is no reason to wait"
    assert not asked()
    bench.label(bench.add("abc" * 10))
    pause()
    bench.configure(deep_training_on_request=True)
    assert not asked()
    bench.configure()
    assert asked()


def test_the_training_set_has_labels_and_soft_labels_but_no_audit_sample(bench):
    bench.write(deep_trainings.request, pb.TRAINING_KIND_STUDENT, "ann", 60)
    bench.schedule.step()
    training_set = TrainingSet.from_bytes(bench.store.blobs.get(newest(bench).training_set))
    assert (
        sorted(training_set.sample_ids[:60]) == bench.training_labels
        and sorted(training_set.sample_ids[60:]) == bench.pool
    )
    assert (
        training_set.targets[np.argsort(training_set.sample_ids[:60])].argmax(axis=1).tolist()
        == [0, 1, 2] * 20
    )
    assert (
        np.allclose(training_set.targets.sum(axis=1), 1, atol=0.01)
        and training_set.targets[60:].max(axis=1).min() < 0.9
    )


def test_a_job_that_keeps_dying_is_given_up(bench):
    bench.write(deep_trainings.request, pb.TRAINING_KIND_STUDENT, "ann", 60)
    for _ in range(10):
        bench.schedule.step()
    assert (newest(bench).state, bench.launcher.starts) == (pb.TRAINING_STATE_FAILED, 5)


@pytest.mark.parametrize("kind", [pb.TRAINING_KIND_STUDENT, pb.TRAINING_KIND_BACKBONE])
def test_a_better_backbone_goes_live_and_refits_build_on_it_until_a_rollback(bench, kind):
    space = tuned(bench, noise=0.5, kind=kind)
    release = bench.fit().release
    assert (release.backbone.sha256, bench.live, newest(bench).release) == (space, 2, 2)
    assert bench.read(teachers.spaces) == (
        (space,) if kind == pb.TRAINING_KIND_BACKBONE else (bench.backbone.space,)
    )
    bench.restart()
    late = bench.label(bench.add("a"))
    bench.embed_tuned(late)
    release = bench.fit().release
    assert (release.number, release.feature_space, release.labels) == (3, space, 61)
    bench.write(release_states.pin, release_states.WHOLE_TASK, 1, "ann")
    assert bench.fit().release.feature_space == bench.backbone.space


def test_labels_are_not_blamed_for_falling_short_of_a_tuned_release_that_waits_for_approval(bench):
    tuned(bench, noise=0.5)
    bench.configure(approval=True)
    assert bench.fit().release.number == 3
    bench.label(bench.add("a" * 3), "b")
    verdict = bench.fit().verdict
    assert "Release 2 has another backbone" in verdict.reason and not verdict.suspect_sample_ids


def test_a_sample_that_the_tuned_backbone_has_not_embedded_is_left_out_rather_than_mixed_in(bench):
    tuned(bench, noise=0.5)
    bench.fit()
    bench.label(bench.add("a"))
    assert bench.fit().release.labels == 60


def test_a_backbone_that_is_no_better_is_not_used_and_is_cleared_away(bench, monkeypatch):
    space = tuned(bench, noise=30)
    assert (bench.fit().verdict.standing, bench.live) == (history_pb2.STANDING_NOT_BETTER, 1)
    assert "is not used" in newest(bench).outcome and bench.read(releases.held_since) is None
    monkeypatch.setattr(pruning, "NEWEST", 1)
    bench.label(bench.add("a"))
    assert bench.fit().release.feature_space == bench.backbone.space
    while bench.schedule.tend():
        pass
    with bench.store.database.reading() as connection:
        assert space not in releases.files_in_use(connection)
        assert set(connection.scalars(sa.select(embeddings.c.space))) == {bench.backbone.space}
