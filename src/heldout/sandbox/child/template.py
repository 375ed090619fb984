"""The warm template: a fresh process that imports libraries and forks workers.

It never reads a notebook. A request names modules and a sandbox, and brings two sockets: the
worker's channel, and a leash. When a leash closes, as it does if its supervisor is killed, the
template ends that worker. When the control socket closes, it clears up and ends.
"""

import contextlib
import gc
import os
import pickle
import selectors
import signal
import socket
import sys
import traceback
from pathlib import Path

from heldout.model.assignment import Sandbox
from heldout.sandbox import libc
from heldout.sandbox.child.serve import Confine, Server
from heldout.sandbox.child.shell import Shell
from heldout.sandbox.confine import prepare_confinement
from heldout.sandbox.protocol import RunCell
from heldout.sandbox.readable import is_private
from heldout.sandbox.scratch import remove_tree
from heldout.sandbox.signals import SignalReferee
from heldout.sandbox.warming import warm

_MAX_REQUEST = 2**18


class Template:
    def __init__(self, control: socket.socket) -> None:
        self._control = control
        self._sockets = selectors.PollSelector()
        self._sockets.register(control, selectors.EVENT_READ)
        self._referee = SignalReferee()
        self._sockets.register(self._referee, selectors.EVENT_READ)
        self._sandbox: Sandbox | None = None
        self._shell = _warm_shell()
        self._workers: set[int] = set()

    def serve(self) -> None:
        try:
            while True:
                for key, _ in self._sockets.select():
                    if key.fileobj is self._referee:
                        self._referee.answer()
                    elif key.data:
                        self._sockets.unregister(key.fd)
                        os.close(key.fd)
                        self._end(key.data)
                    elif not self._take_request():
                        return
        finally:
            for pid in list(self._workers):
                self._end(pid)

    def _take_request(self) -> bool:
        message, descriptors, _, _ = socket.recv_fds(self._control, _MAX_REQUEST, 2)
        if not message:
            return False
        modules, sandbox, way = pickle.loads(message)
        if sandbox != self._sandbox:
            self._sandbox = sandbox
            sys.path[:] = [p for p in sys.path if not is_private(Path(p).resolve(), sandbox)]
        if warm(modules):
            # Forks then share these pages, since their collector never writes to them.
            gc.collect()
            gc.freeze()
        confine = prepare_confinement(sandbox, way, self._referee) if way else None
        if descriptors:
            self._fork(descriptors[0], descriptors[1], confine)
        return True

    def _fork(self, channel: int, leash: int, confine: Confine | None) -> None:
        if (pid := os.fork()) == 0:
            try:
                os.setsid()
                # The worker says who it is only once it leads a group that can be ended.
                os.write(leash, str(os.getpid()).encode())
                self._control.close()
                if not confine:
                    self._referee.close()
                for descriptor in (leash, *(key.fd for key in self._leashes())):
                    os.close(descriptor)
                os.set_inheritable(channel, False)
                gc.enable()
                Server(self._shell, socket.socket(fileno=channel), confine).serve()
            finally:
                os._exit(1)
        os.close(channel)
        self._workers.add(pid)
        self._sockets.register(leash, selectors.EVENT_READ, pid)

    def _leashes(self) -> list[selectors.SelectorKey]:
        return [key for key in self._sockets.get_map().values() if key.data]

    def _end(self, pid: int) -> None:
        os.kill(pid, signal.SIGKILL)
        with contextlib.suppress(ProcessLookupError):
            os.killpg(pid, signal.SIGKILL)
        # Its orphans come to this process, so this leaves no zombie either.
        with contextlib.suppress(ChildProcessError):
            os.waitpid(pid, 0)
            while True:
                os.waitpid(-pid, 0)
        self._workers.remove(pid)


def _warm_shell() -> Shell:
    shell = Shell.start()
    shell.announce, shell.folder = lambda _: None, Path.cwd()
    for count, source in enumerate(["display(1)\n[1]", "1 / 0"], 1):
        shell.execute(RunCell(source, count))
    shell.reset()
    return shell


def main() -> None:
    control, folder = socket.socket(fileno=int(sys.argv[1])), Path(sys.argv[2])
    sys.argv[1:] = []
    # It collects once after warming, and each worker turns collection back on.
    gc.disable()
    set_child_subreaper = 36
    libc.call("prctl", set_child_subreaper, 1, 0, 0, 0)
    try:
        Template(control).serve()
    except Exception:
        # The launcher passes this on.
        traceback.print_exc()
    finally:
        remove_tree(folder)
        os._exit(0)
