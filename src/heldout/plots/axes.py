"""Reading matplotlib Axes into a Drawing, without rendering them. This runs in the worker."""

from collections import Counter
from collections.abc import Hashable
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.collections import LineCollection, PathCollection, PolyQuadMesh, QuadMesh
from matplotlib.colors import to_hex
from matplotlib.container import BarContainer
from matplotlib.contour import ContourSet
from matplotlib.figure import FigureBase
from matplotlib.image import AxesImage
from matplotlib.lines import Line2D
from matplotlib.patches import Ellipse, FancyArrow, PathPatch, Rectangle

from heldout.plots.artists import (
    NOTHING,
    cell_values,
    edges_between,
    fills_of,
    in_data,
    notes_of,
    odd_one_out,
    style_of,
    ticks_of,
    unmasked,
)
from heldout.plots.boxplots import find_boxes
from heldout.plots.drawing import Drawing
from heldout.plots.shapes import Band, Bar, Box, Grid, Trace


def drawing_of(value: Any) -> Drawing | None:
    """Takes Axes, an image on them, or a Figure or seaborn grid with one plot. Else None."""
    if issubclass(type(value), AxesImage | QuadMesh):
        value = value.axes
    if any(cls.__module__ == "seaborn.axisgrid" for cls in type(value).__mro__):
        value = value.figure
    if issubclass(type(value), FigureBase):
        plots = [axes for axes in value.axes if axes.get_label() != "<colorbar>"]
        value = plots[0] if plots and len(plots) == len(_with_twins(plots[0])) else None
    return _Reader(value).read() if issubclass(type(value), Axes) else None


def _with_twins(axes: Any) -> list[Any]:
    place = axes.get_position(original=True).bounds
    twins = (other for other in axes.get_shared_x_axes().get_siblings(axes) if other is not axes)
    return [axes, *(twin for twin in twins if twin.get_position(original=True).bounds == place)]


