"""Processes that each hold one assignment, and the small process that they are forked from.

A server has threads, locks and clients' sockets, which a fork of it must not inherit. So the
nursery is forked before any of those exist, and forks the others whenever they are needed.
"""

import contextlib
import gc
import importlib
import multiprocessing
import os
import signal
import socket
import time
import traceback
from collections.abc import Callable
from functools import cached_property
from multiprocessing.connection import Connection
from typing import TYPE_CHECKING, Any

from heldout.model.assignment import Assignment
from heldout.model.errors import HeldoutError
from heldout.sandbox.launcher import Launcher

if TYPE_CHECKING:
    from heldout.grading.grader import Grader


class Killed(Exception):
    """The process ended before it answered."""


class Holdings:
    """What one process keeps from call to call."""

    def __init__(self, assignment: Assignment, launcher: Launcher | None) -> None:
        self.assignment, self._launcher = assignment, launcher
        self.stack = contextlib.ExitStack()

    @cached_property
    def grader(self) -> "Grader":
        from heldout.grading.grader import Grader

        grader = self.stack.enter_context(Grader(self.assignment, self._launcher))
        gc.freeze()
        return grader


class Nursery:
    def __init__(self, launcher: Launcher | None) -> None:
        self._control, theirs = socket.socketpair(type=socket.SOCK_SEQPACKET)
        fork = multiprocessing.get_context("fork")
        with theirs:
            self._process = fork.Process(target=_nurse, args=(theirs, self._control, launcher))
            self._process.start()
        assert self._process.pid
        self._group = self._process.pid
        os.setpgid(self._group, self._group)

    def close(self) -> None:
        # They hold nothing worth waiting for, and the template clears up after them.
        with contextlib.suppress(ProcessLookupError):
            os.killpg(self._group, signal.SIGKILL)
        self._process.join()
        self._control.close()

    def is_alive(self) -> bool:
        return self._process.is_alive()

    def start(self) -> Connection:
        ours, theirs = multiprocessing.Pipe()
        with theirs:
            try:
                socket.send_fds(self._control, [b"."], [theirs.fileno()])
            except ConnectionError:
                raise HeldoutError("The process that starts graders has stopped.") from None
        return ours


class Resident:
    """It has a pipe of its own and one call at a time, so its death costs no other."""

    def __init__(self, nursery: Nursery, assignment: Assignment) -> None:
        self.assignment, self.last_used = assignment, time.monotonic()
        # Closing it ends the process, once that is idle.
        self.connection = nursery.start()
        self._send(assignment)

    def give(self, seconds: float, function: Callable[..., Any], *arguments: object) -> None:
        """It calls `function(holdings, *arguments)`, and dies after that much CPU of its own."""
        self._send((seconds, function, arguments))

    def result(self) -> Any:
        try:
            reply = self.connection.recv()
        except (EOFError, OSError):
            self.connection.close()
            raise Killed from None
        self.last_used = time.monotonic()
        if isinstance(reply, Exception):
            raise reply
        return reply

    def is_ready(self) -> bool:
        """An idle one has nothing to say, unless that it has died."""
        return not (self.connection.closed or self.connection.poll())

    def _send(self, value: object) -> None:
        # If it dies meanwhile, `result` finds that out.
        with contextlib.suppress(ConnectionError):
            self.connection.send(value)


def _nurse(control: socket.socket, parents_end: socket.socket, launcher: Launcher | None) -> None:
    parents_end.close()
    os.setpgid(0, 0)
    os.environ.update(OMP_NUM_THREADS="1", OPENBLAS_NUM_THREADS="1", MKL_NUM_THREADS="1")
    signal.signal(signal.SIGCHLD, signal.SIG_IGN)
    try:
        if launcher:
            importlib.import_module("heldout.grading.grader")
        gc.freeze()
        while descriptors := socket.recv_fds(control, 1, 1)[1]:
            with Connection(descriptors[0]) as connection:
                if os.fork() == 0:
                    try:
                        control.close()
                        signal.signal(signal.SIGCHLD, signal.SIG_DFL)
                        _answer_calls(connection, launcher)
                    finally:
                        os._exit(0)
    finally:
        # Its parent has gone, perhaps killed.
        os.killpg(0, signal.SIGKILL)


def _answer_calls(connection: Connection, launcher: Launcher | None) -> None:
    holdings = Holdings(connection.recv(), launcher)
    with holdings.stack:
        while True:
            seconds, function, arguments = connection.recv()
            _allow_cpu(seconds)
            try:
                connection.send(function(holdings, *arguments))
            except Exception as error:
                # The traceback itself does not survive pickling.
                error.add_note(traceback.format_exc())
                connection.send(error)


def _allow_cpu(seconds: float) -> None:
    """The kernel keeps this limit, so it also holds inside one long call of a C function."""
    import resource

    limit = int(time.process_time() + seconds) + 1
    most = resource.getrlimit(resource.RLIMIT_CPU)[1]
    resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
    resource.setrlimit(resource.RLIMIT_CPU, (limit if most < 0 else min(limit, most), most))
