"""Grade Jupyter notebooks with hidden pytest graders, on top of nbgrader.

The decorators here only label: heldout reads `mistakes.py` and never runs it.
"""

from collections.abc import Callable
from typing import TypeVar

__version__ = "0.4.0"
__all__ = ["alternative", "mistake"]

T = TypeVar("T")


def mistake(*, of: str) -> Callable[[T], T]:
    """Declares a wrong version of the answer `of`. Its docstring is the student's hint."""
    return lambda definition: definition


def alternative(*, of: str) -> Callable[[T], T]:
    """Declares another right version of the answer `of`."""
    return lambda definition: definition
