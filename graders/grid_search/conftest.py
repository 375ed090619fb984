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
