"""How a result differs from the right one, in words for the student.

Values count and containers don't. Sizes are compared before contents, so the work is bounded by the
expected value however large the other is.
"""

from collections.abc import Collection
from dataclasses import dataclass
from typing import Any

import numpy as np

from heldout.model.text import count
from heldout.values.describe import describe
from heldout.values.kinds import Kind, as_array, as_series_like, is_pandas, kind_of, plain
from heldout.values.wording import ROOT, subject, unequal, wrong_kind, wrong_names, wrong_shape

RTOL = 1e-6
ATOL = 1e-9


def difference(
    got: object, expected: object, *, rtol: float = RTOL, atol: float = ATOL
) -> str | None:
    """The first of: no return, the kind, the shape or columns, the first value that differs."""
    if got is None and expected is not None:
        return "The result is None. Is a `return` missing?"
    with np.errstate(all="ignore"):
        return _Comparison(rtol, atol).values(got, expected, ROOT)


def same(a: object, b: object) -> bool:
    """Whether two results are the same result, so that one's hint fits the other."""
    return (a is None) == (b is None) and difference(a, b) is None


@dataclass(frozen=True)
class _Comparison:
    rtol: float
    atol: float

    def values(self, got: Any, expected: Any, path: str) -> str | None:
        got, expected = plain(as_series_like(got, expected)), plain(expected)
        kind, wanted = kind_of(got), kind_of(expected)
        match kind, wanted:
            case Kind.MISSING, Kind.MISSING:
                return None
            case Kind.NUMBER, Kind.NUMBER:
                return None if self.numbers(got, expected) else unequal(got, expected, path)
            case (Kind.TEXT, Kind.TEXT) | (Kind.OTHER, Kind.OTHER):
                return None if got == expected else unequal(got, expected, path)
            case Kind.FRAME, Kind.FRAME:
                return self.frames(got, expected, path)
            case Kind.SEQUENCE, Kind.SEQUENCE if _share_names(got, expected):
                # Right values under each other's names are wrong.
                return self.mappings(got, expected, path) or self.sequences(got, expected, path)
            case Kind.SEQUENCE | Kind.FRAME, Kind.SEQUENCE:
                return self.sequences(got, expected, path)
            case Kind.SEQUENCE, Kind.FRAME if list(expected) == list(range(expected.shape[1])):
                return self.sequences(got, expected, path)
            case (Kind.MAPPING, _) | (_, Kind.MAPPING) if _is_keyed(got) and _is_keyed(expected):
                return self.mappings(got, expected, path)
            case Kind.SET | Kind.SEQUENCE, Kind.SET:
                return self.sets(got, expected, path)
            case Kind.DRAWING, Kind.DRAWING:
                return self.drawings(got, expected)
            case Kind.NUMBER | Kind.MISSING, Kind.NUMBER | Kind.MISSING:
                return unequal(got, expected, path)
            case Kind.HANDLE, Kind.HANDLE:
                return f"{subject(path)} is an object, which cannot be compared by its value."
        return wrong_kind(got, expected, path)

    def numbers(self, got: Any, expected: Any) -> bool:
        if type(got) is type(expected) and got == expected:
            return True
        if isinstance(got, int) and isinstance(expected, int) and self.rtol <= RTOL:
            return abs(got - expected) <= self.atol
        try:
            return bool(self.close(_number_array(got), _number_array(expected)))
        except OverflowError:
            return False

    def close(self, got: Any, expected: Any) -> Any:
        rtol, atol = self.rtol, self.atol
        is_whole = expected.dtype.kind in "biu" and rtol <= RTOL
        is_single = _is_single(got) or _is_single(expected)
        exact = got == expected
        if is_whole and got.dtype.kind in "biu" and atol < 1:
            return exact
        got, expected = got + np.float64(0), expected + np.float64(0)
        size = np.where(np.isfinite(expected), np.abs(expected), 0)
        if is_single and rtol >= RTOL:
            # float32 has seven digits, and a value near 0 carries the error of its neighbours.
            rtol, atol = max(rtol, 1e-5), max(atol, 1e-6 * min(size.max(initial=0), 10))
        # A count of a million is still wrong when it is off by one.
        allowed = atol + np.minimum(rtol * size, 0.25 if is_whole else np.inf)
        return exact | (np.abs(got - expected) <= allowed) | (np.isnan(got) & np.isnan(expected))

    def sequences(self, got: Any, expected: Any, path: str) -> str | None:
        if problem := wrong_shape(got, expected, path):
            return problem
        got, expected = _unlabelled(got), _unlabelled(expected)
        if _are_identical(got, expected):
            return None
        got_numbers, numbers = _numbers(got), _numbers(expected)
        if got_numbers is None or numbers is None or got_numbers.shape != numbers.shape:
            for position, pair in enumerate(zip(got, expected, strict=True)):
                if problem := self.values(*pair, f"{path}[{position}]"):
                    return problem
            return None
        wrong = ~self.close(got_numbers, numbers)
        if not wrong.any():
            return None
        first = np.unravel_index(wrong.argmax(), wrong.shape)
        place = path + "".join(f"[{position}]" for position in first)
        problem = unequal(got_numbers[first], numbers[first], place)
        is_square = numbers.shape == (len(numbers),) * 2
        if is_square and self.close(got_numbers.T, numbers).all():
            return f"{problem} It is transposed: rows and columns are swapped."
        # Class labels can add up to the same counts by chance.
        is_varied = numbers.ndim == 1 and 2 * len(np.unique(numbers)) > len(numbers)
        if is_varied and self.close(np.sort(got_numbers), np.sort(numbers)).all():
            return f"{problem} The values are right, but in another order."
        if wrong.size > 2:
            return f"{problem} Values that differ: {wrong.sum():,} of {wrong.size:,}."
        return problem

    def frames(self, got: Any, expected: Any, path: str) -> str | None:
        if got.shape[1] > expected.shape[1] + 1000:
            return f"{subject(path)} has {got.shape[1]:,} columns instead of {expected.shape[1]}."
        names, wanted = _labels(got.columns), _labels(expected.columns)
        if problem := wrong_names(names, wanted, "column", path):
            if any(name in wanted for name in _labels(got.index.names) if name not in names):
                return f"{problem} The index is not a column: reset_index() makes it one."
            return problem
        if len(got) != len(expected):
            return f"{subject(path)} has {count(len(got), 'row')} instead of {len(expected)}."
        # A stable sort pairs columns that share a name in their order.
        rank = {name: position for position, name in reversed(list(enumerate(wanted)))}
        ours = sorted(range(len(wanted)), key=lambda i: rank[wanted[i]])
        theirs = sorted(range(len(names)), key=lambda i: rank[names[i]])
        for i, j in zip(theirs, ours, strict=True):
            place = f"{path}[{describe(wanted[j], 40)}]"
            if problem := self.sequences(got.iloc[:, i], expected.iloc[:, j], place):
                return problem
        return None

    def mappings(self, got: Any, expected: Any, path: str) -> str | None:
        if len(got) > len(expected) + 1000:
            return f"{subject(path)} has {len(got):,} keys instead of {len(expected)}."
        keys, wanted = _labels(got.keys()), _labels(expected.keys())
        if problem := wrong_names(keys, wanted, "key", path):
            return problem
        values = dict(zip(keys, (value for _, value in got.items()), strict=True))
        for key, (_, value) in zip(wanted, expected.items(), strict=True):
            if problem := self.values(values[key], value, f"{path}[{describe(key, 40)}]"):
                return problem
        return None

    def sets(self, got: Any, expected: Any, path: str) -> str | None:
        if len(got) > len(expected) + 1000:
            return f"{subject(path)} has {len(got):,} items instead of {len(expected)}."
        return wrong_names(_labels(got), _labels(expected), "item", path)

    def drawings(self, got: Any, expected: Any) -> str | None:
        for (what, ours), (_, theirs) in zip(expected.contents(), got.contents(), strict=True):
            if self.values(theirs, ours, ROOT):
                return f"The plot differs from the expected one in its {what}."
        return None


