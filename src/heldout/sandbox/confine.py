"""Confining a worker: what it may read and write, and what powers it gives up."""

import ctypes
import functools
import os
import site
import sys
from collections.abc import Callable, Iterator
from pathlib import Path

import heldout
from heldout.model.assignment import Sandbox

# Landlock 3 (Linux 6.2) is the first that stops a readable file from being truncated.
_OLDEST_LANDLOCK = 3
_LANDLOCK_WITH_SIGNALS = 6
_SYSTEM = (
    *("/usr", "/bin", "/lib", "/lib64", "/sys/devices/system/cpu", "/sys/fs/cgroup"),
    *("/dev/zero", "/dev/random", "/dev/urandom", "/var/cache/fontconfig"),
    *("/etc/alternatives", "/etc/fonts", "/etc/ld.so.cache", "/etc/localtime", "/etc/mime.types"),
    *("/etc/os-release", "/etc/passwd", "/etc/group", "/etc/ssl/certs", "/etc/ssl/openssl.cnf"),
)
_PYTHON = ("bin", "include", "lib", "lib64", "share", "pyvenv.cfg")


@functools.cache
def confinement_problem() -> str | None:
    """Why this system cannot confine a worker, or None if it can."""
    if sys.platform != "linux" or not hasattr(os, "fork"):
        return "confinement needs Linux"
    from py_landlock import LandlockError, get_abi_version

    try:
        if get_abi_version() < _OLDEST_LANDLOCK:
            return "this kernel's Landlock is too old (Linux 6.2 or later is needed)"
        import pyseccomp  # noqa: F401
    except LandlockError as error:
        return f"this kernel does not offer Landlock ({error})"
    except (RuntimeError, OSError):
        return "the system library libseccomp is not installed"
    return None


def is_private(path: Path, sandbox: Sandbox) -> bool:
    """Whether a resolved path is the course's. A Python install inside the course is not."""
    if any(path.is_relative_to(tree) for tree in _python_trees()):
        return path in _resolved(sandbox.private)
    return any(path.is_relative_to(private) for private in _resolved(sandbox.private))


@functools.cache
def prepare_confinement(sandbox: Sandbox) -> Callable[[Path], None]:
    """Does the slow part once. The result confines the calling process to a scratch folder."""
    from py_landlock import AccessFs, Landlock, get_abi_version

    from heldout.sandbox.syscalls import build_filter

    read = AccessFs.READ_FILE | AccessFs.EXECUTE
    devices = AccessFs.MAKE_CHAR | AccessFs.MAKE_BLOCK | AccessFs.IOCTL_DEV
    rules = Landlock(strict=False)
    for path in readable_paths(sandbox):
        rules.add_path_rule(path, access=read | AccessFs.READ_DIR if path.is_dir() else read)
    # Forks need their own /proc/self. Landlock keeps others' memory, environment and files closed.
    rules.add_path_rule("/proc", access=AccessFs.READ_FILE)
    rules.add_path_rule(os.devnull, access=read | AccessFs.WRITE_FILE | AccessFs.TRUNCATE)
    syscalls = build_filter(allow_signals=get_abi_version() >= _LANDLOCK_WITH_SIGNALS)
    libc = ctypes.CDLL(None, use_errno=True)

    def confine(scratch: Path) -> None:
        rules.add_path_rule(scratch, access=~devices).apply()
        _drop_capabilities(libc)
        syscalls.load()

    return confine


def readable_paths(sandbox: Sandbox) -> list[Path]:
    wanted = {*_python_trees(), *_resolved((*_SYSTEM, *sys.path))}
    wanted = {path for path in wanted if not is_private(path, sandbox)}
    wanted = {path for path in wanted | _resolved(sandbox.readable) if path.exists()}
    private = _resolved(sandbox.private)
    paths = {path for tree in wanted for path in _without(tree, private)}
    return sorted(path for path in paths if paths.isdisjoint(path.parents))


def _without(tree: Path, private: frozenset[Path]) -> Iterator[Path]:
    """Landlock only allows, so a tree that holds a private path is allowed piece by piece."""
    if tree in private:
        return
    if not any(path.is_relative_to(tree) for path in private):
        yield tree
    elif os.access(tree, os.R_OK):
        for child in tree.iterdir():
            if not child.is_symlink():
                yield from _without(child, private)


@functools.cache
def _python_trees() -> frozenset[Path]:
    prefixes = (sys.prefix, sys.base_prefix)
    parts = (f"{prefix}/{part}" for prefix in prefixes for part in _PYTHON)
    return _resolved((*parts, site.getusersitepackages(), *heldout.__path__))


@functools.cache
def _resolved(paths: tuple[str, ...]) -> frozenset[Path]:
    return frozenset(Path(path).resolve() for path in paths if path)


def _drop_capabilities(libc: ctypes.CDLL) -> None:
    version_3_this_process = (ctypes.c_uint32 * 2)(0x20080522, 0)
    if libc.capset(version_3_this_process, (ctypes.c_uint32 * 6)()):
        raise OSError(ctypes.get_errno(), "capabilities could not be dropped")
