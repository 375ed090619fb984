import pytest

exercise = pytest.mark.exercise("ex03")
plot = pytest.mark.exercise("ex03_plot")

UNEVEN = [1, 2, 4, 5, 9, 10, 11, 12, 13, 20, 22, 40, 75]


@exercise
@pytest.mark.weight(2)
def test_best_k(compare, rows, example):
    """best_k_on_train scores the model for each k, and picks the best."""
    example("best_k_on_train(X, y, [1, 3, 5])")
    compare("best_k_on_train", *rows(90, seed=564), [4, 6, 7, 14, 31])
    compare("best_k_on_train", *rows(50, seed=1), [1, 8])


@exercise
def test_tie(compare, rows):
    """best_k_on_train finds the best k, and the smallest of them on a tie."""
    for k_values in [[6, 11, 13, 17, 40], [13, 17]]:
        compare.using(part=0)("best_k_on_train", *rows(60, seed=704), k_values)


@exercise
def test_window_by_value(compare):
    """k_window takes the nearest values, ascending, also at the ends of an uneven grid."""
    compare("k_window", UNEVEN, 9, 5)
    compare("k_window", UNEVEN, 20, 4)
    compare("k_window", UNEVEN, 2, 6)
    compare("k_window", UNEVEN, 75, 3)
    compare("k_window", UNEVEN, 22, 1)


@exercise
def test_window_tie(compare):
    """k_window is right where two values are equally far away: the smaller is taken."""
    compare("k_window", UNEVEN, 11, width=4)
    compare("k_window", [3, 8, 13, 18, 23], 13, width=2)


@exercise
def test_window_width(compare):
    """k_window is right for the default width of 20, and where there are fewer values."""
    compare("k_window", list(range(1, 120, 3)), 61)
    compare("k_window", UNEVEN, 12)
    compare("k_window", [4, 6, 30], 30, width=5)


WINDOWS = [
    ([3, 4, 8, 15, 21, 30], [0.81, 0.86, 0.85, 0.93, 0.9, 0.78], 15),
    ([12, 17, 19, 26], [0.74, 0.71, 0.66, 0.69], 17),
]


def draw_window(student, k_values, accuracies, best_k):
    drawing = student.plot_accuracy_window(k_values, accuracies, best_k)
    assert drawing.has_curve(k_values, accuracies), "No curve shows the accuracies against k."
    return drawing


@plot
def test_curve(student):
    """Draws the accuracies against k."""
    draw_window(student, *WINDOWS[0])


@plot
def test_mark(student):
    """Draws the curve, and marks on it the k that is given as best_k."""
    for k_values, accuracies, best_k in WINDOWS:
        drawing = draw_window(student, k_values, accuracies, best_k)
        assert drawing.marks(best_k, accuracies[k_values.index(best_k)]), (
            f"No vertical line, and no marker on the curve, singles out k = {best_k}."
        )


@plot
def test_labels(student, any_curve):
    """Labels both axes of the curve."""
    drawing = any_curve(student.plot_accuracy_window, *WINDOWS)
    assert drawing.xlabel, "The horizontal axis has no label."
    assert drawing.ylabel, "The vertical axis has no label."
