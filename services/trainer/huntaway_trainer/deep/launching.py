"""Where deep trainings run."""

import os
import subprocess
from pathlib import Path
from typing import Protocol

from huntaway.home import Home
from huntaway_trainer import children
from huntaway_trainer.deep import memory

_LOWEST_PRIORITY = 19
# A training with the default backbone peaks at 2.3 GB.
_MEMORY_BYTES = 2.5 * 2**30


class Launcher(Protocol):
    def obstacle(self) -> str:
        """Why no training can start now, or ""."""

    def start(self, training: int) -> None: ...

    def running(self, training: int) -> bool: ...

    def stop(self, training: int) -> None:
        """Harmless if it is not running."""


class Processes:
    """On this machine, with only the processor time that nothing else wants. They end with the trainer."""

    def __init__(self, home: Home) -> None:
        self._home = home
        self._started: dict[int, subprocess.Popen[bytes]] = {}

    def obstacle(self) -> str:
        enough = memory.free_bytes() >= _MEMORY_BYTES
        return (
            "" if enough else f"It waits until the trainer has {_MEMORY_BYTES / 2**30:g} GB of free memory."
        )

    def start(self, training: int) -> None:
        process = children.start("deep.job", [self._home.path, training], {})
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
