import numpy as np
import pytest
from sklearn.neighbors import KNeighborsClassifier

pytestmark = pytest.mark.exercise("ex07")


@pytest.fixture(scope="session")
def model(blobs):
    return KNeighborsClassifier(3).fit(blobs.X_train[:, :2], blobs.y_train)


def test_square_grid(compare, model, example):
    """Entry [i, j] is the prediction at (x_values[j], y_values[i])."""
    grid = "np.array([1.0, 7.0]), np.array([20.0, 64.0])"
    example(f"decision_regions(KNeighborsClassifier(1).fit(X, y), {grid})")
    for size in (6, 9):
        compare("decision_regions", model, np.linspace(-2, 2, size), np.linspace(0, 8, size))


def test_uneven_grid(compare, model):
    """Is right however many values there are, and however they are spaced."""
    compare("decision_regions", model, np.linspace(-2, 2, 7), np.linspace(0, 8, 4))
    compare("decision_regions", model, np.array([1.9, -2, -1.7]), np.array([8, 7.5, 0, 3, 3.5]))


def test_string_labels(compare, blobs):
    """Works for a model whose labels are strings."""
    names = np.array(["ash", "rowan", "hawthorn"])[blobs.y_train]
    model = KNeighborsClassifier(1).fit(blobs.X_train[:, :2], names)
    for size in (3, 5):
        compare("decision_regions", model, np.linspace(-2, 2, 4), np.linspace(0, 8, size))
