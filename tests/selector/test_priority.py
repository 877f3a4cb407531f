from concurrent.futures import ThreadPoolExecutor

import pytest

from huntaway_selector import priority
from huntaway_selector.priority import Priority


def test_other_work_goes_after_a_persons(monkeypatch):
    monkeypatch.setattr(priority, "LONGEST_WAIT_SECONDS", 600)
    turns = Priority()
    with ThreadPoolExecutor() as threads:
        with turns.taken():
            stored = threads.submit(turns.yielding(len), "sample")
            with pytest.raises(TimeoutError):
                stored.result(0.1)
        assert stored.result(60) == 6


def test_people_who_never_pause_cannot_starve_it():
    turns = Priority()
    with ThreadPoolExecutor() as threads, turns.taken():
        assert threads.submit(turns.yielding(len), "sample").result(60) == 6
