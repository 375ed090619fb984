"""One worker, seen from outside: sending it requests and holding it to its limits."""

import contextlib
import os
import pickle
import socket
import stat
import tempfile
import time
from collections.abc import Callable
from pathlib import Path
from typing import TypeVar

import msgspec

from heldout.model.assignment import Files, Limits, Sandbox
from heldout.model.errors import HeldoutError
from heldout.model.text import number
from heldout.model.trees import write_files
from heldout.sandbox.capacity import kills_for_memory
from heldout.sandbox.launcher import Launcher, can_fork
from heldout.sandbox.processes import ProcessGroup
from heldout.sandbox.protocol import (
    HEADER,
    Began,
    BeginCalls,
    EndCalls,
    Refused,
    Reply,
    Request,
    Setup,
    Starting,
)
from heldout.sandbox.scratch import entries_in, read_files, remove_tree
from heldout.values.wire import MAX_REPLY_BYTES

T = TypeVar("T")

_TICK = 0.1
# A step that is done sooner cannot have filled the memory or the disk, or started many processes.
_WORTH_MEASURING = 0.02
_WORTH_COUNTING = 0.002
# Waiting for a core is free, but not endlessly so.
_MOST_SLOWDOWN = 50
_START_SECONDS = 120
# The longest that a file's time stamp can stand still.
_STAMP_SECONDS = 0.01
_DIED = "Python itself stopped here, as it does on exit() or a crash."
_NO_MEMORY = (
    "The grading machine ran out of memory. Staff can give it more, grade with fewer --jobs, "
    "or lower c.Heldout.memory_mb."
)
GARBLED = "It disturbed the connection to the grader."
TOO_SLOW = "It did not finish within"
_decode = msgspec.msgpack.Decoder(Reply).decode


class Fault(Exception):
    """The worker did not answer properly, and cannot be asked again."""

    name = "Stopped"
    # How long the request had run.
    seconds = 0.0


class TimedOut(Fault):
    name = "TimeoutError"


class Worker:
    def __init__(
        self, launcher: Launcher, files: Files, limits: Limits, sandbox: Sandbox, seed: int
    ) -> None:
        # The seconds that the last request took, and the statement that it last began.
        self.seconds = 0.0
        self.position: int | None = None
        self._limits, self._given_bytes = limits, sum(map(len, files.values()))
        self._kills = kills_for_memory()
        # The fork that takes the calls, and how the files were when it was made.
        self._fork: tuple[socket.socket, object] | None = None
        self._scratch = Path(tempfile.mkdtemp(dir=launcher.shared))
        self._channel, theirs = socket.socketpair()
        self._channel.settimeout(_TICK)
        with theirs:
            pid, self._release = launcher.start(theirs, sandbox)
        self.group = ProcessGroup(pid, self._scratch, limits, self._given_bytes)
        try:
            write_files(self._scratch / "work", files)
            (self._scratch / "home").mkdir()
            reply = self.ask(Setup(str(self._scratch), limits, seed), _START_SECONDS)
            if isinstance(reply, Refused):
                raise Fault(reply.reason)
        except (Fault, HeldoutError, OSError) as error:
            self.close()
            why = launcher.last_words() if str(error) == _DIED else ""
            raise HeldoutError(f"A worker could not be started: {why or error}") from error

    def close(self) -> None:
        self._stop()
        remove_tree(self._scratch)

    def stop_and_read_files(self) -> Files:
        self._stop()
        self.group.wait_until_gone()
        room = self._given_bytes + self._limits.scratch_mb * 2**20
        return read_files(self._scratch / "work", room)

    def _stop(self) -> None:
        if self._channel.fileno() < 0:
            return
        self.group.end()
        self._channel.close()
        if self._fork:
            self._fork[0].close()
        self._release()

    def begin_calls(self) -> set[str]:
        """Later requests go to a fork of the worker. Gives its names.

        Where a fork would not be a whole copy, they go to the worker itself, and use it up.
        """
        seconds = self._limits.call_seconds
        if not (can_fork() and self.group.is_one_thread()):
            return _defined(self.ask(BeginCalls(fork=False), seconds))
        ours, theirs = socket.socketpair()
        ours.settimeout(_TICK)
        self._fork = ours, self._files_now()
        with theirs:
            return _defined(self._ask(self._channel, BeginCalls(fork=True), seconds, theirs))

    def end_calls(self) -> bool:
        """Whether the worker and its files are as they were before the calls."""
        if not self._fork:
            return False
        (channel, files), self._fork = self._fork, None
        self.group.end_all_but_leader()
        channel.close()
        with contextlib.suppress(Fault):
            self.ask(EndCalls(), self._limits.call_seconds)
            return files == self._files_now()
        return False

    def _files_now(self) -> object:
        """What a fork shares with its parent. It equals an earlier result if nothing changed."""
        try:
            entries = [*entries_in(self._scratch), *self.group.open_files()]
        except OSError:
            return object()
        if any(abs(time.time() - info.st_ctime) < _STAMP_SECONDS for _, info in entries):
            time.sleep(_STAMP_SECONDS)
        # A folder's own stamp also changes with a temporary file that is gone again.
        return {
            (name, None if stat.S_ISDIR(info.st_mode) else (info.st_size, info.st_ctime_ns))
            for name, info in entries
        }

    def ask(self, request: Request, seconds: float) -> Reply:
        return self._ask(self._fork[0] if self._fork else self._channel, request, seconds)

    def _ask(
        self,
        channel: socket.socket,
        request: Request,
        seconds: float,
        gift: socket.socket | None = None,
    ) -> Reply:
        watch = _Watch(self.group, seconds)
        token, data = os.urandom(8), pickle.dumps(request)
        self.position = None
        try:
            unsent = memoryview(HEADER.pack(token, len(data)) + data)
            while unsent:
                unsent = unsent[watch.wait_for(channel.send, unsent) :]
            if gift:
                watch.wait_for(socket.send_fds, channel, [b"."], [gift.fileno()])
            while isinstance(reply := _receive(channel, token, watch), Starting):
                watch.end_step()
                self.position = reply.position
            watch.end_step()
        except ConnectionError:
            if kills_for_memory() > self._kills:
                # The student is within the course's limit, so it must cost no mark.
                raise HeldoutError(_NO_MEMORY) from None
            raise Fault(_DIED) from None
        finally:
            self.seconds = watch.stop()
        return reply


