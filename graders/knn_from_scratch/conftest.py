"""Hidden inputs. Every feature is continuous, so no two distances tie."""

from typing import NamedTuple

import numpy as np
import pytest


class Split(NamedTuple):
    X_train: np.ndarray
    y_train: np.ndarray
    X_test: np.ndarray
    y_test: np.ndarray


@pytest.fixture(scope="session")
def blobs():
    """Three overlapping classes of unequal size, in four features on different scales."""
    rng = np.random.default_rng(11)
    y = rng.choice(3, size=130, p=[0.25, 0.45, 0.3])
    X = (rng.normal(size=(3, 4))[y] * 0.6 + rng.normal(size=(130, 4))) * [1, 2, 0.5, 3] + [
        0,
        4,
        -2,
        1,
    ]
    return Split(X[:90], y[:90], X[90:], y[90:])


@pytest.fixture(scope="session")
def pairs():
    """Pairs of points in 1, 3 and 7 dimensions, with differences of both signs."""
    rng = np.random.default_rng(12)
    return [(np.array([-2.5]), np.array([0.75])), *(rng.normal(0, 3, (2, d)) for d in (3, 7))]


@pytest.fixture
def compare(compare):
    names = {
        "nearest_neighbours[0]": "the array of indices",
        "nearest_neighbours[1]": "the array of distances",
        "standardise[0]": "the scaled training set",
        "standardise[1]": "the scaled test set",
    }
    return compare.using(names=names)
