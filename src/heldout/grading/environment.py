"""The software that marks depend on."""

import functools
import hashlib
import os
import platform
import re
import sys
from collections.abc import Iterable
from importlib.machinery import PathFinder
from pathlib import Path

import heldout
from heldout.model.assignment import Files
from heldout.model.graphs import reachable
from heldout.model.trees import digest
from heldout.notebooks.code import imported_by

# They run the cells and the graders, and carry the values.
_ALWAYS_USED = {"IPython", "pytest", "numpy"}
_REQUIREMENT = re.compile(rb"^Requires-Dist: *([\w.-]+)(?:.*extra *== *.([\w-]+))?", re.MULTILINE)
_FOR_DEVELOPERS = re.compile(rb"test|dev|doc|all|lint|typ|build|bench|maint|example|stub|black")


def library_versions() -> dict[str, str]:
    """Python, every installed distribution, and heldout's own code."""
    versions = {name: folder.stem.partition("-")[2] for name, folder in _distributions().items()}
    return versions | {"python": platform.python_version(), "heldout": _own_code()}


def software_in_use(code: Iterable[str], files: Files) -> str:
    """A digest that changes only with a library that this code or these files may use."""
    modules = _ALWAYS_USED | modules_in(code, files)
    return digest(platform.python_version(), _own_code(), libraries_of(modules))


def modules_in(code: Iterable[str], files: Files) -> set[str]:
    scripts = (
        data.decode(errors="replace") for path, data in files.items() if path.endswith(".py")
    )
    modules = {module for text in (*code, *scripts) for module in imported_by(text)}
    return modules - sys.stdlib_module_names - {"heldout"}


def libraries_of(modules: Iterable[str]) -> dict[str, str]:
    """For each module a digest of the versions behind it, or "" where it is not installed."""
    return {module: _library(module) for module in sorted(modules)}


@functools.lru_cache(maxsize=1024)
def _library(module: str) -> str:
    versions, installed = library_versions(), _distributions()
    if not PathFinder.find_spec(module, list(filter(_is_site, sys.path))):
        return ""
    if (name := _normal(module)) in installed:
        providers = [name]
    else:
        entry = re.compile(rb"^%s[/.]" % module.encode(), re.MULTILINE)
        providers = [name for name in installed if entry.search(_read(name, "RECORD"))]
    # An optional library changes what its host does, as openpyxl does for pandas.
    optional = (name for one in providers for name in _required(one, extras=True))
    used = reachable([*providers, *optional], _required)
    # Where no distribution owns up to it, any might.
    return digest([(name, versions[name]) for name in sorted(used or installed)])[:16]


@functools.cache
def _required(name: str, *, extras: bool = False) -> list[str]:
    """Those that are installed."""
    names = (
        _normal(required.decode())
        for required, extra in _REQUIREMENT.findall(_read(name, "METADATA"))
        if not extra or (extras and not _FOR_DEVELOPERS.search(extra))
    )
    return [name for name in names if name in _distributions()]


def _read(name: str, file: str) -> bytes:
    path = _distributions()[name] / file
    return path.read_bytes() if path.is_file() else b""


@functools.cache
def _distributions() -> dict[str, Path]:
    """`importlib.metadata` takes longer over this than a small class takes to grade."""
    found: dict[str, Path] = {}
    for folder in map(Path, filter(_is_site, sys.path)):
        for entry in sorted(os.listdir(folder)) if folder.is_dir() else ():  # noqa: PTH208
            if entry.endswith((".dist-info", ".egg-info")):
                found.setdefault(
                    _normal(entry.rpartition(".")[0].partition("-")[0]), folder / entry
                )
    return found


def _is_site(path: str) -> bool:
    return Path(path).name.endswith("-packages")


def _normal(name: str) -> str:
    return re.sub(r"[-.]", "_", name.lower())


@functools.cache
def _own_code() -> str:
    code = hashlib.sha256()
    for path in sorted(Path(heldout.__file__).parent.rglob("*.py")):
        code.update(path.read_bytes())
    return code.hexdigest()[:12]
