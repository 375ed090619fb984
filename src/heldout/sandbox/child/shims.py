"""In the worker: stand-ins for ordinary things that the sandbox has no way to allow."""

import _multiprocessing
import builtins
import ctypes
import errno
import functools
import getpass
import importlib.machinery
import mmap
import multiprocessing
import os
import pdb
import shutil
import sys
from collections.abc import Callable
from pathlib import Path
from types import ModuleType
from typing import Any, NoReturn

from IPython.core.error import StdinNotImplementedError

_INLINE = "module://matplotlib_inline.backend_inline"
_semaphore_memory: list[mmap.mmap] = []
_SemLock: Any = _multiprocessing.SemLock


def refuse_input() -> None:
    """Nobody is at a keyboard or a screen: prompts and debuggers raise, and plots stay inline."""
    builtins.input = getpass.getpass = _no_input
    pdb.Pdb.set_trace = pdb.Pdb.interaction = _no_debugger  # type: ignore[method-assign]
    for name, adjust in _ADJUSTMENTS.items():
        if name in sys.modules:
            adjust(sys.modules[name])
    sys.meta_path.insert(0, _AdjustingFinder())


def mute_client() -> None:
    """The lines with which a student checks and hands in do nothing here."""
    client = sys.modules["heldout_client"] = ModuleType("heldout_client")
    vars(client).update(dict.fromkeys(("check", "submit", "sign_in"), lambda *_, **__: None))


def fit_to_sandbox() -> None:
    os.utime = _keep_times
    os.truncate = _truncate
    os.rename, os.replace = _or_by_copy(os.rename), _or_by_copy(os.replace)
    os.link = _or_by_copy(os.link, keeps_source=True)
    if multiprocessing.get_all_start_methods()[0] != "fork":
        # From Python 3.14 the default is a fork server, which needs a named socket.
        multiprocessing.set_start_method("fork")
    _multiprocessing.SemLock = _UnnamedSemLock


def _no_input(*_: object, **__: object) -> NoReturn:
    raise StdinNotImplementedError("input() gets no answer while a notebook is graded")


class DebuggerCalled(StdinNotImplementedError):
    """Its name is all that a hidden test's report shows."""


def _no_debugger(*_: object, **__: object) -> NoReturn:
    raise DebuggerCalled(
        "breakpoint() and set_trace() wait for a person, and a notebook is graded without one. "
        "Delete that line."
    )


def _ignore_choice_of_backend(matplotlib: Any) -> None:
    matplotlib.use = lambda *_, **__: None
    matplotlib.rcParams.validate["backend"] = lambda _: _INLINE
    matplotlib.rcParams["backend"] = _INLINE


def _switch_only_to_inline(pyplot: Any) -> None:
    switch_once = functools.cache(pyplot.switch_backend)
    pyplot.switch_backend = lambda *_, **__: switch_once(_INLINE)


_ADJUSTMENTS = {
    "matplotlib": _ignore_choice_of_backend,
    "matplotlib.pyplot": _switch_only_to_inline,
}


class _AdjustingFinder:
    """Adjusts a module as it is imported, since importing it ahead would slow every notebook."""

    def find_spec(self, name: str, path: Any = None, target: Any = None) -> Any:
        if name not in _ADJUSTMENTS:
            return None
        spec: Any = importlib.machinery.PathFinder.find_spec(name, path)
        if spec is None:
            return None
        execute = spec.loader.exec_module

        def execute_and_adjust(module: Any) -> None:
            # matplotlib reads this as it loads, and stops at a backend that it lacks.
            os.environ["MPLBACKEND"] = _INLINE
            execute(module)
            _ADJUSTMENTS[name](module)

        spec.loader.exec_module = execute_and_adjust
        return spec


def _keep_times(path: Any, *_: object, **__: object) -> None:
    """`shutil.copy2` stops if it cannot set times, and `Path.touch` relies on a missing file."""
    os.stat(path)  # noqa: PTH116


def _truncate(path: Any, length: int) -> None:
    """Under an older Landlock, only a file that is open for writing can be cut short."""
    with open(path, "r+b", closefd=not isinstance(path, int)) as file:
        file.truncate(length)


def _or_by_copy(original: Callable[..., None], keeps_source: bool = False) -> Callable[..., None]:
    """The first Landlock lets no file change folders, as if they were on different disks."""

    @functools.wraps(original)
    def move(src: Any, dst: Any, **options: Any) -> None:
        try:
            return original(src, dst, **options)
        except OSError as error:
            if error.errno != errno.EXDEV or options:
                raise
        source, beside = Path(os.fsdecode(src)), Path(os.fsdecode(dst)).with_name(".heldout-copy")
        if source.is_dir() and not source.is_symlink():
            shutil.copytree(source, beside, symlinks=True)
        else:
            shutil.copy(source, beside, follow_symlinks=False)
        try:
            original(beside, dst)
        finally:
            _remove(beside)
        if not keeps_source:
            _remove(source)

    return move


def _remove(path: Path) -> None:
    if path.is_dir() and not path.is_symlink():
        shutil.rmtree(path)
    else:
        path.unlink(missing_ok=True)


class _UnnamedSemLock:
    """multiprocessing's locks live in /dev/shm, which all workers would share. These do not."""

    SEM_VALUE_MAX = _SemLock.SEM_VALUE_MAX

    def __new__(cls, kind: int, value: int, maxvalue: int, *_: object) -> Any:
        memory = mmap.mmap(-1, mmap.PAGESIZE)
        _semaphore_memory.append(memory)
        address = ctypes.addressof(ctypes.c_char.from_buffer(memory))
        ctypes.CDLL(None).sem_init(ctypes.c_void_p(address), 1, value)
        return _SemLock._rebuild(address, kind, maxvalue, None)
