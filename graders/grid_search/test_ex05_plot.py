import pandas as pd
import pytest

pytestmark = pytest.mark.exercise("ex05_plot")

MEANS = [0.7, 0.86, 0.84, 0.8, 0.75]


def table_of(means):
    errors = [0.02, 0.01, 0.03, 0.015, 0.025]
    return pd.DataFrame({"k": [1, 4, 9, 16, 30], "mean": means, "standard_error": errors})


def draw_curve(student, means):
    table = table_of(means)
    drawing = student.plot_search(table)
    assert drawing.has_curve(table["k"], means), "No curve shows `mean` against `k`."
    return drawing


def test_curve(student):
    """Draws the mean against k."""
    draw_curve(student, MEANS)


def test_labels(student, any_curve):
    """Labels both axes."""
    drawing = any_curve(student.plot_search, [table_of(MEANS)], [table_of(MEANS[::-1])])
    assert drawing.xlabel and drawing.ylabel, "Label both axes."


def test_best_k(student):
    """Draws the curve, and marks on it the k with the highest mean."""
    for best, means in [(9, [0.71, 0.78, 0.83, 0.82, 0.74]), (16, [0.6, 0.72, 0.7, 0.77, 0.73])]:
        assert draw_curve(student, means).marks(best, max(means)), (
            f"The best k, {best}, is not marked."
        )
