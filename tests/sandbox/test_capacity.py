"""The control groups here are folders that the test writes, in the kernel's layout."""

import os

import psutil
import pytest
from support.engine import run

from heldout.model.errors import HeldoutError
from heldout.model.trees import write_files
from heldout.sandbox import capacity

GIGABYTE = 2**30
VERSION_1 = "4:memory:/docker/a\n2:cpu,cpuacct:/docker/a\n0::/"
NO_LIMIT = 9223372036854771712


@pytest.fixture
def groups(tmp_path, monkeypatch):
    monkeypatch.setattr(capacity, "_MEMBERSHIPS", tmp_path / "own")
    monkeypatch.setattr(capacity, "_GROUPS", tmp_path)

    def write(own, files):
        files = {"own": own, **files}
        write_files(tmp_path, {name: f"{text}\n".encode() for name, text in files.items()})

    return write


@pytest.mark.parametrize(
    ("own", "files", "jobs"),
    [
        ("0::/", {}, 32),
        ("0::/", {"cpu.max": "max 100000", "memory.max": "max"}, 32),
        ("0::/", {"cpu.max": "50000 100000"}, 1),
        ("0::/", {"cpu.max": "250000 100000"}, 3),
        ("0::/", {"cpu.max": "800000 100000", "memory.max": 4 * GIGABYTE}, 4),
        ("0::/", {"memory.max": 768 * 2**20}, 1),
        ("0::/pod/a", {"pod/a/cpu.max": "max 100000", "pod/cpu.max": "200000 100000"}, 2),
        (VERSION_1, {"cpu/cpu.cfs_quota_us": 200000, "cpu/cpu.cfs_period_us": 100000}, 2),
        (VERSION_1, {"cpu/cpu.cfs_quota_us": -1, "cpu/cpu.cfs_period_us": 100000}, 32),
        (VERSION_1, {"memory/docker/a/memory.limit_in_bytes": 3 * GIGABYTE}, 3),
        (VERSION_1, {"memory/memory.limit_in_bytes": NO_LIMIT}, 32),
    ],
)
def test_jobs_fit_the_quotas(groups, monkeypatch, own, files, jobs):
    memory = psutil.virtual_memory()._replace(total=64 * GIGABYTE)
    monkeypatch.setattr(psutil, "virtual_memory", lambda: memory)
    monkeypatch.setattr(os, "sched_getaffinity", lambda _: range(32))
    groups(own, files)
    assert capacity.jobs_that_fit() == jobs


def test_kills_are_counted_in_both_versions(groups):
    groups("0::/", {"memory.events": "low 0\nmax 9\noom 2\noom_kill 3"})
    assert capacity.kills_for_memory() == 3
    groups(VERSION_1, {"memory.events": "", "memory/memory.oom_control": "under_oom 0\noom_kill 4"})
    assert capacity.kills_for_memory() == 4


def test_a_worker_that_the_machine_had_no_room_for_is_not_to_blame(launcher, monkeypatch):
    counts = iter([0, 1])
    monkeypatch.setattr("heldout.sandbox.supervisor.kills_for_memory", lambda: next(counts))
    with pytest.raises(HeldoutError, match="machine ran out of memory"):
        run(launcher, "import os; os.kill(os.getpid(), 9)")
