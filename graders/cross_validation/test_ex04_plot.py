import numpy as np
import pytest

pytestmark = pytest.mark.exercise("ex04_plot")


def draw_map(student, table):
    drawing = student.plot_membership(np.array(table))
    assert drawing.has_pattern(table), "No heat map shows the table, with a row for each split."
    return drawing


def test_map(student):
    """Draws the table as a heat map, with the splits along the y axis."""
    draw_map(student, [[0, 1, -1, 0, 0, 1], [1, 0, 0, -1, 1, 0], [-1, 0, 1, 1, 0, 0]])


def test_labels(student):
    """Draws the map, and labels both of its axes."""
    drawing = draw_map(student, [[1, 0, 0, 1, 0], [0, 1, 1, 0, 1]])
    assert drawing.xlabel and drawing.ylabel, "Label both axes."
