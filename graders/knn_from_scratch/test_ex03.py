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


def test_training_point(student, compare, blobs):
    """Is right when x equals a training point, and when points are equally far away."""
    for row in (17, 60):
        compare("nearest_neighbours", blobs.X_train, blobs.X_train[row], 3)
    indices, _ = student.nearest_neighbours(np.array([[1.0], [9], [-1], [1]]), np.zeros(1), 3)
    compare.values(sorted(indices), [0, 2, 3], "The sorted list of indices")


def test_every_row(compare, blobs):
    """Works when k is the number of training points."""
    for k in (6, 9):
        compare("nearest_neighbours", blobs.X_train[:k], blobs.X_test[5], k)
