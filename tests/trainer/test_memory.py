import pytest

from huntaway_trainer.deep.memory import free_bytes


@pytest.mark.parametrize(
    "files",
    [
        {
            "proc/self/cgroup": "0::/pod/trainer",
            "pod/trainer/memory.max": "max",
            "pod/trainer/memory.current": "500",
            "pod/trainer/memory.stat": "anon 500",
            "pod/memory.max": "1000",
            "pod/memory.current": "900",
            "pod/memory.stat": "anon 600\nactive_file 100\ninactive_file 200",
        },
        {
            "proc/self/cgroup": "5:memory:/docker/abc",
            "memory/memory.limit_in_bytes": "1000",
            "memory/memory.usage_in_bytes": "900",
            "memory/memory.stat": "total_rss 600\ntotal_inactive_file 300",
        },
    ],
)
def test_a_control_groups_limit_counts_and_its_cached_files_do_not(tmp_path, files):
    for name, text in files.items():
        path = tmp_path / ("" if name.startswith("proc") else "sys/fs/cgroup") / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(f"{text}\n")
    assert free_bytes(tmp_path) == 400
