import numpy as np
import pytest

pytestmark = pytest.mark.exercise("ex01")


def test_classification(compare):
    """Guesses the most common label, whether labels are integers or strings."""
    for labels in ([12, 48, 7, 48, 7, 48, 50, 3, 5], [1, -1, -1], ["tram", "bus", "tram", "walk"]):
        compare("baseline_guess", np.array(labels), "classification")


def test_regression(compare):
    """Guesses the mean for a regression, even of integers."""
    for targets in ([2.5, -1.0, 0.25, 14.0], [3, 3, 4, 10, 21, 3]):
        compare("baseline_guess", np.array(targets), "regression")


def test_other_kinds(compare, student):
    """Guesses for a regression, and raises ValueError for any other kind."""
    y = np.array([2, 9, 2, 5])
    compare("baseline_guess", y, "regression")
    for kind in ("clustering", "association", "survival"):
        with pytest.raises(ValueError):
            student.baseline_guess(y, kind)
