"""The memory and cores that this process may use, which can be far fewer than the machine has.

psutil measures the machine. It does not read the control groups through which containers, Slurm
and systemd set their limits, so those are read here.
"""

import math
import os
import sys
from functools import cache
from pathlib import Path

MEMBERSHIPS = Path("/proc/self/cgroup")
CONTROL_GROUPS = Path("/sys/fs/cgroup")
#: The rest of the free memory is left for the interpreter and for small allocations.
SAFE_FRACTION = 0.9


def free_memory() -> int:
    """Return the bytes that this process can safely add now, under the tightest of its limits."""
    import psutil  # Small fits never measure memory, and are spared this import.

    room: list[float] = [physical_memory()]
    if sys.platform == "linux":  # Other systems lack these limits, or do not enforce them.
        used = psutil.Process().memory_info()
        room += [process_limit("AS") - used.vms, process_limit("DATA") - used.data]
    return int(SAFE_FRACTION * max(min(room), 0))


def physical_memory() -> float:
    """Return the bytes that the machine and the control groups leave, for cached files too."""
    import psutil

    memory = psutil.virtual_memory()
    in_groups = (_room_in_group(group, memory.total) for group in _control_groups("memory"))
    return min([memory.available, *in_groups])


def usable_cores() -> int:
    """Return how many threads can run at once, given the process's affinity and CPU quota."""
    cores = len(os.sched_getaffinity(0)) if sys.platform == "linux" else os.cpu_count() or 1
    return math.ceil(min(cores, _cpu_quota()))


def process_limit(name: str) -> float:
    """Return the soft limit ``RLIMIT_<name>`` that ``ulimit`` sets, or infinity without one."""
    if sys.platform == "win32":
        return math.inf
    import resource

    limit = resource.getrlimit(getattr(resource, f"RLIMIT_{name}"))[0]
    return math.inf if limit == resource.RLIM_INFINITY else limit


def format_bytes(size: float) -> str:
    """Return an amount of memory or disk as a message should give it."""
    if size >= 1e9:
        return f"{size / 1e9:,.1f} GB"
    return f"{size / 1e6:,.2f} MB" if size >= 1e4 else f"{size:,.0f} bytes"


@cache
def _control_groups(controller: str) -> list[Path]:
    """Return the folders of this process's group and of its ancestors, whose limits all apply."""
    groups = []
    for line in _read(MEMBERSHIPS).splitlines():
        _, controllers, path = line.split(":", 2)
        # Version 1 has a hierarchy for each controller. Version 2 has one, and names none.
        if controllers and controller not in controllers.split(","):
            continue
        top = CONTROL_GROUPS / controller if controllers else CONTROL_GROUPS
        names = path.split("/")[1:]
        # A container may see its own group as the top, while the path starts at the host's top.
        while names and not os.path.isdir(top.joinpath(*names)):
            del names[0]
        groups += [top.joinpath(*names[:depth]) for depth in range(len(names) + 1)]
    return list(dict.fromkeys(groups))


def _room_in_group(group: Path, total: int) -> float:
    """Return what all the processes of a group may still add, on a machine with `total` bytes."""
    limit = min(_numbers(group, "memory.max", "memory.high", "memory.limit_in_bytes") or [total])
    if limit >= total:
        return math.inf
    used = sum(_numbers(group, "memory.current", "memory.usage_in_bytes"))
    counts = dict(line.split() for line in _read(group / "memory.stat").splitlines())
    # Cached files count as used, but give way when memory is wanted. In version 1, only the
    # counts named "total" include the groups below.
    kinds = ("active_file", "inactive_file")
    cached = sum(int(counts.get(f"total_{kind}", counts.get(kind, 0))) for kind in kinds)
    return limit - max(used - cached, 0)


@cache
def _cpu_quota() -> float:
    """Return how many cores' worth of time the control groups allow."""
    files = ("cpu.max", "cpu.cfs_quota_us", "cpu.cfs_period_us")
    found = (_numbers(group, *files) for group in _control_groups("cpu"))
    # A group with a quota gives that and its period. One without gives the period alone.
    return min((pair[0] / pair[1] for pair in found if len(pair) == 2), default=math.inf)


def _numbers(group: Path, *files: str) -> list[int]:
    """Return the numbers in some files of a group, but not "max" or -1, which mean no limit."""
    return [int(word) for file in files for word in _read(group / file).split() if word.isdecimal()]


def _read(path: Path) -> str:
    """Return a system file's text, or nothing if this system lacks the file or hides it."""
    try:
        return os.fsdecode(path.read_bytes())
    except OSError:
        return ""
