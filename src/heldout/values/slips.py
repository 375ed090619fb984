"""Common slips that turn right results into the ones that a student got."""

from collections.abc import Callable, Iterator
from itertools import permutations
from typing import Any

import numpy as np

from heldout.values.difference import same
from heldout.values.kinds import Kind, kind_of, plain

# What the student got, and what is right.
Pair = tuple[Any, Any]
_MOST_PARTS = 6
_WORDING = {
    "transposed": "is transposed: its rows should be its columns",
    "reversed": "has the right values, but in reverse order",
    "unsorted": "has the right values, but they are not sorted",
    "reordered": "has the right values, but in another order",
    "stops_short": "is right as far as it goes, but stops short. Look at where your loop ends",
    "scaled": "is in the right proportions, but not of the right size. Look at what you divide by",
    "rounded": "is rounded. Give the values in full, and round only when you print them",
    "one_too_high": "is too high by exactly 1",
    "one_too_low": "is too low by exactly 1",
    "in_percent": "is 100 times too large: it should be a share, not a percentage",
    "not_in_percent": "is 100 times too small",
    "one_minus": "is 1 minus the right value",
    "negated": "has the wrong sign",
}
_RECALCULATIONS: dict[str, Callable[[Any], Any]] = {
    "one_too_high": lambda right: right + 1,
    "one_too_low": lambda right: right - 1,
    "in_percent": lambda right: right * 100,
    "not_in_percent": lambda right: right / 100,
    "one_minus": lambda right: 1 - right,
    "negated": lambda right: -right,
}


def slip_in(results: list[Pair]) -> tuple[str, str] | None:
    """The name and the wording of the one slip that accounts for every difference."""
    pairs = [(got, right) for result in results for _, got, right in differing_parts(*result)]
    if not pairs:
        return None
    if all(_are_swapped(*pair) for pair in pairs):
        return "swapped", "has the right parts, but in another order"
    arrays = [(_array(got), _array(right)) for got, right in pairs]
    if any(got is None or right is None for got, right in arrays):
        return None
    with np.errstate(all="ignore"):
        found = _rearrangement(arrays) or _recalculation(arrays) or _part_or_multiple(arrays)
    return (found, _WORDING[found]) if found else None


def differing_parts(
    got: Any, right: Any, *path: object
) -> Iterator[tuple[tuple[object, ...], Any, Any]]:
    """The items of a tuple, the values of a dict and the columns of a table are judged apart."""
    got, right = plain(got), plain(right)
    if same(got, right):
        return
    kind = kind_of(right)
    is_alike = kind_of(got) is kind
    if is_alike and kind in (Kind.MAPPING, Kind.FRAME) and _have_same_keys(got, right):
        for key in right:
            yield from differing_parts(got[key], right[key], *path, key)
    elif is_alike and _has_parts(right) and len(got) == len(right) and not _are_swapped(got, right):
        for index, (part, right_part) in enumerate(zip(got, right, strict=True)):
            yield from differing_parts(part, right_part, *path, index)
    else:
        yield path, got, right


def _have_same_keys(got: Any, right: Any) -> bool:
    """A table may have a column twice."""
    return set(got) == set(right) and len(set(right)) == len(list(right))


def _has_parts(value: Any) -> bool:
    """A tuple, or a list of unlike things such as one pair of arrays for each fold."""
    if isinstance(value, list):
        return _array(value) is None or any(isinstance(item, tuple) for item in value)
    return isinstance(value, tuple)


def _are_swapped(got: Any, right: Any) -> bool:
    if not (isinstance(right, tuple) and isinstance(got, tuple | list)):
        return False
    return len(got) == len(right) <= _MOST_PARTS and any(
        all(map(same, order, right)) for order in permutations(got)
    )


def _array(value: Any) -> Any:
    """None unless it is all numbers."""
    if kind_of(value) not in (Kind.NUMBER, Kind.SEQUENCE):
        return None
    try:
        array = np.asarray(value)
    except (ValueError, OverflowError):
        return None
    return array.astype(float) if array.dtype.kind in "iuf" and array.size else None


def _rearrangement(arrays: list[Pair]) -> str | None:
    if all(right.ndim == 2 and right.size > 4 and same(got, right.T) for got, right in arrays):
        return "transposed"
    # A few labels can be each other's rearrangement by chance.
    is_varied = any(len(np.unique(right)) >= max(3, right.size / 2) for _, right in arrays)
    if not is_varied or any(got.shape != right.shape or not got.ndim for got, right in arrays):
        return None
    if all(same(got, right[::-1]) for got, right in arrays):
        return "reversed"
    if all(same(np.sort(got), right) for got, right in arrays):
        return "unsorted"
    flat = ((np.sort(got, None), np.sort(right, None)) for got, right in arrays)
    return "reordered" if all(same(*pair) for pair in flat) else None


def _recalculation(arrays: list[Pair]) -> str | None:
    if any(got.shape != right.shape for got, right in arrays):
        return None
    got, right = (np.concatenate([pair[side].ravel() for pair in arrays]) for side in (0, 1))
    if _is_rounded(got, right):
        return "rounded"
    # One round number fits too many stories: 0 for 1 is one too low, one minus it, or a constant.
    if len(np.unique(right)) < 2 and same(right, right.round(2)):
        return None
    fitting = [name for name, change in _RECALCULATIONS.items() if same(got, change(right))]
    return fitting[0] if len(fitting) == 1 else None


def _part_or_multiple(arrays: list[Pair]) -> str | None:
    if not all(got.ndim and right.ndim for got, right in arrays):
        return None
    if len(np.unique(np.concatenate([got.ravel() for got, _ in arrays]))) < 3:
        return None
    if all(len(got) < len(right) and same(got, right[: len(got)]) for got, right in arrays):
        return "stops_short"
    is_varied = any(len(np.unique(right[right != 0])) >= 3 for _, right in arrays)
    return "scaled" if is_varied and all(_is_multiple(*pair) for pair in arrays) else None


def _is_multiple(got: Any, right: Any) -> bool:
    factor = got.sum() / right.sum()
    return bool(0 < factor < np.inf) and same(got, right * factor)


def _is_rounded(got: Any, right: Any) -> bool:
    """An accuracy of 1.0 or 0.9 may lie that close to the right one for any reason."""
    decimals = next((d for d in range(7) if same(got, got.round(d))), 0)
    agreeing_digits = decimals * len(np.unique(right[~np.isclose(got, right, rtol=1e-9)]))
    return agreeing_digits >= 3 and same(got, right.round(decimals))
