import pytest

from huntaway.learning.schedule import Counts, Fit, Refits, State, draw_due, snapshot_due


@pytest.mark.parametrize(
    ("then", "now", "snapshot", "draw"),
    [
        (None, Counts(1, 0), True, True),
        (Counts(100, 0), Counts(100, 19), False, False),
        (Counts(100, 0), Counts(100, 20), True, False),
        (Counts(100, 30), Counts(129, 59), False, True),
        (Counts(100, 30), Counts(130, 30), True, True),
        (Counts(90_000, 30), Counts(92_000, 30), True, True),
        (Counts(9_000, 700), Counts(9_000, 1_200), False, True),
        (Counts(100, 30), Counts(100, 30, erasures=1), True, True),
    ],
)
def test_growth_and_erasures_bring_snapshots_and_draws(then, now, snapshot, draw):
    assert (snapshot_due(then, now), draw_due(then, now)) == (snapshot, draw)


def test_a_new_snapshot_is_released_but_a_restart_is_not():
    assert Refits(State.NEW).release_due(Fit(3, 10), newest=Fit(3, 10))
    assert not Refits(State.RESUMED).release_due(Fit(3, 10), newest=Fit(3, 10))
    assert Refits(State.RESUMED).release_due(Fit(4, 10), newest=Fit(3, 10))


def test_labels_without_embeddings_are_taken_in_as_those_come_but_not_at_once():
    refits = Refits(State.NEW).after(Fit(1, 10), labels=30, embedded=10, seconds=0)
    refits = refits.after(Fit(1, 20), labels=30, embedded=20, seconds=1)
    assert not refits.refit_due(1, embedded=30, seconds=2)
    assert not refits.refit_due(1, embedded=20, seconds=9)
    assert refits.refit_due(2, embedded=20, seconds=2)
    assert refits.refit_due(1, embedded=30, seconds=9)
    assert not refits.after(Fit(1, 30), labels=30, embedded=30, seconds=9).refit_due(1, 40, seconds=99)
