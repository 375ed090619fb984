"""Taking a value apart, one level at a time. This runs in the worker; `joining` undoes it.

Base-class methods are called by name, so that a subclass travels as the value that it holds.
"""

import sys
from collections import OrderedDict, deque
from collections.abc import Callable, ItemsView, Iterable, Mapping, MappingView, Sequence
from datetime import date, datetime, time, timedelta
from decimal import Decimal
from fractions import Fraction
from itertools import chain, islice
from math import prod
from typing import Any, NamedTuple

import numpy as np
from msgspec.structs import astuple

from heldout.plots.drawing import Drawing
from heldout.plots.shapes import Shape
from heldout.values.joining import NULLABLE, RAW_DTYPE

Scalar = bool | int | float | str | bytes | None


class Parts(NamedTuple):
    kind: str
    parts: Sequence[Any]


def split(
    value: Any, keep: Callable[[object], int], max_items: int, max_bytes: int
) -> Scalar | Parts:
    """Stops just past `max_items`, so that an endless container is refused by the caller."""
    cls = type(value)
    if value is None or cls is bool or cls is float:
        return value  # type: ignore[no-any-return]
    if issubclass(cls, np.generic) and not issubclass(cls, str | bytes):
        array = np.asarray(value)
        if array.dtype.kind not in "biu" and array.dtype != float:
            return Parts("scalar", [array])
        return split(array.item(), keep, max_items, max_bytes)
    for base, convert in _SCALARS:
        if issubclass(cls, base) and cls.__name__ != "NaTType":
            return convert(value)
    if container := _container(value):
        kind, items = container
        return Parts(kind, list(islice(items, max_items + 1)))
    if issubclass(cls, np.ndarray):
        return _array(value, max_items, max_bytes)
    if parts := _pandas(value):
        return parts
    if issubclass(cls, Shape):
        return Parts("drawing" if cls is Drawing else "tuple", astuple(value))
    # A library that is not loaded cannot have made the value.
    if "matplotlib.axes" in sys.modules:
        from heldout.plots.axes import drawing_of

        if drawing := drawing_of(value):
            return Parts("drawing", astuple(drawing))
    sparse = sys.modules.get("scipy.sparse")
    if sparse and sparse.issparse(value) and prod(value.shape) * value.dtype.itemsize < max_bytes:
        return _array(value.toarray(), max_items, max_bytes)
    return Parts("handle", [keep(value), cls.__name__[:100], callable(value)])


def _integer(value: int) -> int | Parts:
    whole = int.__index__(value)
    if whole.bit_length() < 64:
        return whole
    return Parts("integer", [whole.to_bytes(whole.bit_length() // 8 + 1, signed=True)])


def _text(value: str) -> str | Parts:
    text = str.__str__(value)
    # msgpack's strings cannot hold a lone surrogate.
    return text if text.isascii() else Parts("text", [text.encode(errors="surrogatepass")])


def _duration(value: timedelta) -> Parts:
    plain = timedelta.__pos__(value)
    return Parts("timedelta", [plain.days, plain.seconds, plain.microseconds])


_SCALARS: list[tuple[type, Callable[[Any], Scalar | Parts]]] = [
    (int, _integer),
    (str, _text),
    (float, float.__float__),
    (bytes, bytes.__bytes__),
    (bytearray, lambda value: bytes(bytearray.copy(value))),
    (complex, lambda value: Parts("complex", complex.__getnewargs__(value))),  # type: ignore[attr-defined]
    (datetime, lambda value: Parts("datetime", [datetime.isoformat(value)])),
    (date, lambda value: Parts("date", [date.isoformat(value)])),
    (time, lambda value: Parts("time", [time.isoformat(value)])),
    (timedelta, _duration),
    (Decimal, lambda value: Parts("decimal", [Decimal.__str__(value)])),
    (Fraction, lambda value: Parts("fraction", Fraction.as_integer_ratio(value))),
]


def _container(value: Any) -> tuple[str, Iterable[object]] | None:
    cls = type(value)
    base: Any
    for base in (list, tuple, set, frozenset):
        if issubclass(cls, base):
            return base.__name__, base.__iter__(value)
    for base in (OrderedDict, dict):
        if issubclass(cls, base):
            return "dict", chain.from_iterable(base.items(value))
    if issubclass(cls, Mapping):
        return "dict", chain.from_iterable(ItemsView(value))
    if issubclass(cls, deque):
        return "list", deque.__iter__(value)
    if issubclass(cls, range | MappingView):
        return "list", value
    return None


def _array(value: Any, max_items: int, max_bytes: int) -> Parts:
    array = np.asarray(value)
    if array.nbytes > max_bytes:
        raise ValueError(f"an array of shape {array.shape} is over {max_bytes // 2**20} MB")
    if type(value) is not np.ndarray and np.ma.is_masked(value):
        gap: Any = np.nan if array.dtype.kind in "iuf" else None
        array = np.where(np.ma.getmaskarray(value), gap, array)
    if array.dtype.kind in "fc" and array.dtype.char in "gG":
        array = array.astype(complex if array.dtype.kind == "c" else float)
    if RAW_DTYPE.fullmatch(array.dtype.str):
        return Parts("array", [array.shape, array.dtype.str, array.tobytes()])
    return Parts("objects", [array.shape, array.reshape(-1)[: max_items + 1].tolist()])


def _pandas(value: Any) -> Parts | None:
    pd = sys.modules.get("pandas")
    if pd is None:
        return None
    cls = type(value)
    if issubclass(cls, pd.DataFrame):
        frame = pd.DataFrame(value)
        columns = [_values(column) for _, column in frame.items()]
        return Parts("frame", [frame.index, frame.columns, columns])
    if issubclass(cls, pd.Series):
        series = pd.Series(value)
        return Parts("series", [series.index, _values(series), series.name])
    if issubclass(cls, pd.Index):
        levels = [_values(value.get_level_values(level)) for level in range(value.nlevels)]
        return Parts("index", [levels, list(value.names)])
    if issubclass(cls, pd.Categorical):
        return Parts("categorical", [value.codes, value.categories, bool(value.ordered)])
    if issubclass(cls, pd.api.extensions.ExtensionArray):
        if str(value.dtype) in NULLABLE:
            return Parts("nullable", [str(value.dtype), value.to_numpy(object, na_value=None)])
        return Parts("objects", [value.shape, list(value)])
    if issubclass(cls, pd.Interval):
        return Parts("interval", [value.left, value.right, value.closed])
    if issubclass(cls, pd.Period):
        return Parts("period", [value.ordinal, value.freqstr])
    if value is pd.NA or value is pd.NaT:
        return Parts("missing", [value is pd.NaT])
    return None


def _values(column: Any) -> Any:
    return column.to_numpy() if isinstance(column.dtype, np.dtype) else column.array