class _Watch:
    """Counts one request's time, and checks the other limits while it waits."""

    def __init__(self, group: ProcessGroup, seconds: float) -> None:
        self._group, self._seconds = group, seconds
        self._step_began = self._checked = time.monotonic()
        self._cpu: float | None = None
        self.spent = 0.0

    def wait_for(self, action: Callable[..., T], *arguments: object) -> T:
        while True:
            if time.monotonic() - self._checked >= _TICK:
                self._check()
                if self.spent > self._seconds:
                    limit = number(self._seconds)
                    raise TimedOut(f"{TOO_SLOW} {limit} seconds.")
            try:
                return action(*arguments)
            except TimeoutError:
                continue

    def end_step(self) -> None:
        """Checks the limits now, so that the next statement is not blamed for this one."""
        elapsed = time.monotonic() - self._step_began
        if elapsed > _WORTH_MEASURING or (elapsed > _WORTH_COUNTING and self._group.is_crowded()):
            self._check()
        self._step_began = time.monotonic()

    def stop(self) -> float:
        return self.spent + min(time.monotonic() - self._checked, _TICK)

    def _check(self) -> None:
        cpu, is_busy, broken = self._group.measure()
        if broken:
            raise Fault(broken)
        now = time.monotonic()
        elapsed = now - self._checked
        used = 0 if self._cpu is None else cpu - self._cpu
        # Sleeping counts, and running counts, but standing in line for a core does not.
        is_waiting = not is_busy and self._cpu is not None
        self.spent += elapsed if is_waiting else min(elapsed, max(used, elapsed / _MOST_SLOWDOWN))
        self._cpu, self._checked = cpu, now


def _defined(reply: Reply) -> set[str]:
    if not isinstance(reply, Began):
        raise Fault(GARBLED)
    return reply.defined


def _receive(channel: socket.socket, token: bytes, watch: _Watch) -> Reply:
    echoed, size = HEADER.unpack(_read(channel, HEADER.size, watch))
    if echoed != token or size > MAX_REPLY_BYTES + 1024:
        raise Fault(GARBLED)
    try:
        reply: Reply = _decode(_read(channel, size, watch))
    except (msgspec.DecodeError, UnicodeDecodeError, RecursionError):
        raise Fault(GARBLED) from None
    return reply


def _read(channel: socket.socket, size: int, watch: _Watch) -> bytearray:
    data = bytearray()
    while len(data) < size:
        if not (chunk := watch.wait_for(channel.recv, min(size - len(data), 2**20))):
            raise ConnectionError
        data += chunk
    return data
