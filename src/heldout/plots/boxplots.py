"""Finding box plots by their geometry: matplotlib keeps no record of which lines make one."""

from collections.abc import Iterator, Mapping
from math import isclose
from typing import Any, NamedTuple


class FoundBox(NamedTuple):
    # The outline first.
    parts: list[Any]
    position: float
    quartiles: tuple[float, float, float]
    is_vertical: bool


def find_boxes(outlines: Mapping[Any, Any]) -> Iterator[FoundBox]:
    """Takes the vertices of each line and patch."""
    strokes = {artist: xy for artist, xy in outlines.items() if len(xy)}
    for artist, xy in outlines.items():
        # A plain or a notched box, with or without the vertex that closes a patch.
        if len(xy) in (5, 6, 11, 12) and (xy[0] == xy[-1]).all():
            is_vertical = bool(xy[0, 1] == xy[1, 1])
            upright = slice(None, None, 1 if is_vertical else -1)
            turned = {stroke: ends[:, upright] for stroke, ends in strokes.items()}
            if found := _upright_box(xy[:, upright], turned):
                parts, position, quartiles = found
                yield FoundBox([artist, *parts], position, quartiles, is_vertical)


def _upright_box(
    outline: Any, strokes: Mapping[Any, Any]
) -> tuple[list[Any], float, tuple[float, float, float]] | None:
    left, low = map(float, outline.min(axis=0))
    right, high = map(float, outline.max(axis=0))
    is_notched = len(outline) > 6
    if is_notched:  # A notch may reach past the quartiles.
        low, high = float(outline[0, 1]), float(outline[5, 1])
    centre = (left + right) / 2
    pairs = [xy for xy in strokes.values() if len(xy) == 2 and _is_at(xy[:, 0].mean(), centre)]
    whisker_starts = {xy[0, 1] for xy in pairs if xy[0, 0] == xy[1, 0]}
    crossbars = [xy for xy in pairs if xy[0, 1] == xy[1, 1] and low <= xy[0, 1] <= high]
    if not {low, high} <= whisker_starts or not crossbars:
        return None
    # Unlike a cap, the median spans the box. A mean line does too, but is drawn after it.
    spanning = min(crossbars, key=lambda xy: round(abs(xy[:, 0].min() - left), 9))
    median = outline[3, 1] if is_notched else spanning[0, 1]
    parts = [s for s, xy in strokes.items() if left <= xy[:, 0].min() and xy[:, 0].max() <= right]
    return parts, centre, (low, float(median), high)


def _is_at(position: float, centre: float) -> bool:
    return isclose(position, centre, abs_tol=1e-9)
