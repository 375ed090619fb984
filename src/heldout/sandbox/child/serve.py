"""In the worker: settling into the scratch folder, then answering requests until the end.

Where there is no fork, a worker is this module run as a program.
"""

import contextlib
import gc
import os
import pickle
import socket
import sys
import sysconfig
import tempfile
from collections.abc import Callable
from pathlib import Path
from typing import NoReturn

import msgspec

from heldout.model.assignment import Limits
from heldout.sandbox.child import shims
from heldout.sandbox.child.calls import Calls
from heldout.sandbox.child.shell import Shell, outputs
from heldout.sandbox.child.state import Snapshot, answered_names
from heldout.sandbox.protocol import (
    HEADER,
    Access,
    BeginCalls,
    Define,
    Ran,
    Refused,
    Reply,
    Request,
    RunCell,
    Setup,
    Starting,
)

_MEGABYTE = 2**20
_MAX_OPEN_FILES = 1024
Confine = Callable[[Path], None]


class Server:
    def __init__(self, shell: Shell, channel: socket.socket, confine: Confine | None) -> None:
        self._shell, self._channel, self._confine = shell, channel, confine
        self._token = b""
        self._calls = Calls(shell)
        self._snapshot: Snapshot | None = None
        self._names_at: dict[int, dict[str, object]] = {}
        shell.announce = lambda position: self._send(Starting(position))
        if hasattr(os, "register_at_fork"):
            # A student's fork must neither answer too nor keep a dead worker's channel open.
            os.register_at_fork(after_in_child=lambda: self._channel.close())

    def serve(self) -> NoReturn:
        try:
            while True:
                self._token, size = HEADER.unpack(self._read(HEADER.size))
                if reply := self._answer(pickle.loads(self._read(size))):
                    self._send(reply)
        finally:
            os._exit(0)

    def _answer(self, request: Request) -> Reply | None:
        match request:
            case Setup():
                return self._settle(request)
            case RunCell():
                if request.keeps_names:
                    self._names_at[request.count] = answered_names(self._shell.user_ns)
                return Ran(self._shell.execute(request))
            case BeginCalls():
                return self._begin_calls(request)
            case Define():
                return self._calls.define(request.source)
            case Access():
                return self._calls.access(request)

    def _settle(self, setup: Setup) -> Reply:
        scratch = Path(setup.scratch)
        self._shell.folder = scratch / "work"
        os.chdir(self._shell.folder)
        tempfile.tempdir = str(scratch / "home")
        for name in ("HOME", "TMPDIR", "MPLCONFIGDIR"):
            os.environ[name] = tempfile.tempdir
        # As in a kernel, the notebook's folder comes after the standard library.
        sys.path.insert(_SITE_POSITION, "")
        outputs.raw = os.open(scratch / "output", os.O_RDWR | os.O_CREAT, 0o600)
        for descriptor in (1, 2):
            os.dup2(outputs.raw, descriptor)
        if numpy_random := sys.modules.get("numpy.random"):
            numpy_random.seed()
        shims.refuse_input()
        try:
            if sys.platform == "linux":
                _set_resource_limits(setup.limits)
            if self._confine:
                shims.fit_to_sandbox()
                self._confine(scratch)
                # Root without capabilities cannot enter another user's home folder.
                for path in (os.__file__, __file__):
                    Path(path).open("rb").close()
        except Exception as error:
            return Refused(str(error))
        return Ran()

    def _begin_calls(self, request: BeginCalls) -> Reply | None:
        self._calls = Calls(self._shell)
        self._snapshot = self._snapshot or Snapshot(self._shell.user_ns)
        if request.fork:
            _, (descriptor,), _, _ = socket.recv_fds(self._channel, 1, 1)
            channel = socket.socket(fileno=descriptor)
            with contextlib.suppress(ChildProcessError):
                while os.waitpid(-1, os.WNOHANG)[0]:
                    pass
            # A collection in the fork would write to, and so copy, every page of the notebook.
            gc.freeze()
            if os.fork():
                channel.close()
                return Ran()
            self._channel = channel
            channel.setblocking(True)
        # A fork needs this too: Python gives each one a new random state.
        self._snapshot.restore()
        # A later cell may have reused the name of this exercise's helper for something else.
        self._shell.user_ns.update(self._names_at.get(request.at, {}))
        return None if request.fork else Ran()

    def _read(self, size: int) -> bytearray:
        data = bytearray()
        while len(data) < size:
            if not (chunk := self._channel.recv(min(size - len(data), _MEGABYTE))):
                raise EOFError
            data += chunk
        return data

    def _send(self, reply: Reply) -> None:
        data = msgspec.msgpack.encode(reply)
        self._channel.sendall(HEADER.pack(self._token, len(data)) + data)


def _set_resource_limits(limits: Limits) -> None:
    import resource

    data_pages = int(Path("/proc/self/statm").read_text().split()[5])
    for kind, limit in [
        (resource.RLIMIT_DATA, data_pages * resource.getpagesize() + limits.memory_mb * _MEGABYTE),
        # Above the scratch limit, so that the supervisor sees a flood and clears it away.
        (resource.RLIMIT_FSIZE, (limits.scratch_mb + 1) * _MEGABYTE),
        (resource.RLIMIT_NOFILE, _MAX_OPEN_FILES),
        (resource.RLIMIT_CORE, 0),
    ]:
        ceiling = resource.getrlimit(kind)[1]
        allowed = limit if ceiling == resource.RLIM_INFINITY else min(limit, ceiling)
        resource.setrlimit(kind, (allowed, allowed))
    # If the machine runs out of memory all the same, the kernel should pick a worker.
    with contextlib.suppress(OSError):
        Path("/proc/self/oom_score_adj").write_text("1000")


_SITE_POSITION = next(
    (index for index, path in enumerate(sys.path) if path == sysconfig.get_path("purelib")), 0
)

if __name__ == "__main__":
    if sys.platform == "win32":
        connection = socket.fromshare(sys.stdin.buffer.read())
    else:
        connection = socket.socket(fileno=int(sys.stdin.buffer.read()))
    connection.setblocking(True)
    # The shell takes over `__main__`, which must not free this module's globals.
    this_module = sys.modules["__main__"]
    Server(Shell.start(), connection, None).serve()
