import numpy as np
import pytest

pytestmark = [pytest.mark.exercise("ex09"), pytest.mark.forbid("sklearn", "scipy")]


@pytest.fixture(scope="session")
def targets(blobs):
    """Skewed, so that a mean is far from a median."""
    return np.exp(blobs.X_train[:, 0]) + blobs.X_train[:, 1]


@pytest.mark.weight(2)
def test_mean(compare, blobs, targets, example):
    """Predicts the mean target of the k nearest training points."""
    example("knn_regress(X, 10.0 * y, X_new, 3)")
    for k in (5, 1, 20):
        compare("knn_regress", blobs.X_train, targets, blobs.X_test[:8], k)
    compare("knn_regress", blobs.X_train, targets, blobs.X_train[:3], 4)


def test_integer_targets(compare, blobs, targets):
    """Gives the exact means, even when the targets are integers."""
    for k in (3, 7):
        compare("knn_regress", blobs.X_train, (10 * targets).astype(int), blobs.X_test[8:14], k)


def test_extremes(compare, blobs, targets):
    """Works for a single new row, and when k is the number of training points."""
    compare("knn_regress", blobs.X_train, targets, blobs.X_test[:1], 4)
    compare("knn_regress", blobs.X_train[:9], targets[:9], blobs.X_test[:3], 9)
