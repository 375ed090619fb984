"""Starting workers: as forks of a warm template on Linux, and as new programs elsewhere."""

import contextlib
import os
import pickle
import site
import socket
import subprocess
import sys
import tempfile
from collections.abc import Callable
from pathlib import Path
from typing import Any, Self

import msgspec

from heldout.model.assignment import Sandbox
from heldout.model.errors import HeldoutError
from heldout.sandbox.confine import confinement_problem
from heldout.sandbox.scratch import remove_tree

_PASSED_ON = (
    *("TZ", "LD_LIBRARY_PATH", "PYTHONPATH", "SYSTEMROOT", "USERPROFILE"),
    *("OPENBLAS_CORETYPE", "OPENBLAS_L2_SIZE"),
)
_ONE_THREAD = ("OMP", "OPENBLAS", "MKL", "NUMEXPR", "NUMBA")


def can_fork() -> bool:
    # On macOS a fork of a process that has used system frameworks may crash.
    return sys.platform == "linux" and hasattr(os, "fork")


class Launcher:
    """Forks of the process that made it may use it too, and share its template."""

    def __init__(self) -> None:
        self.folder = Path(tempfile.mkdtemp(prefix="heldout-")).resolve()
        self._control: socket.socket | None = None
        if can_fork():
            self._control, theirs = socket.socketpair(type=socket.SOCK_SEQPACKET)
            with theirs:
                program = "from heldout.sandbox.child.template import main; main()"
                self._template = self._python(
                    ["-c", program, str(theirs.fileno()), str(self.folder)],
                    theirs,
                    stdin=subprocess.DEVNULL,
                )

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        if self._control:
            # The template ends its workers and removes the folder by itself.
            self._control.shutdown(socket.SHUT_RDWR)
            self._control.close()
            self._template.wait()
        else:
            remove_tree(self.folder)

    def warm(self, modules: tuple[str, ...], sandbox: Sandbox) -> None:
        """Has the template import the modules now, while the caller does something else."""
        if self._control:
            self._ask_template(self._control, modules, sandbox, [])

    def start(self, channel: socket.socket, sandbox: Sandbox) -> tuple[int, Callable[[], object]]:
        """Starts a worker on its end of a channel. Gives its process id, and what releases it."""
        if not self._control:
            return self._spawn(channel, sandbox)
        leash, theirs = socket.socketpair()
        with theirs:
            self._ask_template(self._control, (), sandbox, [channel.fileno(), theirs.fileno()])
        if not (pid := leash.recv(32)):
            raise self._stopped()
        return int(pid), leash.close

    def _ask_template(
        self, control: socket.socket, modules: tuple[str, ...], sandbox: Sandbox, fds: list[int]
    ) -> None:
        _require_confinement(sandbox)
        sandbox = msgspec.structs.replace(sandbox, private=(*sandbox.private, str(self.folder)))
        try:
            socket.send_fds(control, [pickle.dumps((modules, sandbox))], fds)
        except ConnectionError:
            raise self._stopped() from None

    def _stopped(self) -> HeldoutError:
        return HeldoutError("The process that starts workers has stopped. Run the command again.")

    def _spawn(self, channel: socket.socket, sandbox: Sandbox) -> tuple[int, Callable[[], object]]:
        _require_confinement(sandbox)
        worker = self._python(["-m", "heldout.sandbox.child.serve"], channel, stdin=subprocess.PIPE)
        assert worker.stdin
        with worker.stdin:
            if sys.platform == "win32":
                worker.stdin.write(channel.share(worker.pid))
            else:
                worker.stdin.write(str(channel.fileno()).encode())
        return worker.pid, worker.wait

    def _python(
        self, arguments: list[str], inherited: socket.socket, **options: Any
    ) -> subprocess.Popen[bytes]:
        if os.name == "posix":
            options |= {"pass_fds": [inherited.fileno()], "start_new_session": True}
        return subprocess.Popen(
            [sys.executable, "-P", *arguments],
            cwd=self.folder,
            env=worker_environment(self.folder),
            stdout=subprocess.DEVNULL,
            **options,
        )


def _require_confinement(sandbox: Sandbox) -> None:
    if sandbox.confined and (problem := confinement_problem()):
        raise HeldoutError(
            f"Students' code cannot be confined here: {problem}. Use a Linux container or VM."
        )


def worker_environment(home: Path) -> dict[str, str]:
    """Nothing of the caller's that could be a secret."""
    fonts = home
    with contextlib.suppress(OSError, RuntimeError):
        # matplotlib's list of fonts takes seconds to make, so it is kept between runs.
        cache = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache") / "heldout"
        cache.mkdir(parents=True, exist_ok=True)
        fonts = cache
    return {
        **{name: os.environ[name] for name in _PASSED_ON if name in os.environ},
        **{f"{library}_NUM_THREADS": "1" for library in _ONE_THREAD},
        "PATH": os.pathsep.join([str(Path(sys.executable).parent), "/usr/local/bin", os.defpath]),
        "HOME": str(home),
        "IPYTHONDIR": str(home / "ipython"),
        "NBGRADER_EXECUTION": "autograde",
        "LANG": "C.UTF-8",
        "MPLBACKEND": "module://matplotlib_inline.backend_inline",
        "MPLCONFIGDIR": str(fonts),
        "PYTHONUSERBASE": site.getuserbase(),
        # The same order of sets on every run.
        "PYTHONHASHSEED": "0",
        # `n_jobs=-1` means one job, and any other number means threads.
        "LOKY_MAX_CPU_COUNT": "1",
        "JOBLIB_MULTIPROCESSING": "0",
        # `!pip install` gives up at once, without waiting for a network.
        "PIP_NO_INDEX": "1",
    }