def _is_single(array: Any) -> bool:
    """Whether the numbers are float32, or were until `float()` or `tolist()`."""
    if array.dtype != np.float64:
        return bool(array.dtype == np.float32)
    is_round = not (array % 2**-8).any()
    return not is_round and np.array_equal(array.astype(np.float32), array, equal_nan=True)


def _is_keyed(value: Any) -> bool:
    return kind_of(value) is Kind.MAPPING or is_pandas(value, "Series")


def _share_names(got: Any, expected: Any) -> bool:
    """Whether both are Series of the same distinct names. A numbered index says nothing."""
    if not (is_pandas(got, "Series") and is_pandas(expected, "Series")):
        return False
    if len(got) != len(expected) or expected.index.dtype.kind != "O":
        return False
    names = set(_labels(expected.index))
    return len(names) == len(expected) and names == set(_labels(got.index))


def _unlabelled(value: Any) -> Any:
    return as_array(value) if is_pandas(value, "Series", "DataFrame") else value


def _are_identical(got: Any, expected: Any) -> bool:
    """The quick way through for most right answers."""
    if type(got) is not np.ndarray or type(expected) is not np.ndarray:
        return False
    return got.dtype == expected.dtype and got.dtype != object and np.array_equal(got, expected)


def _number_array(number: Any) -> Any:
    array = np.asarray(number)
    return np.asarray(float(number)) if array.dtype == object else array


def _numbers(items: Any) -> Any:
    """The items as a numeric array, or None where that would change them."""
    if isinstance(items, np.ndarray) and items.dtype != object:
        return items if items.dtype.kind in "biufc" else None
    types = set(map(type, items))
    if len(types) == 1 and issubclass(types.pop(), int | float | np.number):
        array = np.array(list(items))
        return array if array.dtype.kind in "biufc" else None
    return None


def _labels(names: Collection[Any]) -> list[Any]:
    return [_label(name) for name in names]


def _label(name: Any) -> Any:
    """A key in a form that can be hashed, and in which 0.1 + 0.2 is 0.3."""
    name = plain(name)
    kind = kind_of(name)
    if kind is Kind.MISSING:
        return None
    if isinstance(name, tuple):
        return tuple(map(_label, name))
    if isinstance(name, float | np.floating) and not float(name).is_integer():
        return float(str(name)) if isinstance(name, np.float32) else float(f"{name:.12g}")
    is_hashable = kind in (Kind.NUMBER, Kind.TEXT, Kind.OTHER) or isinstance(name, frozenset)
    return name if is_hashable else f"<{kind}>"
