"""Hidden inputs. Every feature is continuous, so no two distances tie."""

import numpy as np
import pytest


@pytest.fixture(scope="session")
def draw():
    """Makes seeded samples of two unequal, overlapping classes, with features on three scales."""

    def sample(rows, seed):
        rng = np.random.default_rng(seed)
        y = (rng.random(rows) < 0.6).astype(int)
        return (rng.normal(size=(rows, 3)) + np.outer(y, [1.4, 1.0, 0.6])) * [0.5, 2, 4], y

    return sample


@pytest.fixture
def compare(compare):
    names = {
        "fair_search[0]": "the best k",
        "fair_search[1]": "the validation accuracy",
        "fair_search[2]": "the test accuracy",
        "tune_and_refit[0]": "the best k",
        "search_k_and_p[0]": "the best k",
        "search_k_and_p[1]": "the best p",
        "search_k_and_p[2]": "the table",
    }
    return compare.using(names=names)
