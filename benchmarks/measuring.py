"""Timing a command, and sampling the memory of all its processes together."""

import contextlib
import os
import select
import subprocess
import sys
import tempfile
import time
from pathlib import Path
from typing import NamedTuple

import psutil


class Cost(NamedTuple):
    seconds: float
    megabytes: float

    def __str__(self) -> str:
        return f"{self.seconds:7.2f} s" + (f" {self.megabytes:5.0f} MB" if self.megabytes else "")


def measure(folder: Path, command: str, statuses: tuple[int, ...] = (0,)) -> Cost:
    """Memory is the proportional set size, which counts a page that forks share once."""
    path = f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"
    with tempfile.TemporaryDirectory() as cache, tempfile.TemporaryFile("w+") as log:
        # heldout keeps only a list of fonts between runs. It starts without that too.
        is_heldout = command.startswith("heldout")
        env = os.environ | {"PATH": path} | ({"XDG_CACHE_HOME": cache} if is_heldout else {})
        started, peak = time.perf_counter(), 0
        process = subprocess.Popen(command.split(), cwd=folder, env=env, stdout=log, stderr=log)
        # A sample takes CPU from what it measures, so a long run has them less often.
        while not _has_ended(process, min(max(0.5, (time.perf_counter() - started) / 10), 5)):
            peak = max(peak, _memory(process.pid))
        seconds = time.perf_counter() - started
        if process.wait() not in statuses:
            log.seek(0)
            raise SystemExit(f"{command} failed:\n{log.read()[-3000:]}")
    return Cost(seconds, peak / 2**20)


def _has_ended(process: subprocess.Popen[bytes], seconds: float) -> bool:
    descriptor = os.pidfd_open(process.pid)
    try:
        return bool(select.select([descriptor], [], [], seconds)[0])
    finally:
        os.close(descriptor)


def _memory(pid: int) -> int:
    total, root = 0, psutil.Process(pid)
    for process in [root, *root.children(recursive=True)]:
        with contextlib.suppress(psutil.Error):
            total += process.memory_full_info().pss
    return total
