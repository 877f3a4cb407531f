import queue
import time

from huntaway.workers import Worker


def test_a_late_wake_also_puts_off_the_step_that_the_rest_would_have_brought():
    steps, asked = queue.Queue(), []

    def step():
        steps.put(time.monotonic())
        if not asked:
            asked.append(time.monotonic())
            worker.wake(after_seconds=0.2)
        return False

    worker = Worker("Stepping", step, rest_seconds=0.001)
    with worker:
        _, second = steps.get(timeout=60), steps.get(timeout=60)
    assert second - asked[0] > 0.19
