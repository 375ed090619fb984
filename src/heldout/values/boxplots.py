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
    strokes = {artist: xy for artist, xy in outlines.items() if len(xy) == 2}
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
    centred = {s: xy for s, xy in strokes.items() if isclose(xy[:, 0].mean(), centre, abs_tol=1e-9)}
    whisker_starts = {xy[0, 1] for xy in centred.values() if xy[0, 0] == xy[1, 0]}
    crossbars = [xy for xy in centred.values() if xy[0, 1] == xy[1, 1] and low <= xy[0, 1] <= high]
    if not {low, high} <= whisker_starts or not crossbars:
        return None
    # Caps are narrower than the median, and a mean line is drawn after it.
    widest = max(crossbars, key=lambda xy: round(abs(xy[1, 0] - xy[0, 0]), 9))
    median = outline[3, 1] if is_notched else widest[0, 1]
    return list(centred), centre, (low, float(median), high)
