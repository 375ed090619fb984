"""The ways to confine a worker, and finding the best one that holds on this system."""

import ctypes
import functools
import os
import select
import signal
import sys
import tempfile
from collections.abc import Callable
from pathlib import Path
from typing import NamedTuple

from msgspec.structs import replace

from heldout.model.assignment import Sandbox
from heldout.model.errors import HeldoutError
from heldout.sandbox import landlock, libc, users
from heldout.sandbox.escapes import prove_confined
from heldout.sandbox.readable import links_on_the_way, readable_paths
from heldout.sandbox.scratch import new_shared_folder, remove_tree
from heldout.sandbox.signals import SignalReferee

_HOLDS = "holds"


class Way(NamedTuple):
    """Landlock of that version or, with none, a user for each worker. Seccomp does the rest."""

    abi: int = 0
    # Whether that user sees only what it may read. If not, the modes of files decide.
    has_view: bool = False


class CannotConfine(HeldoutError):
    def __init__(self, problem: str) -> None:
        super().__init__(problem)
        self.problem = problem

    def __str__(self) -> str:
        return f"Students' code cannot be confined here: {self.problem}."


def ways_to_try() -> list[Way]:
    """The best first."""
    with_landlock = [Way(abi) for abi in range(landlock.stated_abi(), 0, -1)]
    return with_landlock + ([Way(has_view=True), Way()] if os.geteuid() == 0 else [])


def confinement_problem(sandbox: Sandbox | None = None) -> str | None:
    """Why this system cannot confine a worker and what would mend that, or None if it can."""
    try:
        proven_way(sandbox or Sandbox())
    except CannotConfine as error:
        return error.problem
    return None


@functools.cache
def proven_way(sandbox: Sandbox) -> Way:
    """The first way from which a process, confined for a trial, fails to escape."""
    if sys.platform != "linux" or not hasattr(os, "fork"):
        raise CannotConfine("that needs Linux. Grade in a container, as docs/systems.md shows")
    try:
        import heldout.sandbox.syscalls  # noqa: F401
    except (RuntimeError, OSError):
        raise CannotConfine(
            "the system library libseccomp is missing. Install libseccomp2, or on RHEL libseccomp"
        ) from None
    with_landlock = "this kernel offers no Landlock, which came with Linux 5.13"
    without = "Without Landlock only root can confine, so run it as root, as in a container"
    for way in ways_to_try():
        if (found := _trial(way, sandbox)) == _HOLDS:
            return way
        if way.abi:
            with_landlock = f"with Landlock, {found}"
        else:
            without = f"With a user of its own, {found}"
    raise CannotConfine(f"{with_landlock}. {without}")


@functools.cache
def prepare_confinement(
    sandbox: Sandbox, way: Way, referee: SignalReferee
) -> Callable[[Path], None]:
    """Does the slow part once. The result confines a fork to a scratch folder, and proves it."""
    from heldout.sandbox.syscalls import build_filter, listener_of

    readable = readable_paths(sandbox)
    links = links_on_the_way() if way.has_view else set()
    by_modes = not way.abi and not way.has_view
    shared = users.shared_folders() if by_modes else []
    asks_about_signals = 0 < way.abi < landlock.ABI_WITH_SIGNALS
    syscalls = build_filter(
        asks_about_signals=asks_about_signals,
        refuses_truncation=0 < way.abi < landlock.ABI_WITH_TRUNCATION,
    )

    def confine(scratch: Path) -> None:
        if way.has_view:
            users.enter_view(readable, links, scratch)
        if way.abi:
            landlock.restrict(way.abi, readable, scratch)
        else:
            users.become_own_user(scratch)
        _drop_capabilities()
        syscalls.load()
        if asks_about_signals:
            referee.hand_over(listener_of(syscalls))
        referee.close()
        prove_confined(sandbox, scratch, shared, by_modes=by_modes)

    return confine


def _trial(way: Way, sandbox: Sandbox) -> str:
    """What a fork of this process says, once it has confined itself as a worker would."""
    folder, referee = new_shared_folder(), SignalReferee()
    reading, writing = os.pipe()
    if (pid := os.fork()) == 0:
        try:
            os.setsid()
            os.chdir(scratch := tempfile.mkdtemp(dir=folder))
            sandbox = replace(sandbox, private=(*sandbox.private, str(folder)))
            prepare_confinement(sandbox, way, referee)(Path(scratch))
            os.write(writing, _HOLDS.encode())
        except Exception as error:
            os.write(writing, os.fsencode(str(error)))
        finally:
            os._exit(0)
    os.close(writing)
    try:
        waiting = select.poll()
        for source in (reading, referee):
            waiting.register(source, select.POLLIN)
        while reading not in dict(waiting.poll()):
            referee.answer()
        return os.fsdecode(os.read(reading, 2**16)) or "the system killed the worker"
    finally:
        os.kill(pid, signal.SIGKILL)
        os.waitpid(pid, 0)
        os.close(reading)
        referee.close()
        remove_tree(folder)


def _drop_capabilities() -> None:
    version_3_this_process = (ctypes.c_uint32 * 2)(0x20080522, 0)
    libc.call("capset", version_3_this_process, (ctypes.c_uint32 * 6)())
