"""In the worker: settling into the scratch folder, then answering requests until the end.

Where there is no fork, a worker is this module run as a program.
"""

import builtins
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
from types import FunctionType
from typing import NoReturn

import msgspec

from heldout.model.assignment import Limits
from heldout.sandbox.child import shims
from heldout.sandbox.child.calls import Calls
from heldout.sandbox.child.fingerprints import Inspector
from heldout.sandbox.child.modules import Forgiving
from heldout.sandbox.child.randomness import Entropy
from heldout.sandbox.child.shell import Shell, outputs
from heldout.sandbox.protocol import (
    HEADER,
    Access,
    Adopt,
    Began,
    BeginCalls,
    Borrow,
    Define,
    EndCalls,
    Inspect,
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
        self._fork_pid = 0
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
                try:
                    self._settle(request)
                except Exception as error:
                    return Refused(f"{type(error).__name__}: {error}")
                return Ran()
            case RunCell():
                self._entropy.begin(request.source)
                return Ran(self._shell.execute(request))
            case Inspect():
                return self._inspector.inspect(request.names)
            case BeginCalls():
                return self._begin_calls(request)
            case EndCalls():
                with contextlib.suppress(ChildProcessError):
                    os.waitpid(self._fork_pid, 0)
                return Ran()
            case Adopt():
                self._calls.modules = request.modules
                sys.meta_path.insert(0, Forgiving(request.modules))
                return Ran()
            case Borrow():
                return self._borrow(request.sources)
            case Define():
                return self._calls.define(request.source)
            case Access():
                return self._calls.access(request)

    def _settle(self, setup: Setup) -> None:
        scratch = Path(setup.scratch)
        self._shell.folder = scratch / "work"
        os.chdir(self._shell.folder)
        tempfile.tempdir = str(scratch / "home")
        os.environ["HOME"] = os.environ["TMPDIR"] = tempfile.tempdir
        self._entropy = Entropy(setup.seed)
        self._entropy.install()
        self._inspector = Inspector(self._shell)
        # As in a kernel, the notebook's folder comes after the standard library.
        sys.path.insert(_SITE_POSITION, "")
        outputs.capture_in(str(scratch / "output"))
        shims.refuse_input()
        shims.mute_client()
        if sys.platform == "linux":
            _set_resource_limits(setup.limits)
        if self._confine:
            os.environ["MPLCONFIGDIR"] = tempfile.tempdir
            shims.fit_to_sandbox()
            self._confine(scratch)

    def _begin_calls(self, request: BeginCalls) -> Reply | None:
        if request.fork:
            _, (descriptor,), _, _ = socket.recv_fds(self._channel, 1, 1)
            channel = socket.socket(fileno=descriptor)
            self._fork_pid = self._entropy.fork()
            if not self._fork_pid:
                self._become_fork(channel)
                self._entropy.begin("")
                return None
            channel.close()
        else:
            self._entropy.begin("")
        return Began({*self._answered(), *dir(builtins)})

    def _become_fork(self, channel: socket.socket) -> None:
        self._channel = channel
        channel.setblocking(True)
        # A collection would write to, and so copy, every page of the notebook.
        gc.freeze()
        # What it prints must not turn up in a later cell, nor an import leave a file behind.
        outputs.capture_in(os.devnull)
        sys.dont_write_bytecode = True

    def _borrow(self, sources: list[str]) -> Reply:
        namespace, kept = self._shell.user_ns, self._answered()
        for source in sources:
            self._calls.define(source)
        for name in namespace.keys() & dir(builtins):
            del namespace[name]
        namespace.update(kept)
        return Ran()

    def _answered(self) -> dict[str, object]:
        """The global names but for unfinished stubs, whose answers may follow further down."""
        names = list(self._shell.user_ns.items())
        return {n: v for n, v in names if type(n) is str and n.isidentifier() and not _is_stub(v)}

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


def _is_stub(value: object) -> bool:
    return type(value) is FunctionType and value.__code__.co_names == ("NotImplementedError",)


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
