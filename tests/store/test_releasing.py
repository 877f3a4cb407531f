"""The queries of the gate, the history and deep training, on each database. `tests/trainer` has the rules."""

from huntaway.store.labelling import provenance
from huntaway.store.models import deep_trainings, release_states, releases
from huntaway.v1 import trainings_pb2 as pb
from huntaway.v1.history_pb2 import STANDING_HELD
from huntaway_trainer.deep import schedule
from huntaway_trainer.releases import pruning
from tests.trainer.bench import TASK, Bench
from tests.trainer.test_schedule import Stillborn


def test_a_release_is_held_traced_and_pruned_and_a_training_is_cleared_away(store, tmp_path, monkeypatch):
    monkeypatch.setattr(pruning, "NEWEST", 1)
    monkeypatch.setattr(schedule, "FIRST_LABELS", 1)
    monkeypatch.setattr(schedule, "PAUSE", -schedule.PAUSE)
    bench = Bench(store, tmp_path)
    bench.label(bench.add("ab" * 15))
    bench.label(bench.add("ab" * 20, audit=True))
    first = bench.fit().release
    bench.write(release_states.pin, "shed", first.number, "ann")
    wrong = bench.label(bench.add("a" * 60), "b", person="bo")
    held = bench.fit()
    assert held.verdict.standing == STANDING_HELD and bench.read(releases.held_since)
    (submission,) = bench.read(provenance.suspects)
    assert sorted(submission.suspect_sample_ids) == wrong
    (between,) = bench.read(provenance.contributions, first.label_position, held.release.label_position)
    assert (between.person, between.entries) == ("bo", 60)
    bench.retract("bo")
    assert bench.fit().release.number == bench.live
    assert not bench.read(releases.record, held.release.number).kept
    with store.database.reading() as connection:
        assert len(provenance.labels_of(connection, held.release, 0)) == 130

    trainings = schedule.Schedule(store, [bench.backbone], Stillborn())
    trainings.tend()
    assert trainings.step()
    with store.database.writing() as connection:
        row = deep_trainings.under_way(connection, TASK)
        assert row.training_set
        deep_trainings.update(connection, row, state=pb.TRAINING_STATE_CANCELLED, space="ab")
    bench.embed(wrong, "ab")
    while trainings.tend():
        pass
    with store.database.reading() as connection:
        assert not deep_trainings.files_in_use(connection)