class _Reader:
    def __init__(self, axes: Any) -> None:
        self.axes = axes
        self.layers = _with_twins(axes)
        self.looks: dict[Hashable, float] = {}
        legends = [*(layer.get_legend() for layer in self.layers), *axes.figure.legends]
        self.entries = [
            (handle, text.get_text())
            for legend in legends
            if legend and legend.get_visible()
            for handle, text in zip(legend.legend_handles, legend.get_texts(), strict=False)
        ]
        figure = axes.figure
        titles = [axes.get_title(side) for side in ("center", "left", "right")]
        self.drawing = Drawing(
            traces=[],
            highlights=[],
            vertical_lines=[],
            horizontal_lines=[],
            notes=[],
            bars=[],
            boxes=[],
            grids=[],
            bands=[],
            title=next(filter(None, titles), figure.get_suptitle()).strip(),
            xlabel=(axes.get_xlabel() or figure.get_supxlabel()).strip(),
            ylabel=(axes.get_ylabel() or figure.get_supylabel()).strip(),
            legend=[text for _, text in self.entries],
            xticks=ticks_of(axes.xaxis),
            yticks=ticks_of(axes.yaxis),
            xscale=axes.get_xscale(),
            yscale=axes.get_yscale(),
        )

    def read(self) -> Drawing:
        for layer in self.layers:
            shown = [*layer.images, *layer.collections, *layer.lines, *layer.patches]
            shown = [artist for artist in shown if artist.get_visible()]
            in_bars = self.read_bars(layer)
            in_boxes = self.read_boxes(shown)
            for artist in shown:
                if id(artist) not in in_bars and id(artist) not in in_boxes:
                    self.read_artist(artist)
            self.drawing.notes.extend(notes_of(layer))
        self.drawing.bars.sort(key=lambda bar: bar.position)
        self.drawing.boxes.sort(key=lambda box: box.position)
        return self.drawing

    def read_artist(self, artist: Any) -> None:
        drawing = self.drawing
        match artist:
            case Line2D():
                self.read_line(artist)
            case PathCollection():
                self.read_scatter(artist)
            case ContourSet() if artist.filled:
                for path, colour in zip(artist.get_paths(), fills_of(artist), strict=False):
                    rings = path.to_polygons() if len(path) else []
                    edges = [np.hstack([ring[:-1], ring[1:]]) for ring in map(np.array, rings)]
                    if edges:
                        drawing.bands.append(Band(np.concatenate(edges), self.look(colour)))
            case LineCollection() if len(segments := artist.get_segments()) == 1:
                self.read_straight(in_data(artist, segments[0]))
            case QuadMesh() | PolyQuadMesh():
                corners = np.asarray(artist.get_coordinates(), float)
                x, y = corners[0, :, 0], corners[:, 0, 1]
                values = cell_values(artist.get_array())
                if values.shape != (len(y), len(x)):  # Gouraud shading has no cells.
                    values = values.reshape(len(y) - 1, len(x) - 1)
                    # A mesh made with indexing="ij" has x down its rows.
                    if x[0] == x[-1]:
                        values, x, y = values.T, corners[:, 0, 0], corners[0, :, 1]
                    drawing.grids.append(Grid(values, x, y))
            case AxesImage():
                values = cell_values(artist.get_array())
                left, right, bottom, top = artist.get_extent()
                ends = (top, bottom) if artist.origin == "upper" else (bottom, top)
                x = np.linspace(left, right, values.shape[1] + 1)
                drawing.grids.append(Grid(values, x, np.linspace(*ends, len(values) + 1)))
            case Ellipse() | FancyArrow():
                # A ring round the point, or an arrow whose first vertex is its tip.
                place = [0, 0] if isinstance(artist, Ellipse) else artist.get_xy()[0]
                self.highlight(in_data(artist, [place])[0])
            case Rectangle() if artist.get_data_transform() is self.axes.get_xaxis_transform():
                drawing.vertical_lines.append(float(artist.get_x() + artist.get_width() / 2))

    def read_line(self, line: Any) -> None:
        xy = in_data(line, line.get_xydata())
        has_markers = line.get_marker() not in NOTHING
        is_joined = line.get_linestyle() not in NOTHING
        if not has_markers and not is_joined:
            return
        every = line.get_markevery()
        if has_markers and isinstance(every, list | np.ndarray) and len(xy[every]) == 1:
            self.highlight(xy[every][0])
        if is_joined and len(xy) == 2 and self.read_straight(xy) and not has_markers:
            return
        look = self.look((to_hex(line.get_markerfacecolor()), str(line.get_marker())))
        looks = np.full(len(xy), look) if has_markers else None
        self.add_trace(xy, looks, self.legend_label(line), is_joined)

    def read_straight(self, xy: Any) -> bool:
        if len(xy) != 2 or not np.isfinite(xy).all():
            return False
        is_vertical, is_horizontal = np.isclose(xy[0], xy[1], rtol=1e-12, atol=0)
        if is_vertical and not is_horizontal:
            self.drawing.vertical_lines.append(float(xy[0, 0]))
        if is_horizontal and not is_vertical:
            self.drawing.horizontal_lines.append(float(xy[0, 1]))
        return bool(is_vertical != is_horizontal)

    def read_scatter(self, scatter: Any) -> None:
        xy = in_data(scatter, unmasked(scatter.get_offsets()), scatter.get_offset_transform())
        fills = fills_of(scatter)
        shapes = [path.vertices.tobytes() for path in scatter.get_paths()] or [b""]
        pairs = ((fills[i % len(fills)], shapes[i % len(shapes)]) for i in range(len(xy)))
        looks = np.array([self.look(pair) for pair in pairs])
        if len(xy) > 2:
            sizes = np.resize(scatter.get_sizes(), len(xy))
            for position in {odd_one_out(looks.tolist()), odd_one_out(sizes.tolist())} - {None}:
                self.highlight(xy[position])
        x, y = np.unique(xy[:, 0]), np.unique(xy[:, 1])
        if min(len(x), len(y)) >= 10 and len(x) * len(y) == len(xy) and np.isfinite(xy).all():
            # A lattice of dots is one way to shade regions.
            values = looks[np.lexsort(xy.T)].reshape(len(y), len(x))
            self.drawing.grids.append(Grid(values, edges_between(x), edges_between(y)))
        colours = Counter(fills)
        if 1 < len(colours) <= len(self.entries) and min(colours.values()) > 1:
            labels = {colour: self.label_by_style((to_hex(colour),)) for colour in colours}
            if all(labels.values()) and len(fills) == len(xy):
                # seaborn puts every hue in one collection, where others draw one for each.
                for colour, label in labels.items():
                    chosen = (np.array(fills) == colour).all(axis=1)
                    self.add_trace(xy[chosen], looks[chosen], label)
                return
        self.add_trace(xy, looks, self.legend_label(scatter))

    def add_trace(self, xy: Any, looks: Any, label: str, is_joined: bool = False) -> None:
        is_drawn = np.isfinite(xy).all(axis=1)
        xy = xy[is_drawn]
        if len(xy) == 1 and looks is not None:
            self.highlight(xy[0])
        if len(xy):
            looks = np.empty(0) if looks is None else looks[is_drawn]
            self.drawing.traces.append(Trace(xy, looks, label, is_joined))

    def read_bars(self, layer: Any) -> set[int]:
        containers = [found for found in layer.containers if isinstance(found, BarContainer)]
        for container in containers:
            is_vertical = container.orientation != "horizontal"
            for bar in container:
                value = bar.get_height() if is_vertical else bar.get_width()
                if np.isfinite(value):
                    position = float(bar.get_center()[0 if is_vertical else 1])
                    label = self.tick_label(position, is_vertical)
                    self.drawing.bars.append(Bar(label, position, float(value)))
        return {id(bar) for container in containers for bar in container}

    def read_boxes(self, artists: list[Any]) -> set[int]:
        outlines = {
            artist: np.asarray(artist.get_path().vertices, float)
            for artist in artists
            if isinstance(artist, Line2D | PathPatch)
        }
        used: set[int] = set()
        for parts, position, quartiles, is_vertical in find_boxes(outlines):
            label = self.tick_label(position, is_vertical) or self.legend_label(parts[0])
            self.drawing.boxes.append(Box(label, position, quartiles, is_vertical))
            used.update(map(id, parts))
        return used

    def highlight(self, point: Any) -> None:
        self.drawing.highlights.append((float(point[0]), float(point[1])))

    def look(self, key: Hashable) -> float:
        return self.looks.setdefault(key, float(len(self.looks)))

    def tick_label(self, position: float, is_vertical: bool) -> str:
        ticks = self.drawing.xticks if is_vertical else self.drawing.yticks
        nearest = min(ticks, key=lambda tick: abs(tick - position), default=np.inf)
        return ticks[nearest] if abs(nearest - position) < 0.5 else ""

    def legend_label(self, artist: Any) -> str:
        if artist.get_label() in self.drawing.legend:
            return str(artist.get_label())
        return self.label_by_style(style_of(artist)) if self.entries else ""

    def label_by_style(self, style: tuple[str, ...]) -> str:
        """As a reader finds it: seaborn's legends hold stand-ins for the lines."""
        for length in range(len(style), 0, -1):
            for handle, text in self.entries:
                if style_of(handle)[:length] == style[:length]:
                    return str(text)
        return ""
