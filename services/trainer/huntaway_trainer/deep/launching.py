"""Where deep trainings run."""

import os
import subprocess
import sys
from pathlib import Path
from typing import Protocol

from huntaway.home import Home

_LOWEST_PRIORITY = 19
_QUIET = {"TF_CPP_MIN_LOG_LEVEL": "3", "HF_HUB_DISABLE_PROGRESS_BARS": "1"}


class Launcher(Protocol):
    def start(self, training: int) -> None: ...

    def running(self, training: int) -> bool: ...

    def stop(self, training: int) -> None:
        """Harmless if it is not running."""


class Processes:
    """On this machine, with only the processor time that nothing else wants. They end with the trainer."""

    def __init__(self, home: Home) -> None:
        self._home = home
        self._started: dict[int, subprocess.Popen[bytes]] = {}

    def start(self, training: int) -> None:
        command = [
            sys.executable,
            "-P",
            "-m",
            "huntaway_trainer.deep.job",
            str(self._home.path),
            str(training),
        ]
        # keras-hub prints a line for each layer that it loads.
        process = subprocess.Popen(
            command, stdin=subprocess.PIPE, stdout=subprocess.DEVNULL, env=os.environ | _QUIET
        )
        os.setpriority(os.PRIO_PROCESS, process.pid, _LOWEST_PRIORITY)
        self._started[training] = process

    def running(self, training: int) -> bool:
        return training in self._started and self._started[training].poll() is None

    def stop(self, training: int) -> None:
        if process := self._started.pop(training, None):
            with process:
                process.kill()


def launcher_for(home: Home, job_template: Path | None) -> Launcher:
    if job_template is None:
        return Processes(home)
    from huntaway_trainer.deep.kubernetes_jobs import KubernetesJobs

    return KubernetesJobs(job_template)
