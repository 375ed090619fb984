"""The decorators of `mistakes.py`. They only label: heldout reads that file and never runs it."""

from collections.abc import Callable
from typing import TypeVar

T = TypeVar("T")


def mistake(*, of: str) -> Callable[[T], T]:
    """Declares a wrong version of the answer `of`. Its docstring is the student's hint."""
    return lambda definition: definition


def alternative(*, of: str) -> Callable[[T], T]:
    """Declares another right version of the answer `of`."""
    return lambda definition: definition
