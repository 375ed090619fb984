"""What sets the arguments on which a function goes wrong apart from those on which it is right."""

from collections.abc import Iterator
from typing import Any

import numpy as np

from heldout.values.kinds import is_pandas

# A call's arguments, by the name of their parameter.
Call = dict[str, Any]


def telling_trait(right: list[Call], wrong: list[Call]) -> tuple[str, str] | None:
    """A parameter, and words that fit it in every wrong call and in no right one."""
    if len(right) < 2 or not wrong:
        return None
    for name in wrong[0]:
        usual = {trait for call in right for trait in _traits(call.get(name, ...))}
        unusual = ((t for t in _traits(call.get(name, ...)) if t not in usual) for call in wrong)
        firsts = dict.fromkeys(next(traits, "") for traits in unusual)
        if "" not in firsts and len(firsts) <= 2 and all(name in call for call in right):
            return name, " or ".join(firsts)
    return None


def _traits(value: Any) -> Iterator[str]:
    if is_pandas(value, "Series", "DataFrame"):
        yield f"is a {type(value).__name__}"
    if not isinstance(value, list | np.ndarray) or not getattr(value, "ndim", 1):
        return
    if isinstance(value, list) and any(item is None for item in value):
        yield "holds None"
    if len(value) < 2:
        yield "has just one item" if len(value) else "is empty"
    if isinstance(value, list) and not all(isinstance(item, int | float | str) for item in value):
        return
    array = np.asarray(value)
    if array.dtype.kind == "U":
        yield "holds text"
    elif array.dtype.kind == "i":
        yield "holds only whole numbers"
        yield from ["holds a negative number"] if (array < 0).any() else []
    elif array.dtype.kind == "f" and np.isnan(array).any():
        yield "holds NaN"
