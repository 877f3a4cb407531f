import dataclasses
import os
import re

import pytest

from huntaway import machine
from huntaway.environment import Environment
from tests.support import ROOT


def test_the_manual_lists_every_variable():
    text = (ROOT / "docs" / "configuration.md").read_text()
    read = {field.metadata["name"] for field in dataclasses.fields(Environment)}
    assert {name for name in read if f"`{name}`" not in text} == set()
    assert set(re.findall(r"HUNTAWAY_\w+", text)) <= read


def test_no_other_module_reads_a_variable_or_counts_cores():
    reading = re.compile(r"os\.(environ\.get|getenv|cpu_count)\(|os\.environ\[[^]]+\](?! =)")
    sources = [
        path for part in ("src", "services", "experiments", "cli") for path in (ROOT / part).rglob("*.py")
    ]
    assert [path.name for path in sources if reading.search(path.read_text())] == ["machine.py"]


@pytest.mark.parametrize(
    ("groups", "files", "expected"),
    [
        (None, {}, 8),
        ("0::/", {"cpu.max": "max 100000"}, 8),
        ("0::/", {"cpu.max": "50000 100000"}, 1),
        ("0::/", {"cpu.max": "6400000 100000"}, 8),
        ("0::/pod/main", {"pod/cpu.max": "250000 100000", "pod/main/cpu.max": "400000 100000"}, 3),
        ("2:cpuset:/\n1:cpu,cpuacct:/", {"cpu/cpu.cfs_quota_us": -1, "cpu/cpu.cfs_period_us": 100_000}, 8),
        # Docker mounts the container's own group at the root, and the path is still the host's.
        ("1:cpu,cpuacct:/docker/a", {"cpu/cpu.cfs_quota_us": 200_000, "cpu/cpu.cfs_period_us": 100_000}, 2),
    ],
)
def test_cores_are_the_least_of_the_affinity_and_every_quota(groups, files, expected, tmp_path, monkeypatch):
    monkeypatch.setattr(os, "sched_getaffinity", lambda _: range(8), raising=False)
    written = {f"sys/fs/cgroup/{name}": text for name, text in files.items()}
    for name, text in (written | ({"proc/self/cgroup": groups} if groups else {})).items():
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).write_text(f"{text}\n")
    assert machine.cores(tmp_path) == expected
