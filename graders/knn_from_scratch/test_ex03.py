import numpy as np
import pytest

pytestmark = [pytest.mark.exercise("ex03"), pytest.mark.forbid("sklearn", "scipy")]

# On some processors `np.argpartition` happens to sort a few hundred values.
MANY = np.random.default_rng(13).normal(size=(3000, 2)), np.zeros(2), 900


def test_indices(compare, blobs, example):
    """Gives the rows of the k nearest points, nearest first."""
    example("nearest_neighbours(X, np.array([3.0, 40.0]), 3)", part=0)
    for x, k in zip(blobs.X_test, [7, 1, 40], strict=False):
        compare.using(part=0)("nearest_neighbours", blobs.X_train, x, k)
    compare.using(part=0)("nearest_neighbours", *MANY)


def test_distances(compare, blobs):
    """Gives their Euclidean distances, in the same order."""
    for x, k in zip(blobs.X_test, [7, 1, 40], strict=False):
        compare.using(part=1)("nearest_neighbours", blobs.X_train, x, k)
    compare.using(part=1)("nearest_neighbours", *MANY)


def test_training_point(compare, blobs):
    """Is right when x equals a training point, which is then its nearest neighbour."""
    for row in (17, 60):
        compare("nearest_neighbours", blobs.X_train, blobs.X_train[row], 3)


def test_every_row(compare, blobs):
    """Works when k is the number of training points."""
    for k in (6, 9):
        compare("nearest_neighbours", blobs.X_train[:k], blobs.X_test[5], k)
