import pytest

from bugrepro.environments.store.host import gpu_is_visible
from bugrepro.support import cgroups

VERSION_1 = {
    "proc/self/cgroup": "2:cpu,cpuacct:/job\n1:memory:/job\n",
    "sys/fs/cgroup/cpu/cpu.cfs_quota_us": "-1",
    "sys/fs/cgroup/cpu/cpu.cfs_period_us": "100000",
    "sys/fs/cgroup/cpu/job/cpu.cfs_quota_us": "150000",
    "sys/fs/cgroup/cpu/job/cpu.cfs_period_us": "100000",
    "sys/fs/cgroup/memory/job/memory.limit_in_bytes": "4096",
}
VERSION_2 = {
    "proc/self/cgroup": "0::/job/step\n",
    "sys/fs/cgroup/job/cpu.max": "150000 100000",
    "sys/fs/cgroup/job/memory.max": "4096",
    "sys/fs/cgroup/job/step/cpu.max": "max 100000",
    "sys/fs/cgroup/job/step/memory.max": "max",
}


@pytest.mark.parametrize(
    ("files", "limits"), [(VERSION_1, (2, 4096)), (VERSION_2, (2, 4096)), ({}, (None, None))]
)
def test_the_limits_of_a_container(tmp_path, files, limits):
    for name, text in files.items():
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).write_text(text)
    assert (cgroups.core_limit(tmp_path), cgroups.memory_limit(tmp_path)) == limits


@pytest.mark.parametrize(
    ("text", "visible"),
    [("0", True), ("1,0", True), ("GPU-8a", True), ("", False), ("-1,0", False), ("2", False)],
)
def test_a_hidden_gpu_does_not_count(monkeypatch, text, visible):
    monkeypatch.setenv("CUDA_VISIBLE_DEVICES", text)
    assert (gpu_is_visible(2), gpu_is_visible(0)) == (visible, False)
