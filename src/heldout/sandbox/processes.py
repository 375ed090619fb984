"""The processes of one worker, seen from outside: what they use, and ending them."""

import contextlib
import os
import signal
import stat
import time
from collections.abc import Iterator
from pathlib import Path

import psutil

from heldout.model.assignment import Limits
from heldout.sandbox.scratch import size_of
from heldout.sandbox.users import as_user_of

_MEGABYTE = 2**20
_THREADS_PER_PROCESS = 8
_DYING_SECONDS = 5
_GONE = (psutil.Error, OSError)


class ProcessGroup:
    def __init__(self, leader: int, scratch: Path, limits: Limits, given_bytes: int) -> None:
        self._leader, self._scratch, self._limits = leader, scratch, limits
        self._given_bytes = given_bytes
        # Those that were killed, and the saved copies of the solution.
        self._ignored: set[int] = set()

    def pids(self) -> set[int]:
        if os.name != "posix":
            with contextlib.suppress(*_GONE):
                children = psutil.Process(self._leader).children(recursive=True)
                return {self._leader, *(child.pid for child in children)}
            return set()
        found = set()
        for pid in psutil.pids():
            try:
                if os.getpgid(pid) == self._leader:
                    found.add(pid)
            except OSError:
                continue
        self._ignored &= found
        return found - self._ignored

    def is_one_thread(self) -> bool:
        """Whether a fork of the leader would be a whole copy of it."""
        with contextlib.suppress(*_GONE):
            alone = self.pids() == {self._leader}
            return alone and psutil.Process(self._leader).num_threads() == 1
        return False

    def is_crowded(self) -> bool:
        return len(self.pids()) > self._limits.processes

    def measure(self) -> tuple[float, bool, str | None]:
        """CPU seconds so far, whether any thread wants a core, and the limit that is broken."""
        limits, pids = self._limits, self.pids()
        too_many = f"It started more than {limits.processes} processes, or too many threads."
        if len(pids) > limits.processes:
            return 0, True, too_many
        seconds, memory, threads, is_busy = 0.0, 0, 0, False
        for process in _processes(pids):
            with contextlib.suppress(*_GONE), process.oneshot():
                seconds += sum(process.cpu_times()[:4])
                memory += process.memory_info().rss
                if (threads := threads + process.num_threads()) > (
                    limits.processes * _THREADS_PER_PROCESS
                ):
                    return 0, True, too_many
                is_busy = is_busy or _wants_a_core(process)
        broken = None
        with as_user_of(self._leader):
            # Forks share most of their pages. Counting each once is slow, so it is done only here.
            if memory > limits.memory_mb * _MEGABYTE < _unshared_memory(pids):
                broken = self.out_of_memory
            nameless = _size_of_deleted_files(pids)
        stored = size_of(self._scratch) + nameless - self._given_bytes
        if stored > limits.scratch_mb * _MEGABYTE:
            broken = f"It wrote more than {limits.scratch_mb} MB, or too many files."
        return seconds, is_busy, broken

    @property
    def out_of_memory(self) -> str:
        return f"It needed more than {self._limits.memory_mb} MB of memory."

    def open_files(self) -> list[tuple[str, os.stat_result]]:
        """The leader's, each with its position, which a fork shares."""
        with as_user_of(self._leader):
            return [
                ((link.parents[1] / "fdinfo" / link.name).read_text(), info)
                for link, info in _open_files(self._leader)
            ]

    def end_all_but_leader(self) -> None:
        # Stopped first, so that they cannot multiply faster than they are found.
        self._signal(signal.SIGSTOP)
        while others := self.pids() - {self._leader}:
            for pid in others:
                with contextlib.suppress(OSError):
                    os.kill(pid, signal.SIGKILL)
            self._ignored |= others
        self._signal(signal.SIGCONT)

    def end(self) -> None:
        if os.name == "posix":
            self._signal(signal.SIGKILL)
            return
        for process in _processes(self.pids()):
            with contextlib.suppress(*_GONE):
                process.kill()

    def wait_until_gone(self) -> None:
        """A killed process may still be finishing a system call."""
        deadline = time.monotonic() + _DYING_SECONDS
        while self.pids() and time.monotonic() < deadline:
            time.sleep(0.005)

    def _signal(self, number: int) -> None:
        with contextlib.suppress(OSError):
            os.killpg(self._leader, number)


def _processes(pids: set[int]) -> Iterator[psutil.Process]:
    for pid in pids:
        try:
            yield psutil.Process(pid)
        except psutil.Error:
            continue


def _wants_a_core(process: psutil.Process) -> bool:
    if not psutil.LINUX:
        # Elsewhere psutil calls a sleeping process running, so all time has to count.
        return False
    tasks = [process]
    if process.num_threads() > 1:
        tasks = list(_processes({thread.id for thread in process.threads()}))
    return any(task.status() in (psutil.STATUS_RUNNING, psutil.STATUS_DISK_SLEEP) for task in tasks)


def _unshared_memory(pids: set[int]) -> int:
    total = 0
    for process in _processes(pids):
        with contextlib.suppress(*_GONE):
            try:
                memory = process.memory_full_info()
                total += getattr(memory, "pss", memory.uss)
            except psutil.AccessDenied:
                total += process.memory_info().rss
    return total


def _size_of_deleted_files(pids: set[int]) -> int:
    """Files that are open but have no name take up disk space too."""
    files = (info for pid in pids for _, info in _open_files(pid))
    return sum({info.st_ino: info.st_size for info in files if not info.st_nlink}.values())


def _open_files(pid: int) -> Iterator[tuple[Path, os.stat_result]]:
    with contextlib.suppress(OSError):
        for link in Path(f"/proc/{pid}/fd").iterdir():
            if stat.S_ISREG((info := link.stat()).st_mode):
                yield link, info
