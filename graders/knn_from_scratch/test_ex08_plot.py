import pandas as pd
import pytest

pytestmark = pytest.mark.exercise("ex08_plot")

TABLE = pd.DataFrame(
    {
        "k": [2, 5, 12, 30, 55],
        "train_accuracy": [0.97, 0.91, 0.88, 0.8, 0.66],
        "test_accuracy": [0.74, 0.82, 0.85, 0.81, 0.6],
    }
)
CURVES = {word: (TABLE["k"], TABLE[f"{word}_accuracy"]) for word in ("train", "test")}


def draw_curves(student):
    drawing = student.plot_accuracies(TABLE)
    for word, curve in CURVES.items():
        assert drawing.has_curve(*curve), f"No curve shows `{word}_accuracy` against `k`."
    return drawing


def test_curves(student):
    """Draws both accuracies against k."""
    draw_curves(student)


def test_axes(student, any_curve):
    """Labels both axes."""
    drawing = any_curve(student.plot_accuracies, [TABLE], [TABLE[:4]])
    assert drawing.xlabel and drawing.ylabel, "Label both axes."


def test_legend(student):
    """Draws both curves, with a legend that says which is which."""
    drawing = draw_curves(student)
    assert drawing.legend, "The plot has no legend."
    for word, curve in CURVES.items():
        label = drawing.curve_label(*curve)
        assert word in label.lower(), f'The legend calls the `{word}_accuracy` curve "{label}".'
