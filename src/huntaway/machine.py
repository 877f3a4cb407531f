"""How much of the machine this process may use. In a container, `os.cpu_count` gives the host's."""

import contextlib
import math
import os
from collections.abc import Iterator
from pathlib import Path


def cores(root: Path = Path("/")) -> int:
    """Those that it may run on, or its control groups' quota if that is less, rounded up."""
    return min([_allowed(), *map(math.ceil, _quotas(root))])


def keep_libraries_to_quota() -> None:
    """Call before importing NumPy or TensorFlow, which heed the affinity but no quota."""
    if (count := cores()) < _allowed():
        for name in ("OMP_NUM_THREADS", "TF_NUM_INTRAOP_THREADS", "TF_NUM_INTEROP_THREADS"):
            os.environ.setdefault(name, str(count))


def control_groups(controller: str, root: Path = Path("/")) -> Iterator[Path]:
    """The folders of this process's group and of those above it, in cgroup v1 and v2. Some may be absent."""
    with contextlib.suppress(FileNotFoundError):
        for line in (root / "proc/self/cgroup").read_text().splitlines():
            _, controllers, path = line.split(":", 2)
            if not controllers or controller in controllers.split(","):
                mount, group = root / "sys/fs/cgroup" / (controllers and controller), Path(path.lstrip("/"))
                yield from (mount / each for each in (group, *group.parents))


def _allowed() -> int:
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


def _quotas(root: Path) -> Iterator[float]:
    for group in control_groups("cpu", root):
        for names in (["cpu.max"], ["cpu.cfs_quota_us", "cpu.cfs_period_us"]):
            with contextlib.suppress(OSError):
                quota, period = " ".join((group / name).read_text() for name in names).split()
                if quota.isdecimal():  # No quota is "max", or -1.
                    yield int(quota) / int(period)
