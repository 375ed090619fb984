"""The things that a plot shows, in data coordinates. Each checks itself, as a worker sends it."""

from typing import Any

import numpy as np
from msgspec import Struct


class Shape(Struct, frozen=True, eq=False, array_like=True):
    pass


def _require(array: Any, *shape: int) -> None:
    if array.dtype != float or array.shape != shape:
        raise ValueError("not the coordinates of a shape")


class Trace(Shape, frozen=True):
    """A line, or one set of markers."""

    xy: np.ndarray
    # A number for each point's colour and marker. Empty for a line without markers.
    looks: np.ndarray
    # What the legend calls it.
    label: str
    is_joined: bool

    def __post_init__(self) -> None:
        _require(self.xy, len(self.xy), 2)
        _require(self.looks, len(self.xy) if self.looks.size else 0)


class Note(Shape, frozen=True):
    """Text, at the place that it points to."""

    x: float
    y: float
    text: str
    has_arrow: bool


class Bar(Shape, frozen=True):
    label: str
    position: float
    value: float


class Box(Shape, frozen=True):
    label: str
    position: float
    quartiles: tuple[float, float, float]
    is_vertical: bool


class Grid(Shape, frozen=True):
    """An image or a mesh. `x` and `y` are the edges of its columns and rows."""

    values: np.ndarray
    x: np.ndarray
    y: np.ndarray

    def __post_init__(self) -> None:
        _require(self.values, len(self.y) - 1, len(self.x) - 1)
        _require(self.x, len(self.x))
        _require(self.y, len(self.y))

    def shades(self, xy: Any) -> Any:
        rows, columns = _cells(self.y, xy[:, 1]), _cells(self.x, xy[:, 0])
        return np.pad(self.values, 1, constant_values=np.nan)[rows, columns]


def _cells(edges: Any, positions: Any) -> Any:
    direction = 1 if edges[0] < edges[-1] else -1
    return np.searchsorted(edges * direction, positions * direction)


class Band(Shape, frozen=True):
    """One level of a filled contour plot: the rows of `edges` are x0, y0, x1, y1."""

    edges: np.ndarray
    look: float

    def __post_init__(self) -> None:
        _require(self.edges, len(self.edges), 4)

    def shades(self, xy: Any) -> Any:
        return np.array([self.look if self._holds(x, y) else np.nan for x, y in xy])

    def _holds(self, x: float, y: float) -> bool:
        """A point is inside if a ray from it crosses the outline an odd number of times."""
        x0, y0, x1, y1 = self.edges[(self.edges[:, 1] > y) != (self.edges[:, 3] > y)].T
        return bool(np.count_nonzero(x0 + (y - y0) * (x1 - x0) / (y1 - y0) > x) % 2)
