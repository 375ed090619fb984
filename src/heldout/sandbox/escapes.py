"""What each worker tries once it is confined, to prove that the sandbox holds and leaves room."""

import contextlib
import os
import shlex
import socket
from collections.abc import Callable
from pathlib import Path

from heldout.model.assignment import Sandbox
from heldout.model.errors import HeldoutError


def prove_confined(sandbox: Sandbox, scratch: Path, shared: list[Path], *, by_modes: bool) -> None:
    """`by_modes` is for a way that leaves it to the modes of files, which a person can change."""
    private = [Path(path) for path in sandbox.private]
    # A folder that has the course in it is readable only in pieces.
    whole = (top for top in sandbox.readable if not any(p.is_relative_to(top) for p in private))
    for path in (*map(Path, [os.__file__, __file__, *whole]), scratch):
        if not _works(_read, path):
            raise HeldoutError(
                f"a worker cannot read {path}. Keep Python, the folders of c.Heldout.readable and "
                "TMPDIR outside the course, where every user may read them"
            )
    exposed = [path for path in private if _works(_read, path)]
    if by_modes:
        # Whoever may pass through a folder can read the files in it whose names they guess.
        passed = (path for path in private if not scratch.is_relative_to(path))
        exposed += [path for path in passed if os.access(f"{path}/.", os.F_OK)]
    exposed = [path for path in exposed if not any(above in exposed for above in path.parents)]
    writable = [path for path in (scratch.parent, *shared) if _works(_write_in, path)]
    holes = []
    for verb, paths, change in [("read", exposed, "o-rwx"), ("write in", writable, "o-w")]:
        if names := shlex.join(sorted(set(map(str, paths)))):
            mend = f" (mend that with `chmod {change} {names}`)" if by_modes else ""
            holes.append(f"{verb} {min(paths)}{mend}")
    if _works(lambda family: socket.socket(family).close(), socket.AF_INET):
        holes.append("create a socket")
    if _works(lambda pid: os.kill(pid, 0), os.getppid()):
        holes.append("signal its parent")
    if holes:
        raise HeldoutError(f"a worker can {' and '.join(holes)}")
    _write_in(scratch)
    os.kill(os.getpid(), 0)


def _works(attempt: Callable[..., object], target: object) -> bool:
    with contextlib.suppress(OSError):
        attempt(target)
        return True
    return False


def _read(path: Path) -> None:
    os.close(os.open(path, os.O_RDONLY))


def _write_in(folder: Path) -> None:
    file = folder / f"heldout-{os.urandom(8).hex()}"
    file.open("x").close()
    file.unlink()
