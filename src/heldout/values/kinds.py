"""What a value is once its container and dtype no longer count."""

import sys
from collections.abc import Mapping, MappingView
from datetime import date, datetime, time
from decimal import Decimal
from enum import StrEnum
from numbers import Number
from typing import Any

import numpy as np

from heldout.plots.drawing import Drawing


class Handle:
    """Stands for an object that stays in the process that made it.

    It equals nothing, so an object that claims to equal everything passes no check. A grader's
    handles pass every attribute on to the object, so look at one only by `repr` and `callable`.
    """

    def __init__(self, id: int, type_name: str, is_callable: bool) -> None:
        self.id = id
        self.type_name = type_name
        self.is_callable = is_callable

    def __eq__(self, other: object) -> bool:
        return False

    __hash__ = object.__hash__

    def __repr__(self) -> str:
        return f"<{self.type_name} object>"


class Kind(StrEnum):
    """Each value is how a student's report names the kind."""

    MISSING = "a missing value"
    NUMBER = "a single number"
    TEXT = "a string"
    SEQUENCE = "a list or array"
    MAPPING = "a dict"
    SET = "a set"
    FRAME = "a DataFrame"
    DRAWING = "the Axes of a plot"
    HANDLE = "an object"
    OTHER = "a single value"


def is_pandas(value: object, *class_names: str) -> bool:
    """Never imports pandas: if it is not loaded, it cannot have made the value."""
    pd = sys.modules.get("pandas")
    return pd is not None and any(issubclass(type(value), getattr(pd, n)) for n in class_names)


def kind_of(value: Any) -> Kind:
    """Takes a value that has been through `plain`."""
    if isinstance(value, Handle):
        return Kind.HANDLE
    if value is None:
        return Kind.MISSING
    if isinstance(value, Number):
        return Kind.NUMBER if value == value else Kind.MISSING
    if isinstance(value, str):
        return Kind.TEXT
    if isinstance(value, list | tuple | range | np.ndarray) or is_pandas(value, "Series"):
        return Kind.SEQUENCE
    if isinstance(value, Mapping):
        return Kind.MAPPING
    if isinstance(value, set | frozenset):
        return Kind.SET
    if isinstance(value, Drawing):
        return Kind.DRAWING
    return Kind.FRAME if is_pandas(value, "DataFrame") else Kind.OTHER


def plain(value: Any) -> Any:
    """The one form of a value that has several. A float32 stays, as it has its own tolerance."""
    if type(value) in (int, float, str, list, tuple, dict) or isinstance(value, Handle):
        return value
    if isinstance(value, np.ndarray):
        # Not recursive: a 0-d array of objects could hold another.
        if value.ndim:
            return value
        value = value[()]
    if isinstance(value, np.datetime64 | np.timedelta64):
        return value.astype(f"{value.dtype.kind}8[us]").item()
    if isinstance(value, np.generic) and not isinstance(value, np.float32):
        return value.item()
    if isinstance(value, Decimal):
        return float(value)
    if isinstance(value, MappingView):
        return list(value)  # type: ignore[call-overload]
    if pd := sys.modules.get("pandas"):
        if value is pd.NA or value is pd.NaT:
            return None
        if issubclass(type(value), pd.Index | pd.api.extensions.ExtensionArray):
            return as_array(value)
    if isinstance(value, date) and not isinstance(value, datetime):
        return datetime.combine(value, time())
    return value


def as_array(value: Any) -> Any:
    """The values of a pandas object, without its labels."""
    if is_pandas(value, "DataFrame"):
        is_numeric = all(isinstance(d, np.dtype) and d.kind in "biuf" for d in value.dtypes)
        return value.to_numpy(None if is_numeric else object)
    return value.to_numpy(None if isinstance(value.dtype, np.dtype) else object)


def as_series_like(got: Any, expected: Any) -> Any:
    """A DataFrame with one column does for a Series."""
    is_column = is_pandas(expected, "Series") and is_pandas(got, "DataFrame") and got.shape[1] == 1
    return got.iloc[:, 0] if is_column else got
