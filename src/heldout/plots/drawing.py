"""The data drawn on matplotlib Axes, and the questions that a grader asks of it."""

import re
from collections import Counter
from collections.abc import Iterator, Mapping
from typing import Annotated, Any

import numpy as np
from msgspec import Meta

from heldout.model.text import count
from heldout.plots.shapes import Band, Bar, Box, Grid, Note, Shape, Trace

MAX_TRACES = 5000
MAX_LAYERS = 200
MAX_EDGES = 500_000
_MAX_POINTS_AT_ONE_X = 20_000
_NUMBER = re.compile(r"-?\d+(?:\.\d+)?")


class Drawing(Shape, frozen=True):
    traces: Annotated[list[Trace], Meta(max_length=MAX_TRACES)]
    # Where one point stands out from the rest: a marker of its own, or a ring.
    highlights: list[tuple[float, float]]
    vertical_lines: list[float]
    horizontal_lines: list[float]
    notes: list[Note]
    bars: list[Bar]
    boxes: list[Box]
    # From the bottom up.
    grids: Annotated[list[Grid], Meta(max_length=MAX_LAYERS)]
    bands: Annotated[list[Band], Meta(max_length=MAX_LAYERS)]
    title: str
    xlabel: str
    ylabel: str
    legend: list[str]
    xticks: dict[float, str]
    yticks: dict[float, str]
    xscale: str
    yscale: str

    def __post_init__(self) -> None:
        if sum(len(band.edges) for band in self.bands) > MAX_EDGES:
            raise ValueError(f"its contours have over {MAX_EDGES:,} edges")

    def has_curve(self, x: Any, y: Any) -> bool:
        """Whether one line, or one set of markers, goes through these points and no others."""
        return any(True for _ in self._curves(x, y))

    def curve_label(self, x: Any, y: Any) -> str:
        """What the legend calls that curve, or "" if nothing."""
        return next((trace.label for trace in self._curves(x, y) if trace.label), "")

    def marks(self, x: float, y: float | None = None) -> bool:
        """Whether a vertical line, a marker or a note singles out this x from all others."""
        is_level = y is None or np.isclose([py for _, py in self.highlights], y).any()
        points = [px for px, _ in self.highlights] if is_level else []
        for places in (self.vertical_lines, points, [note.x for note in self.notes]):
            if places and _close(self._as_read(places), np.full(len(places), x)):
                return True
        # Text is usually put a little to one side, so it counts by the number that it names.
        is_only_text = not self.vertical_lines and not self.highlights and len(self.notes) == 1
        if not is_only_text or self.notes[0].has_arrow:
            return False
        return any(_close(float(number), x) for number in _NUMBER.findall(self.notes[0].text[:200]))

    def has_points(self, x: Any, y: Any, classes: Any = None) -> bool:
        """Whether each point has a marker and, given classes, each class has a look of its own."""
        marked = [trace for trace in self.traces if trace.looks.size]
        if not marked:
            return False
        drawn = np.concatenate([trace.xy for trace in marked])
        looks = np.concatenate([trace.looks for trace in marked])
        order = drawn[:, 0].argsort()
        xs, ys, looks = drawn[order, 0], drawn[order, 1], looks[order]
        found = []
        for px, py in _pairs(x, y):
            start, stop = np.searchsorted(xs, [px - _slack(px), px + _slack(px)])
            near = slice(start, min(stop, start + _MAX_POINTS_AT_ONE_X))
            found.append(set(looks[near][np.abs(ys[near] - py) <= _slack(py)].tolist()))
        if classes is None or not all(found):
            return all(found)
        # Points may coincide, so a class's look is one that is found at all of its points.
        shared: dict[object, set[float]] = {}
        for name, here in zip(np.asarray(classes).tolist(), found, strict=True):
            shared[name] = shared.get(name, here) & here
        uses = Counter(look for common in shared.values() for look in common)
        return all(any(uses[look] == 1 for look in common) for common in shared.values())

    def has_bars(self, values: Any) -> bool:
        """Takes the bars' lengths in the order of their axis, or a mapping from their labels."""
        if isinstance(values, Mapping):
            return _match([(bar.label, bar.value) for bar in self.bars], values)
        return _close([bar.value for bar in self.bars], values)

    def has_boxes(self, groups: Any) -> bool:
        """Takes each box's data in the order of their axis, or a mapping from their labels."""
        if isinstance(groups, Mapping):
            wanted = {label: _quartiles(values) for label, values in groups.items()}
            return _match([(box.label, box.quartiles) for box in self.boxes], wanted)
        return _close([box.quartiles for box in self.boxes], list(map(_quartiles, groups)))

    def has_heatmap(self, matrix: Any) -> bool:
        """Whether an image or a mesh holds these values."""
        return any(_close(grid.values, matrix) for grid in self.grids)

    def has_pattern(self, matrix: Any) -> bool:
        """Like `has_heatmap`, but any value or colour may stand for each distinct value."""
        wanted = np.asarray(matrix)
        grids = (grid.values for grid in self.grids if grid.values.shape == wanted.shape)
        return any(np.array_equal(_pattern(values), _pattern(wanted)) for values in grids)

    def has_regions(self, x: Any, y: Any, classes: Any, agreement: float = 0.95) -> bool:
        """Whether each class has its own shade, behind at least that share of its points."""
        xy = _pairs(x, y)
        shades = np.full(len(xy), np.nan)
        layers: list[Grid | Band] = [*self.grids, *self.bands]
        with np.errstate(all="ignore"):
            for layer in layers:
                found = layer.shades(xy)
                shades = np.where(np.isnan(found), shades, found)
        labels = np.asarray(classes)
        taken = set()
        for name in np.unique(labels):
            values, counts = np.unique(shades[labels == name], return_counts=True)
            shade = values[counts.argmax()]
            if np.isnan(shade) or shade in taken or counts.max() < agreement * counts.sum():
                return False
            taken.add(shade)
        return True

    def contents(self) -> list[tuple[str, object]]:
        """What two drawings must share to be the same plot, whatever their style and wording."""
        curves = {_sorted(t.xy).round(9).tobytes(): t for t in self.traces if len(t.xy) > 1}
        places = [*self.vertical_lines, *(x for x, _ in self.highlights)]
        marked = np.unique(np.round(places or [note.x for note in self.notes], 9))
        return [
            ("curves or points", [_sorted(curves[key].xy) for key in sorted(curves)]),
            ("marked places", marked),
            ("bars", [bar.value for bar in self.bars]),
            ("boxes", sorted(box.quartiles for box in self.boxes)),
            ("heat map", [grid.values for grid in self.grids]),
            ("regions", [band.edges for band in self.bands]),
            ("axis labels", [bool(self.xlabel), bool(self.ylabel)]),
            ("legend", len(curves) > 1 and bool(self.legend)),
        ]

    def __repr__(self) -> str:
        joined = [trace.is_joined for trace in self.traces if len(trace.xy) > 1]
        amounts = {
            "curve": joined.count(True),
            "point set": joined.count(False),
            "mark": len(self.highlights) + len(self.vertical_lines),
            "bar": len(self.bars),
            "box plot": len(self.boxes),
            "heat map": len(self.grids),
            "filled region": len(self.bands),
        }
        shown = ", ".join(count(amount, noun) for noun, amount in amounts.items() if amount)
        if self.bars:
            shown += f" ({', '.join(f'{bar.value:.4g}' for bar in self.bars[:8])})"
        labels = f"x label {self.xlabel[:40]!r}, y label {self.ylabel[:40]!r}"
        return f"<Axes with {shown or 'nothing drawn'}; {labels}>"

    def _curves(self, x: Any, y: Any) -> Iterator[Trace]:
        wanted = _pairs(x, y)
        wanted = _sorted(wanted[np.isfinite(wanted).all(axis=1)])
        for trace in self.traces:
            if len(trace.xy) == len(wanted):
                xs, ys = trace.xy.T
                if _close(_sorted(_pairs(self._as_read(xs), ys)), wanted):
                    yield trace

    def _as_read(self, xs: Any) -> Any:
        """Categories stand at 0, 1, 2 and so on, and it is their labels that a reader sees."""
        ticks = self.xticks
        if not 0 < len(ticks) < 1000 or list(ticks) != list(range(len(ticks))):
            return xs
        if not all(len(label) < 30 and _NUMBER.fullmatch(label) for label in ticks.values()):
            return xs
        labels = {place: float(label) for place, label in ticks.items()}
        if all(place == label for place, label in labels.items()):
            return xs
        return [labels.get(round(x, 9), np.nan) for x in xs]


