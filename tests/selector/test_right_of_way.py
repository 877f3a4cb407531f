from concurrent.futures import ThreadPoolExecutor

import pytest

from huntaway_selector import right_of_way
from huntaway_selector.right_of_way import RightOfWay


def test_other_work_goes_after_a_persons(monkeypatch):
    monkeypatch.setattr(right_of_way, "LONGEST_WAIT_SECONDS", 600)
    way = RightOfWay()
    with ThreadPoolExecutor() as threads:
        with way.taken():
            stored = threads.submit(way.yielding(len), "sample")
            with pytest.raises(TimeoutError):
                stored.result(0.1)
        assert stored.result(60) == 6


def test_people_who_never_pause_cannot_starve_it():
    way = RightOfWay()
    with ThreadPoolExecutor() as threads, way.taken():
        assert threads.submit(way.yielding(len), "sample").result(60) == 6
