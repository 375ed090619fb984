"""Changes to data that must have no say in a result. Each gives a copy, in the same container."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from heldout.values.kinds import is_pandas


def flip_labels(y: Any) -> Any:
    """Changes every label to the next class in sorted order, and the last to the first."""
    classes, positions = np.unique(np.asarray(y), return_inverse=True)
    if len(classes) < 2:
        raise ValueError("flip_labels needs labels of at least two classes")
    return _like(y, classes[(positions + 1) % len(classes)])


def shuffle_labels(y: Any, seed: int = 0) -> Any:
    """The same labels in a random order, so that nothing can predict them."""
    return _like(y, np.random.default_rng(seed).permutation(np.asarray(y)))


def add_outliers(X: Any, rows: Sequence[int] = (0,), column: int | str = 0) -> Any:
    """Moves the rows at those positions a thousand times the column's range beyond its top."""
    if is_pandas(X, "DataFrame"):
        name = column if isinstance(column, str) else X.columns[column]
        frame = X.copy()
        frame[name] = add_outliers(X[[name]].to_numpy(float), rows)[:, 0]
        return frame
    moved = np.array(X, dtype=float)
    values = moved if moved.ndim == 1 else moved[:, int(column)]
    values[list(rows)] = np.nanmax(values) + 1000 * (np.nanmax(values) - np.nanmin(values) or 1)
    return _like(X.astype(float) if is_pandas(X, "Series") else X, moved)


def _like(original: Any, values: Any) -> Any:
    if is_pandas(original, "Series"):
        return type(original)(values, original.index, original.dtype, original.name)
    return type(original)(values.tolist()) if isinstance(original, list | tuple) else values