# What graders ask.
QUESTIONS = {"marks", "curve_label", *(name for name in vars(Drawing) if name.startswith("has_"))}


def _slack(value: Any) -> Any:
    return 1e-8 + 1e-5 * np.abs(value)


def _close(drawn: Any, wanted: Any) -> bool:
    drawn, wanted = np.asarray(drawn, float), np.asarray(wanted, float)
    with np.errstate(all="ignore"):
        return drawn.shape == wanted.shape and np.allclose(drawn, wanted, equal_nan=True)


def _pairs(x: Any, y: Any) -> Any:
    return np.column_stack([np.asarray(x, float), np.asarray(y, float)])


def _sorted(xy: Any) -> Any:
    return xy[np.lexsort(xy.T[::-1])]


def _quartiles(values: Any) -> Any:
    return np.nanpercentile(np.asarray(values, float), [25, 50, 75])


def _match(drawn: list[tuple[str, Any]], wanted: Mapping[Any, Any]) -> bool:
    found = dict(drawn)
    return len(drawn) == len(wanted) and all(
        str(label) in found and _close(found[str(label)], value) for label, value in wanted.items()
    )


def _pattern(values: Any) -> Any:
    """Replaces each value by the position where it first occurs."""
    _, first, which = np.unique(values.ravel(), return_index=True, return_inverse=True)
    return first[which]
