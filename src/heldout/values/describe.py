"""A value as short text for a report. It looks at no more of the value than it shows."""

import re
from collections.abc import Iterable, Iterator
from itertools import islice
from math import log10
from typing import Any

import numpy as np

from heldout.model.text import count, printable, shorten
from heldout.values.kinds import Handle, Kind, is_pandas, kind_of, plain

_SHOWN = 8
_ADDRESS = re.compile(r" at 0x[0-9a-f]+")


def describe(value: object, length: int = 200) -> str:
    text = ""
    for piece in _pieces(value, length):
        text += piece
        if len(text) > length:
            break
    return shorten(printable(text), length)


def as_code(value: Any, length: int) -> str | None:
    """Python that makes the value again, if that can be written in so many characters."""
    try:
        code = _code(value, length // 3)
    except (TypeError, ValueError, RecursionError):
        return None
    return printable(code) if len(code) <= length else None


def _code(value: Any, most: int) -> str:
    def listed(items: Iterable[Any]) -> str:
        parts = [_code(item, most // 2) for item in islice(items, most + 1)]
        if len(parts) > most:
            raise TypeError("It has too many parts.")
        return ", ".join(parts)

    if isinstance(value, np.generic):
        value = value.item()
    if value is None or type(value) in (bool, int, float, str, range):
        return {"nan": "np.nan", "inf": "np.inf", "-inf": "-np.inf"}.get(repr(value), repr(value))
    if type(value) is list:
        return f"[{listed(value)}]"
    if type(value) is tuple:
        return f"({listed(value)}{',' * (len(value) == 1)})"
    if type(value) is dict and len(value) <= most:
        return "{" + ", ".join(f"{listed([k])}: {_code(v, most)}" for k, v in value.items()) + "}"
    is_table = isinstance(value, np.ndarray) or is_pandas(value, "Series", "DataFrame")
    if not is_table or value.size > most:
        raise TypeError("It is no plain data.")
    if isinstance(value, np.ndarray):
        return f"np.array({_code(value.tolist(), 4 * most)})"
    data = value.to_dict("list") if value.ndim == 2 else value.tolist()
    index = value.index.tolist()
    labels = "" if index == list(range(len(value))) else f", index={_code(index, most)}"
    return f"pd.{type(value).__name__}({_code(data, most)}{labels})"


def _pieces(value: Any, length: int) -> Iterator[str]:
    # Each level yields before it descends, so the length bounds the depth too.
    value = plain(value)
    kind = kind_of(value)
    if kind is Kind.FRAME:
        rows, width = value.shape
        yield f"DataFrame of {count(rows, 'row')} "
        pairs = (_pair(value.columns[i], value.iloc[:, i], length) for i in range(width))
        yield from _listed("{}", pairs, width)
    elif kind is Kind.MAPPING:
        pairs = (_pair(key, item, length) for key, item in value.items())
        yield from _listed("{}", pairs, len(value))
    elif kind is Kind.SET:
        # Sorted, since hashes differ from run to run and reports must not.
        items = sorted(value, key=_order) if len(value) <= 10_000 else value
        yield from _listed("{}", (_pieces(item, length) for item in items), len(value))
    elif kind is Kind.SEQUENCE:
        items = value.iloc[:_SHOWN] if is_pandas(value, "Series") else value
        brackets = "()" if isinstance(value, tuple) else "[]"
        yield from _listed(brackets, (_pieces(item, length) for item in items), len(value))
    else:
        yield _single(value, length)


def _order(item: Any) -> tuple[int, Any]:
    if type(item) in (int, float):
        return 0, item
    return 1, "" if isinstance(item, frozenset) else describe(item, 30)


def _pair(key: object, value: object, length: int) -> Iterator[str]:
    yield from _pieces(key, length)
    yield ": "
    yield from _pieces(value, length)


def _listed(brackets: str, items: Iterable[Iterator[str]], total: int) -> Iterator[str]:
    yield brackets[0]
    for position, item in enumerate(islice(items, _SHOWN)):
        if position:
            yield ", "
        yield from item
    if total > _SHOWN:
        yield f", … {total - _SHOWN:,} more"
    yield brackets[1]


def _single(value: Any, length: int) -> str:
    if isinstance(value, Handle):
        return repr(value)
    if isinstance(value, str | bytes):
        return repr(value[:length])
    if isinstance(value, float | np.floating):
        return repr(float(f"{value:.7g}" if abs(float(value)) < 1e6 else f"{value:.15g}"))
    if isinstance(value, int) and value.bit_length() > 1000:
        return f"a whole number of about {int(log10(abs(value))) + 1:,} digits"
    try:
        return _ADDRESS.sub("", " ".join(str(value).split()))
    except (ValueError, OverflowError):
        return f"<{type(value).__name__} object>"
