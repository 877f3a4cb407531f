"""Where deep trainings run."""

import contextlib
import os
import subprocess
import sys
from pathlib import Path
from typing import Protocol

from huntaway.home import Home
from huntaway_trainer.deep import memory

_LOWEST_PRIORITY = 19
# A training with the default backbone peaks at 2.3 GB.
_MEMORY_BYTES = 2.5 * 2**30
_QUIET = {"TF_CPP_MIN_LOG_LEVEL": "3", "HF_HUB_DISABLE_PROGRESS_BARS": "1"}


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
        # If memory runs out after all, Linux kills the training, which resumes, and not a service.
        with contextlib.suppress(OSError):
            Path(f"/proc/{process.pid}/oom_score_adj").write_text("1000")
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
