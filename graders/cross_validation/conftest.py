"""Hidden inputs. Every feature is continuous, so no two distances tie."""

import numpy as np
import pytest
from scipy.stats import binom


@pytest.fixture(scope="session")
def draw():
    """Makes seeded samples of two unequal, overlapping classes, with features on four scales."""

    def sample(rows, seed):
        rng = np.random.default_rng(seed)
        y = (rng.random(rows) < 0.6).astype(int)
        return (rng.normal(size=(rows, 4)) + np.outer(y, [1.4, 1, 0.8, 0.5])) * [0.5, 1, 2, 4], y

    return sample


@pytest.fixture(scope="session")
def plausible():
    """Whether so many successes could come from independent trials with that chance.

    It is wrong about a right answer at most once in 100 million, and a submission faces it
    fewer than 30 times.
    """

    def is_plausible(successes, trials, chance):
        low, high = binom.interval(1 - 1e-8, trials, chance)
        return low <= successes <= high

    return is_plausible


@pytest.fixture
def compare(compare):
    names = {
        "kfold_indices[{}][0]": "the training part of fold {}",
        "kfold_indices[{}][1]": "the validation part of fold {}",
        "membership[{}]": "the row for split {}",
        "knn_cross_validation[0]": "the list of scores",
        "knn_cross_validation[1]": "the mean",
    }
    return compare.using(names=names)
