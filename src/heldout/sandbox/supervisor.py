"""One worker, seen from outside: sending it requests and holding it to its limits."""

import os
import pickle
import socket
import tempfile
import time
from collections.abc import Callable
from pathlib import Path
from typing import TypeVar

import msgspec

from heldout.model.assignment import Files, Limits, Sandbox
from heldout.model.errors import HeldoutError
from heldout.model.text import number
from heldout.sandbox.group import Group
from heldout.sandbox.launcher import Launcher, can_fork
from heldout.sandbox.protocol import (
    HEADER,
    BeginCalls,
    Refused,
    Reply,
    Request,
    Setup,
    Starting,
)
from heldout.sandbox.scratch import remove_tree, write_files
from heldout.values.wire import MAX_REPLY_BYTES

T = TypeVar("T")

_TICK = 0.1
# A step that is done sooner cannot have filled the memory or the disk, or started many processes.
_WORTH_MEASURING = 0.02
_WORTH_COUNTING = 0.002
# Waiting for a core is free, but not endlessly so.
_MOST_SLOWDOWN = 50
_START_SECONDS = 120
_DIED = "Python itself stopped here, as it does on exit() or a crash."
GARBLED = "It disturbed the connection to the grader."
_decode = msgspec.msgpack.Decoder(Reply).decode


class Fault(Exception):
    """The worker did not answer properly, and cannot be asked again."""

    name = "Stopped"


class TimedOut(Fault):
    name = "TimeoutError"


class OverLimit(Fault):
    """It may have left a mess in the scratch folder."""


class Worker:
    def __init__(self, launcher: Launcher, files: Files, limits: Limits, sandbox: Sandbox) -> None:
        # Seconds counted against it so far, and the statement that it last began.
        self.seconds = 0.0
        self.position: int | None = None
        self._fork: socket.socket | None = None
        self._can_fork: bool | None = None
        self._scratch = Path(tempfile.mkdtemp(dir=launcher.folder))
        self._channel, theirs = socket.socketpair()
        self._channel.settimeout(_TICK)
        with theirs:
            pid, self._release = launcher.start(theirs, sandbox)
        self.group = Group(pid, self._scratch, limits, sum(map(len, files.values())))
        try:
            write_files(self._scratch / "work", files)
            (self._scratch / "home").mkdir()
            reply = self.ask(Setup(str(self._scratch), limits), _START_SECONDS)
            if isinstance(reply, Refused):
                raise Fault(reply.reason)
        except (Fault, OSError) as error:
            self.close()
            raise HeldoutError(f"A worker could not be started: {error}") from error

    def close(self) -> None:
        self.group.end()
        self._channel.close()
        if self._fork:
            self._fork.close()
        self._release()
        remove_tree(self._scratch)

    def begin_calls(self, at: int, seconds: float) -> None:
        """Later requests go to a new fork, unless the notebook left threads that a fork lacks."""
        if self._fork:
            self._fork.close()
            self._fork = None
            self.group.end_all_but_leader()
        if self._can_fork is None:
            self._can_fork = can_fork() and self.group.is_one_thread()
        if not self._can_fork:
            self.ask(BeginCalls(fork=False, at=at), seconds)
            return
        ours, theirs = socket.socketpair()
        with theirs:
            self.ask(BeginCalls(fork=True, at=at), seconds, theirs)
        ours.settimeout(_TICK)
        self._fork = ours

    @property
    def is_forked(self) -> bool:
        return self._fork is not None

    def ask(self, request: Request, seconds: float, gift: socket.socket | None = None) -> Reply:
        channel = self._fork or self._channel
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
            raise Fault(_DIED) from None
        finally:
            self.seconds += watch.stop()
        return reply


class _Watch:
    """Counts one request's time, and checks the other limits while it waits."""

    def __init__(self, group: Group, seconds: float) -> None:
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
                    raise TimedOut(f"It did not finish within {limit} seconds.")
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
            raise OverLimit(broken)
        now = time.monotonic()
        elapsed = now - self._checked
        used = 0 if self._cpu is None else cpu - self._cpu
        # Sleeping counts, and running counts, but standing in line for a core does not.
        is_waiting = not is_busy and self._cpu is not None
        self.spent += elapsed if is_waiting else min(elapsed, max(used, elapsed / _MOST_SLOWDOWN))
        self._cpu, self._checked = cpu, now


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
            raise Fault(_DIED)
        data += chunk
    return data
