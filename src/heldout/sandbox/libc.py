"""Calls into Linux that Python's `os` lacks."""

import ctypes
import functools
import os


@functools.cache
def _library() -> ctypes.CDLL:
    return ctypes.CDLL(None, use_errno=True)


def call(name: str, *arguments: object) -> int:
    """Raises OSError as `os` does."""
    # A plain int would fill only half of a register.
    whole = (ctypes.c_long(value) if isinstance(value, int) else value for value in arguments)
    result: int = getattr(_library(), name)(*whole)
    if result < 0:
        raise OSError(ctypes.get_errno(), f"{name}: {os.strerror(ctypes.get_errno())}")
    return result
