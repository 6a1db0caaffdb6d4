"""Memory and cores follow the limits of this process. The control groups here are made up."""

import os
import subprocess
import sys
from types import SimpleNamespace

import psutil
import pytest

from fastcart.runtime import machine
from fastcart.runtime.machine import format_bytes, free_memory, usable_cores
from fastcart.runtime.threads import count_threads

GB = 10**9
linux_only = pytest.mark.skipif(sys.platform != "linux", reason="needs Linux's process limits")


def forget_groups():
    machine._control_groups.cache_clear()
    machine._cpu_quota.cache_clear()


@pytest.fixture
def groups(tmp_path, monkeypatch):
    """A machine with 16 cores and 50 GB free, and a function that gives it control groups."""
    memory = SimpleNamespace(total=64 * GB, available=50 * GB)
    monkeypatch.setattr(psutil, "virtual_memory", lambda: memory)
    monkeypatch.setattr(os, "sched_getaffinity", lambda _: range(16), raising=False)
    monkeypatch.setattr(os, "cpu_count", lambda: 16)
    monkeypatch.delenv("OMP_NUM_THREADS", raising=False)
    monkeypatch.setattr(machine, "MEMBERSHIPS", tmp_path / "memberships")
    monkeypatch.setattr(machine, "CONTROL_GROUPS", tmp_path)

    def write(memberships, files):
        for name, text in {"memberships": memberships, **files}.items():
            (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
            (tmp_path / name).write_text(f"{text}\n", encoding="utf-8")

    forget_groups()
    yield write
    forget_groups()


MEMORY_LIMITS = {
    "no limit": ("0::/job", {"job/memory.max": "max"}, 50),
    "a limit above what is free": ("0::/job", {"job/memory.max": 60 * GB}, 50),
    "a container": ("0::/", {"memory.max": GB}, 1),
    "a group outside the namespace": ("0::/../other", {"memory.max": GB}, 1),
    "a limit on an ancestor": (
        "0::/slurm/job:7/step",
        {"slurm/job:7/step/memory.max": "max", "slurm/job:7/memory.max": GB},
        1,
    ),
    "an ancestor that others have nearly filled": (
        "0::/a/b",
        {"a/b/memory.max": 4 * GB, "a/memory.max": 8 * GB, "a/memory.current": 7 * GB},
        1,
    ),
    "a throttle below the limit": ("0::/a", {"a/memory.max": 4 * GB, "a/memory.high": GB}, 1),
    "a group over its limit": ("0::/a", {"a/memory.high": GB, "a/memory.current": 2 * GB}, 0),
    "cached files": (
        "0::/a",
        {
            "a/memory.max": 4 * GB,
            "a/memory.current": 4 * GB,
            "a/memory.stat": f"anon {GB}\nactive_file {GB}\ninactive_file {2 * GB}",
        },
        3,
    ),
    "version 1": (
        "5:cpu,cpuacct:/other\n4:memory:/slurm/job\n1:name=systemd:/\n0::/",
        {
            "memory/memory.limit_in_bytes": 2**63 - 4096,
            "memory/other/memory.limit_in_bytes": 1,
            "memory/slurm/job/memory.limit_in_bytes": 4 * GB,
            "memory/slurm/job/memory.usage_in_bytes": 3 * GB,
            "memory/slurm/job/memory.stat": f"inactive_file 0\ntotal_inactive_file {GB}",
        },
        2,
    ),
    "version 1 in a container": ("4:memory:/docker/1f", {"memory/memory.limit_in_bytes": GB}, 1),
    "version 1 nested in a container": (
        "4:memory:/docker/1f/job",
        {"memory/memory.limit_in_bytes": 4 * GB, "memory/job/memory.limit_in_bytes": GB},
        1,
    ),
    "a name that is not ASCII": ("0::/训练.scope", {"训练.scope/memory.max": GB}, 1),
}


@linux_only
@pytest.mark.parametrize("name", MEMORY_LIMITS)
def test_memory_follows_the_control_groups(groups, name):
    memberships, files, gigabytes = MEMORY_LIMITS[name]
    groups(memberships, files)
    assert free_memory() == 0.9 * gigabytes * GB


def version_1_quota(quota):
    return {"cpu/job/cpu.cfs_quota_us": quota, "cpu/job/cpu.cfs_period_us": 100_000}


@pytest.mark.parametrize(
    ("memberships", "files", "cores"),
    [
        ("0::/", {"cpu.max": "max 100000"}, 16),
        ("0::/", {"cpu.max": "6400000 100000"}, 16),
        ("0::/", {"cpu.max": "10000 100000"}, 1),
        ("0::/a/b", {"a/b/cpu.max": "800000 100000", "a/cpu.max": "125000 50000"}, 3),
        ("3:cpuset:/\n2:cpu,cpuacct:/job", version_1_quota(200_000), 2),
        ("2:cpu,cpuacct:/job", version_1_quota(-1), 16),
    ],
)
def test_cores_follow_the_quota(groups, memberships, files, cores):
    groups(memberships, files)
    assert usable_cores() == count_threads(None) == count_threads(-1) == cores
    assert count_threads(-2) == max(cores - 1, 1)
    assert count_threads(40) == 40


@linux_only
def test_cores_follow_the_affinity_and_openmp(groups, monkeypatch):
    monkeypatch.setattr(os, "sched_getaffinity", lambda _: {0, 5, 9})
    assert count_threads(None) == 3
    monkeypatch.setenv("OMP_NUM_THREADS", "2,1")
    assert count_threads(None) == 2


@pytest.mark.parametrize("platform", ["darwin", "win32"])
def test_other_systems_count_what_is_free(groups, monkeypatch, platform):
    monkeypatch.setattr(machine, "sys", SimpleNamespace(platform=platform))
    assert free_memory() == 45 * GB
    assert usable_cores() == 16


@linux_only
@pytest.mark.parametrize(("limit", "measure"), [("AS", "vms"), ("DATA", "data")])
def test_memory_follows_ulimit_in_a_script_of_any_name(tmp_path, limit, measure):
    # Linux cuts a process's name at 15 bytes, which here is in the middle of a character.
    script = tmp_path / "a训练决策树模型.py"
    script.write_text(
        f"""#!{sys.executable}
import psutil, resource
from fastcart.runtime.machine import free_memory
used = psutil.Process().memory_info().{measure}
resource.setrlimit(resource.RLIMIT_{limit}, (used + 10**8, -1))
print(free_memory())
"""
    )
    script.chmod(0o700)
    environment = os.environ | {"PYTHONPATH": os.pathsep.join(sys.path)}
    assert int(subprocess.check_output([script], env=environment)) == pytest.approx(9e7, rel=0.05)


def test_amounts():
    amounts = [format_bytes(size) for size in (1024, 96_000, 191e6, 1234.56e9)]
    assert amounts == ["1,024 bytes", "0.10 MB", "191.00 MB", "1,234.6 GB"]
