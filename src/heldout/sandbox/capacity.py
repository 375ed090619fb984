"""How much of the machine this process may use, within the quotas of its container."""

import contextlib
import math
import os
from collections.abc import Iterator
from pathlib import Path

import psutil

# A grading process, its two copies of the solution, and an ordinary submission.
_BYTES_PER_JOB = 2**30
_MEMBERSHIPS, _GROUPS = Path("/proc/self/cgroup"), Path("/sys/fs/cgroup")


def jobs_that_fit() -> int:
    """How many submissions to grade at once."""
    cores = len(os.sched_getaffinity(0)) if psutil.LINUX else os.cpu_count() or 1
    quotas = [
        *_numbers("", "cpu.max"),
        *_numbers("cpu", "cpu.cfs_quota_us", "cpu.cfs_period_us"),
    ]
    shares = (math.ceil(quota / period) for quota, period in quotas if quota > 0)
    return max(1, min(cores, memory_bytes() // _BYTES_PER_JOB, *shares))


def memory_bytes() -> int:
    quotas = [*_numbers("", "memory.max"), *_numbers("memory", "memory.limit_in_bytes")]
    return min([psutil.virtual_memory().total, *(quota for (quota,) in quotas)])


def kills_for_memory() -> int:
    """How many processes the kernel has killed so far in this container, for want of memory."""
    for controller, file in [("", "memory.events"), ("memory", "memory.oom_control")]:
        for words in _words(controller, file):
            if "oom_kill" in words:
                return int(words[words.index("oom_kill") + 1])
    return 0


def _numbers(controller: str, *files: str) -> Iterator[list[int]]:
    return (list(map(int, words)) for words in _words(controller, *files) if "max" not in words)


def _words(controller: str, *files: str) -> Iterator[list[str]]:
    """From this process's control group and each one above it. Version 2 names no controller."""
    lines = _MEMBERSHIPS.read_text().splitlines() if _MEMBERSHIPS.exists() else []
    for _, controllers, group in (line.split(":", 2) for line in lines):
        if controller in controllers.split(","):
            # A container may see its own group at the top, whatever its name is.
            own = Path(group.lstrip("/"))
            for folder in (_GROUPS / controller / step for step in (own, *own.parents)):
                with contextlib.suppress(OSError):
                    yield " ".join((folder / file).read_text() for file in files).split()
