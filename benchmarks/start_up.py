"""How long `--help` and `up` take with the models cached, and what an idle `up` costs.

python -m benchmarks.start_up
"""

import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import httpx
import psutil

from huntaway_trainer.networks import backbones
from tests.running import Up
from tests.support import HUNTAWAY

IDLE_SECONDS = 20


def seconds_to_run(command: list[str]) -> float:
    began = time.perf_counter()
    subprocess.run(command, stdout=subprocess.DEVNULL, check=True)
    return time.perf_counter() - began


def main() -> None:
    backbones.prepare([])
    for name, command in (("python alone", [sys.executable, "-c", ""]), ("--help", [*HUNTAWAY, "--help"])):
        print(f"{name:<28}{statistics.median(seconds_to_run(command) for _ in range(9)):.2f} s")
    with tempfile.TemporaryDirectory() as scratch:
        for name in ("first", "second"):
            began = time.perf_counter()
            with Up(Path(scratch, "home"), "simulated", backbones=()) as up:
                httpx.get(up.link, follow_redirects=True, trust_env=False).raise_for_status()
                print(f"{f'up to the page, {name} run':<28}{time.perf_counter() - began:.2f} s")
        with Up(Path(scratch, "idle"), backbones=()) as up:
            processes = [psutil.Process(up.process.pid), *up.children().values()]
            time.sleep(5)
            before = sum(sum(each.cpu_times()[:2]) for each in processes)
            time.sleep(IDLE_SECONDS)
            used = sum(sum(each.cpu_times()[:2]) for each in processes) - before
            print(f"{'idle up':<28}{used / IDLE_SECONDS:.1%} of a core")


if __name__ == "__main__":
    main()
