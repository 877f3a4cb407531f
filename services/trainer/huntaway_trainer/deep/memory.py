"""How much memory a new process could take, before the kernel would have to kill one."""

import contextlib
from collections.abc import Iterator
from pathlib import Path

import psutil

from huntaway import machine

# In cgroup v2 and v1: the limit, the usage, and the statistics of cached files, which can be dropped.
_NAMES = (
    ("memory.max", "memory.current", ("active_file", "inactive_file")),
    ("memory.limit_in_bytes", "memory.usage_in_bytes", ("total_active_file", "total_inactive_file")),
)


def free_bytes(root: Path = Path("/")) -> int:
    return min([int(psutil.virtual_memory().available), *_left_in_control_groups(root)])


def _left_in_control_groups(root: Path) -> Iterator[int]:
    for group in machine.control_groups("memory", root):
        for limit, usage, cached in _NAMES:
            with contextlib.suppress(OSError, ValueError):  # no limit is "max"
                stat = dict(map(str.split, (group / "memory.stat").read_text().splitlines()))
                used = int((group / usage).read_text()) - sum(int(stat.get(name, 0)) for name in cached)
                yield int((group / limit).read_text()) - used
