"""In the worker: showing a figure with one drawing pass, where a kernel takes three."""

import io
from typing import Any

import matplotlib.pyplot as plt
import numpy as np
from IPython.core.interactiveshell import InteractiveShell
from IPython.core.pylabtools import print_figure
from matplotlib.backends.backend_agg import FigureCanvasAgg
from matplotlib.figure import Figure
from PIL import Image


def draw_figures_once() -> None:
    # This hook redraws each open figure after a cell, for the sake of windows on a screen.
    plt.uninstall_repl_displayhook()
    formatter: Any = InteractiveShell.instance().display_formatter
    formatter.formatters["image/png"].for_type(Figure, _as_png)


def _as_png(figure: Figure) -> bytes | None:
    canvas = figure.canvas
    if figure.axes and isinstance(canvas, FigureCanvasAgg):
        canvas.draw()  # type: ignore[no-untyped-call]
        pixels = np.asarray(canvas.buffer_rgba())  # type: ignore[no-untyped-call]
        if _fits(figure, pixels):
            data = io.BytesIO()
            Image.fromarray(pixels).save(data, "png", compress_level=2)
            return data.getvalue()
    # IPython measures the figure first, and makes room for whatever sticks out.
    png: bytes | None = print_figure(figure, "png")
    return png


def _fits(figure: Figure, pixels: Any) -> bool:
    edges = (pixels[0], pixels[-1], pixels[:, 0], pixels[:, -1])
    if any((edge != pixels[0, 0]).any() for edge in edges):
        return False
    # These may lie wholly outside, and then they touch no edge.
    artists: list[Any] = [*figure.legends, *figure.texts]
    for axes in figure.axes:
        artists += [axes, axes.get_legend(), axes.title, axes.xaxis.label, axes.yaxis.label]
        artists += axes.texts
    boxes = (artist.get_window_extent() for artist in artists if artist and artist.get_visible())
    return all(figure.bbox.count_contains(box.corners()) == 4 for box in boxes if box.width)
