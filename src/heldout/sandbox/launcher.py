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
from heldout.sandbox.confine import proven_way
from heldout.sandbox.scratch import new_shared_folder, remove_tree

_PASSED_ON = (
    *("TZ", "LD_LIBRARY_PATH", "PYTHONPATH", "SYSTEMROOT", "WINDIR", "USERPROFILE", "PATHEXT"),
    *("OPENBLAS_CORETYPE", "OPENBLAS_L2_SIZE"),
)
_ONE_THREAD = ("OMP", "OPENBLAS", "MKL", "NUMEXPR", "NUMBA")


def can_fork() -> bool:
    # On macOS a fork of a process that has used system frameworks may crash.
    return sys.platform == "linux" and hasattr(os, "fork")


class Launcher:
    """Forks of the process that made it may use it too, and share its template."""

    def __init__(self) -> None:
        # Workers' scratch folders go in the first. The second is for what they must not see.
        self.shared = new_shared_folder()
        self.folder = Path(tempfile.mkdtemp(dir=self.shared))
        self._errors = tempfile.TemporaryFile()  # noqa: SIM115
        self._control: socket.socket | None = None
        if can_fork():
            self._control, theirs = socket.socketpair(type=socket.SOCK_SEQPACKET)
            with theirs:
                program = "from heldout.sandbox.child.template import main; main()"
                self._template = self._python(
                    ["-c", program, str(theirs.fileno()), str(self.shared)],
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
            remove_tree(self.shared)
        self._errors.close()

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
        way = proven_way(sandbox) if sandbox.confined else None
        sandbox = msgspec.structs.replace(sandbox, private=(*sandbox.private, str(self.shared)))
        try:
            socket.send_fds(control, [pickle.dumps((modules, sandbox, way))], fds)
        except ConnectionError:
            raise self._stopped() from None

    def last_words(self) -> str:
        """The error that ended the template, or a worker before it had its own output."""
        self._errors.seek(0)
        _, found, trace = self._errors.read().decode(errors="replace").rpartition("Traceback (")
        lines = (line for line in trace.splitlines()[1:] if not line.startswith(" "))
        return " ".join(lines).strip() if found else ""

    def _stopped(self) -> HeldoutError:
        why = self.last_words() or "Run the command again."
        return HeldoutError(f"The process that starts workers has stopped. {why}")

    def _spawn(self, channel: socket.socket, sandbox: Sandbox) -> tuple[int, Callable[[], object]]:
        if sandbox.confined:
            proven_way(sandbox)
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
        program, environment = sys.executable, worker_environment(self.folder)
        if sys.platform == "win32":
            # A venv's python.exe only starts the real one, whose process id is the one needed.
            environment["__PYVENV_LAUNCHER__"] = program
            program = vars(sys)["_base_executable"]
        else:
            options |= {"pass_fds": [inherited.fileno()], "start_new_session": True}
        return subprocess.Popen(
            [program, "-P", *arguments],
            cwd=self.folder,
            env=environment,
            stdout=subprocess.DEVNULL,
            stderr=self._errors,
            **options,
        )


def worker_environment(home: Path) -> dict[str, str]:
    """Nothing of the caller's that could be a secret."""
    fonts = home
    with contextlib.suppress(OSError, RuntimeError):
        # matplotlib's list of fonts takes seconds to make, so it is kept between runs.
        cache = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache") / "heldout"
        cache.mkdir(parents=True, exist_ok=True)
        fonts = cache
    # Windows finds libraries along its PATH too, as conda's need.
    system = [os.environ.get("PATH", "")] if os.name == "nt" else ["/usr/local/bin", os.defpath]
    return {
        **{name: os.environ[name] for name in _PASSED_ON if name in os.environ},
        **{f"{library}_NUM_THREADS": "1" for library in _ONE_THREAD},
        "PATH": os.pathsep.join([str(Path(sys.executable).parent), *system]),
        "HOME": str(home),
        # A worker's user may have no name, and some libraries stop at that.
        "LOGNAME": "student",
        "IPYTHONDIR": str(home / "ipython"),
        "NBGRADER_EXECUTION": "autograde",
        "LANG": "C.UTF-8",
        "PYTHONUTF8": "1",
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
