"""In the worker: stand-ins for ordinary things that the sandbox has no way to allow."""

import _multiprocessing
import builtins
import ctypes
import getpass
import mmap
import multiprocessing
import os
from typing import Any, NoReturn

from IPython.core.error import StdinNotImplementedError

_semaphore_memory: list[mmap.mmap] = []
_SemLock: Any = _multiprocessing.SemLock


def refuse_input() -> None:
    builtins.input = getpass.getpass = _no_input


def fit_to_sandbox() -> None:
    os.utime = _keep_times
    if multiprocessing.get_all_start_methods()[0] != "fork":
        # From Python 3.14 the default is a fork server, which needs a named socket.
        multiprocessing.set_start_method("fork")
    _multiprocessing.SemLock = _UnnamedSemLock


def _no_input(*_: object, **__: object) -> NoReturn:
    raise StdinNotImplementedError("input() gets no answer while a notebook is graded")


def _keep_times(path: Any, *_: object, **__: object) -> None:
    """`shutil.copy2` stops if it cannot set times, and `Path.touch` relies on a missing file."""
    os.stat(path)  # noqa: PTH116


class _UnnamedSemLock:
    """multiprocessing's locks live in /dev/shm, which all workers would share. These do not."""

    SEM_VALUE_MAX = _SemLock.SEM_VALUE_MAX

    def __new__(cls, kind: int, value: int, maxvalue: int, *_: object) -> Any:
        memory = mmap.mmap(-1, mmap.PAGESIZE)
        _semaphore_memory.append(memory)
        address = ctypes.addressof(ctypes.c_char.from_buffer(memory))
        ctypes.CDLL(None).sem_init(ctypes.c_void_p(address), 1, value)
        return _SemLock._rebuild(address, kind, maxvalue, None)
