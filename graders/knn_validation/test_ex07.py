import pandas as pd
import pytest

from heldout.leakage import add_outliers

exercise = pytest.mark.exercise("ex07")
plot = pytest.mark.exercise("ex07_plot")


@exercise
@pytest.mark.weight(3)
def test_table(compare, rows, example):
    """Gives the right values in all four columns, with a row per k in the order given."""
    example("error_curves(X, y, X_new, y_new, [1, 3])")
    compare("error_curves", *rows(90, seed=1), *rows(47, seed=2), [1, 3, 14, 35])


@exercise
def test_training_error(compare, rows):
    """The training error is the error rate on the rows that the model was fitted on."""
    compare.using(part="train_error")("error_curves", *rows(71, seed=3), *rows(30, seed=4), [2, 17])


@exercise
def test_test_error(compare, rows):
    """The test error is that of a model, scaler included, that has never seen the test rows."""
    X_test, y_test = rows(59, seed=6)
    compare.using(part="test_error")(
        "error_curves", *rows(80, seed=5), add_outliers(X_test), y_test, [5, 7, 12]
    )


ERRORS = pd.DataFrame(
    {
        "k": [1, 3, 8, 25, 90],
        "flexibility": [1, 1 / 3, 1 / 8, 1 / 25, 1 / 90],
        "train_error": [0, 0.06, 0.11, 0.17, 0.31],
        "test_error": [0.21, 0.16, 0.13, 0.19, 0.29],
    }
)
CURVES = {part: (ERRORS["flexibility"], ERRORS[f"{part}_error"]) for part in ["train", "test"]}


def draw_errors(student):
    drawing = student.plot_error_curves(ERRORS)
    for part, curve in CURVES.items():
        assert drawing.has_curve(*curve), f"No curve shows `{part}_error` against the flexibility."
    return drawing


@plot
def test_curves(student):
    """Draws both errors against the flexibility."""
    draw_errors(student)


@plot
def test_legend(student):
    """Draws both curves, with a legend that says which is which."""
    drawing = draw_errors(student)
    assert drawing.legend, "The plot has no legend."
    for part, curve in CURVES.items():
        name = drawing.curve_label(*curve)
        assert part in name.lower(), f'The legend calls the `{part}_error` curve "{name}".'


@plot
def test_labels(student, any_curve):
    """Labels both axes of the curves."""
    drawing = any_curve(student.plot_error_curves, [ERRORS], [ERRORS[:4]])
    assert drawing.xlabel, "The horizontal axis has no label."
    assert drawing.ylabel, "The vertical axis has no label."
