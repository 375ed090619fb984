"""What single matplotlib artists hold, as plain numbers and text."""

from collections import Counter
from collections.abc import Iterator
from typing import Any

import numpy as np
from matplotlib.collections import PathCollection
from matplotlib.colors import to_hex
from matplotlib.lines import Line2D
from matplotlib.patches import Patch
from matplotlib.text import Annotation

from heldout.plots.shapes import Note

# The ways to say that a line has no marker or no stroke.
NOTHING = ("None", "none", "", " ", None)


def style_of(artist: Any) -> tuple[str, ...]:
    match artist:
        case Line2D():
            is_joined = artist.get_linestyle() not in NOTHING
            colour = artist.get_color() if is_joined else artist.get_markerfacecolor()
            return to_hex(colour), str(artist.get_linestyle()), str(artist.get_marker())
        case Patch():
            return (to_hex(artist.get_facecolor()),)
        case PathCollection() if len(fills := set(fills_of(artist))) == 1:
            return (to_hex(fills.pop()),)
    return ()


def fills_of(collection: Any) -> list[tuple[float, float, float]]:
    # Colours from `c=` are worked out only when drawing, unless asked for.
    collection.update_scalarmappable()
    colours = collection.get_facecolor()
    colours = colours if len(colours) else collection.get_edgecolor()
    return [(red, green, blue) for red, green, blue, _ in colours.tolist()] or [(0, 0, 0)]


def in_data(artist: Any, xy: Any, transform: Any = None) -> Any:
    transform = transform or artist.get_transform()
    points = np.asarray(xy, float).reshape(-1, 2)
    if transform is artist.axes.transData:
        return points
    artist.axes.get_xlim()  # Applies any autoscaling that is still due.
    return (transform + artist.axes.transData.inverted()).transform(points)


def notes_of(axes: Any) -> Iterator[Note]:
    for text in axes.texts:
        if not isinstance(text, Annotation):
            place, system = text.get_position(), text.get_transform()
            is_data = system.contains_branch(axes.transData) or system is axes.get_xaxis_transform()
        else:
            place, system = text.xy, text.xycoords
            system = system[0] if isinstance(system, tuple) else system
            is_data = system in ("data", axes.transData, axes.get_xaxis_transform())
        x, y = np.ravel(text.convert_xunits(place[0])), np.ravel(text.convert_yunits(place[1]))
        if text.get_visible():
            has_arrow = getattr(text, "arrow_patch", None) is not None
            yield Note(float(x[0]) if is_data else np.nan, float(y[0]), text.get_text(), has_arrow)


def ticks_of(axis: Any) -> dict[float, str]:
    places = axis.get_majorticklocs()
    labels = axis.get_major_formatter().format_ticks(places)
    return {float(place): str(label) for place, label in zip(places, labels, strict=True)}


def unmasked(array: Any) -> Any:
    return np.ma.filled(np.ma.asarray(array, float), np.nan)


def cell_values(array: Any) -> Any:
    values = unmasked(array)
    if values.ndim < 3:
        return values
    _, colours = np.unique(values.reshape(-1, values.shape[2]), axis=0, return_inverse=True)
    return colours.reshape(values.shape[:2]).astype(float)


def edges_between(centres: Any) -> Any:
    middles = (centres[:-1] + centres[1:]) / 2
    return np.concatenate([[2 * centres[0] - middles[0]], middles, [2 * centres[-1] - middles[-1]]])


def odd_one_out(values: list[float]) -> int | None:
    counts = Counter(values).most_common()
    if len(counts) != 2:
        return None
    rarer, times = counts[1]
    return values.index(rarer) if times == 1 else None
