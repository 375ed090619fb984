import numpy as np
import pytest

pytestmark = [pytest.mark.exercise("ex10"), pytest.mark.forbid("sklearn", "scipy")]


@pytest.fixture(scope="session")
def predictions():
    """Shrunk and biased, so that neither their mean nor their spread is that of the truth."""
    rng = np.random.default_rng(13)
    truths = [rng.normal(20, 5, size) for size in (9, 14)]
    return [(y, 0.7 * y + 7.5 + rng.normal(size=len(y))) for y in truths]


@pytest.mark.weight(3)
def test_mse(compare, predictions, example):
    """Gives the mean squared error."""
    example("mse(np.array([3.0, 5.0, 10.0]), np.array([4.0, 2.0, 10.5]))")
    for y_true, y_pred in predictions:
        compare("mse", y_true, y_pred)


@pytest.mark.weight(3)
def test_r_squared(compare, predictions):
    """Gives R²."""
    for y_true, y_pred in predictions:
        compare("r_squared", y_true, y_pred)


def test_worse_than_the_mean(compare, predictions):
    """Gives the right, negative R² for predictions that are worse than the mean."""
    for y_true, y_pred in predictions:
        compare("r_squared", y_true, y_pred + 12)
