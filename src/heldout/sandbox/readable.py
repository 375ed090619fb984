"""The paths that a worker may read."""

import functools
import os
import site
import sys
from collections.abc import Iterator
from pathlib import Path

import heldout
from heldout.model.assignment import Sandbox

_SYSTEM = (
    *("/usr", "/bin", "/lib", "/lib64", "/sys/devices/system/cpu", "/sys/fs/cgroup"),
    *("/dev/zero", "/dev/random", "/dev/urandom", "/var/cache/fontconfig"),
    *("/etc/alternatives", "/etc/fonts", "/etc/ld.so.cache", "/etc/localtime", "/etc/mime.types"),
    *("/etc/os-release", "/etc/passwd", "/etc/group", "/etc/ssl/certs", "/etc/ssl/openssl.cnf"),
)
_PYTHON = ("bin", "include", "lib", "lib64", "share", "pyvenv.cfg")


def is_private(path: Path, sandbox: Sandbox) -> bool:
    """Whether a resolved path is the course's. A Python install inside the course is not."""
    if any(path.is_relative_to(tree) for tree in _python_trees()):
        return path in _resolved(sandbox.private)
    return any(path.is_relative_to(private) for private in _resolved(sandbox.private))


def readable_paths(sandbox: Sandbox) -> list[Path]:
    wanted = {*_python_trees(), *_resolved((*_SYSTEM, *sys.path))}
    wanted = {path for path in wanted if not is_private(path, sandbox)}
    wanted = {path for path in wanted | _resolved(sandbox.readable) if path.exists()}
    private = _resolved(sandbox.private)
    paths = {path for tree in wanted for path in _without(tree, private)}
    return sorted(path for path in paths if paths.isdisjoint(path.parents))


def links_on_the_way() -> set[Path]:
    """The links through which Python and the system name readable paths, such as /lib."""
    names = [Path(name) for name in (*_SYSTEM, *sys.path, *_python_parts()) if name]
    steps = {step for name in names for step in (name, *name.parents)}
    return {step.parent.resolve() / step.name for step in steps if step.is_symlink()}


def _without(tree: Path, private: frozenset[Path]) -> Iterator[Path]:
    """A rule only allows, so a tree that holds a private path is allowed piece by piece."""
    if tree in private:
        return
    if not any(path.is_relative_to(tree) for path in private):
        yield tree
    elif os.access(tree, os.R_OK):
        for child in tree.iterdir():
            if not child.is_symlink():
                yield from _without(child, private)


def _python_parts() -> tuple[str, ...]:
    parts = (f"{prefix}/{part}" for prefix in (sys.prefix, sys.base_prefix) for part in _PYTHON)
    return (*parts, site.getusersitepackages(), *heldout.__path__)


@functools.cache
def _python_trees() -> frozenset[Path]:
    return _resolved(_python_parts())


@functools.cache
def _resolved(paths: tuple[str, ...]) -> frozenset[Path]:
    return frozenset(Path(path).resolve() for path in paths if path)
