import numpy as np
import pytest

pytestmark = pytest.mark.exercise("ex09")

SCORES = np.random.default_rng(10).binomial(30, 0.8, size=24) / 30


@pytest.mark.weight(2)
def test_full_groups(compare, example):
    """Gives the sample standard deviation of the means of consecutive groups."""
    example("spread_of_means(np.array([0.5, 0.7, 0.9, 0.8, 0.6, 0.2]), 2)")
    for group_size in (4, 12, 1):
        compare("spread_of_means", SCORES, group_size)


def test_leftovers(compare):
    """Is right when scores are left over at the end, which are dropped."""
    for group_size in (5, 7):
        compare("spread_of_means", SCORES, group_size)
