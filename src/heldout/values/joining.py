"""Putting a value together from parts that cannot be trusted. Bad parts raise any exception."""

import re
import sys
from collections import Counter
from datetime import date, datetime, time, timedelta
from decimal import Decimal
from fractions import Fraction
from typing import Any

import numpy as np
from msgspec import convert

from heldout.plots.drawing import Drawing
from heldout.values.kinds import Handle

# The dtypes whose bytes are only data.
RAW_DTYPE = re.compile(
    r"[<>|](b1|[iu][1248]|f[248]|c8|c16|[US][1-9]\d{0,7}|[mM]8\[([YMWDhms]|[mun]s)\])"
)
NULLABLE = {"boolean", "string", "str", "Float32", "Float64"} | {
    f"{sign}Int{bits}" for sign in ("", "U") for bits in (8, 16, 32, 64)
}
_NULLABLE_ITEMS = {type(None), bool, int, float, str}
_MAX_EQUAL_HASHES = 64
_MAX_DIGITS = 4000


def join(kind: str, parts: list[Any]) -> Any:
    """The patterns check each part's type, so that no library is handed what it would expand."""
    match kind, parts:
        case "list", _:
            return parts
        case "tuple", _:
            return tuple(parts)
        case "dict", _:
            return dict(zip(_keys(parts[::2]), parts[1::2], strict=True))
        case "set", _:
            return set(_keys(parts))
        case "frozenset", _:
            return frozenset(_keys(parts))
        case "text", [bytes(data)]:
            return data.decode(errors="surrogatepass")
        case "integer", [bytes(data)]:
            return int.from_bytes(data, signed=True)
        case "complex", [float(real), float(imaginary)]:
            return complex(real, imaginary)
        case "decimal", [str(text)] if len(text) < _MAX_DIGITS and "s" not in text.lower():
            return Decimal(text)  # Not sNaN, which raises when it is compared.
        case "fraction", [int(top), int(bottom)] if (abs(top) | bottom).bit_length() < _MAX_DIGITS:
            return Fraction(top, bottom)
        case "datetime", [str(text)]:
            return datetime.fromisoformat(text)
        case "date", [str(text)]:
            return date.fromisoformat(text)
        case "time", [str(text)]:
            return time.fromisoformat(text)
        case "timedelta", [int(days), int(seconds), int(microseconds)]:
            return timedelta(days, seconds, microseconds)
        case "handle", [int(id), str(type_name), bool(is_callable)]:
            return Handle(id, type_name[:100], is_callable)
        case "array", [tuple(shape), str(dtype), bytes(data)] if RAW_DTYPE.fullmatch(dtype):
            return _shaped(_raw_array(np.dtype(dtype), data), shape)
        case "objects", [tuple(shape), list(items)]:
            return _shaped(np.fromiter(items, object, len(items)), shape)
        case "scalar", [np.ndarray(ndim=0) as array]:
            return array[()]
        case "drawing", _:
            return convert(parts, Drawing)
    return _join_pandas(kind, parts)


def _keys(keys: list[Any]) -> list[Any]:
    """Keys that collide would make a set or a dict take quadratic time."""
    hashes = Counter(map(hash, keys))
    if len(hashes) < len(keys):
        colliding = (key for key in keys if hashes[hash(key)] > 1)
        if any(hashes[hash(key)] * _rereading(key) > _MAX_EQUAL_HASHES for key in colliding):
            raise ValueError("too many keys have the same hash")
    return keys


def _rereading(key: Any) -> int:
    """How often one comparison may read a part of it. Collisions inside a set multiply that."""
    if isinstance(key, frozenset):
        hashes = Counter(map(hash, key))
        return max((hashes[hash(part)] * _rereading(part) for part in key), default=1)
    if isinstance(key, tuple):
        return max(map(_rereading, key), default=1)
    # To meet a Decimal, an integer is converted in quadratic time.
    return 1 + key.bit_length() // _MAX_DIGITS if isinstance(key, int) else 1


def _raw_array(dtype: np.dtype[Any], data: bytes) -> Any:
    if dtype.kind == "b":
        return np.frombuffer(data, np.uint8) != 0
    array = np.frombuffer(data, dtype).astype(dtype.newbyteorder("="))
    if dtype.kind == "U" and array.view(np.uint32).max(initial=0) > sys.maxunicode:
        raise ValueError("text that is not Unicode")
    return array


def _shaped(array: Any, shape: tuple[Any, ...]) -> Any:
    if len(shape) > 32 or not all(type(side) is int and side >= 0 for side in shape):
        raise ValueError("not a shape")
    return array.reshape(shape)


def _join_pandas(kind: str, parts: list[Any]) -> Any:
    import pandas as pd

    def are_columns(*columns: Any) -> bool:
        arrays = np.ndarray | pd.api.extensions.ExtensionArray
        return all(issubclass(type(column), arrays) and column.ndim == 1 for column in columns)

    def column(values: Any, index: Any = None, name: Any = None) -> Any:
        # The dtype stops pandas from guessing at one. It would turn NumPy's text into its own.
        dtype = object if values.dtype.kind in "US" else values.dtype
        return pd.Series(values, index=index, name=name, dtype=dtype, copy=False)

    def hashable(index: Any) -> Any:
        if index.dtype == object:
            # Labels repeat, and repeats are not collisions.
            _keys(list({repr(label): label for label in index}.values()))
        return index

    match kind, parts:
        case "missing", [bool(is_time)]:
            return pd.NaT if is_time else pd.NA
        case "interval", [left, right, str(closed)]:
            ends = [pd.Timestamp(end) if type(end) is datetime else end for end in (left, right)]
            ends = [pd.Timedelta(end) if type(end) is timedelta else end for end in ends]
            return pd.Interval(*ends, closed)
        case "period", [int(ordinal), str(frequency)] if len(frequency) < 20:
            return pd.Period(ordinal=ordinal, freq=frequency)
        case "nullable", [str(dtype), np.ndarray(ndim=1) as items] if dtype in NULLABLE:
            if items.dtype == object and set(map(type, items)) <= _NULLABLE_ITEMS:
                return pd.array(items, dtype=dtype)
        case "categorical", [np.ndarray(ndim=1) as codes, pd.Index() as names, bool(ordered)]:
            return pd.Categorical.from_codes(codes, hashable(names), ordered)
        case "index", [list(levels), list(names)] if are_columns(*levels) and len(levels) < 32:
            indexes = [
                pd.Index(values, dtype=values.dtype, name=name)
                for values, name in zip(map(column, levels), names, strict=True)
            ]
            if len(indexes) == 1:
                return indexes[0]
            return pd.MultiIndex.from_arrays(map(hashable, indexes))
        case "series", [pd.Index() as index, values, name] if are_columns(values):
            return column(values, index, name)
        case "frame", [pd.Index() as index, pd.Index() as names, list(columns)]:
            if are_columns(*columns) and all(len(values) == len(index) for values in columns):
                frame = pd.DataFrame(dict(enumerate(map(column, columns))), range(len(index)))
                return frame.set_axis(index).set_axis(names, axis=1)
    raise ValueError(f"not the parts of a value of kind {kind[:20]!r}")
