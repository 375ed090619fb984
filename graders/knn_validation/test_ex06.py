import numpy as np
import pytest

exercise = pytest.mark.exercise("ex06")
# Rounding is charged once, by the check of the whole table.
ROUNDED = 0.0051


def curves(seeds, k_count):
    return np.random.default_rng(seeds).uniform(0.6, 1, size=(seeds, k_count))


@exercise
def test_means(compare, example):
    """Gives each k the mean of its accuracies over the seeds."""
    example(
        "summarise_curves(np.array([[0.9, 0.6], [0.7, 0.5]]), [3, 8])", part="mean", atol=ROUNDED
    )
    compare.using(part="mean", atol=ROUNDED)("summarise_curves", curves(4, 4), [2, 3, 10, 45])


@exercise
def test_spreads(compare):
    """Gives each k the sample standard deviation of its accuracies."""
    compare.using(part="std", atol=ROUNDED)("summarise_curves", curves(5, 5), [1, 6, 7, 30, 200])


@exercise
@pytest.mark.weight(2)
def test_table(compare):
    """Gives the whole table, unrounded, for any number of seeds and of k."""
    compare("summarise_curves", curves(7, 3), [4, 9, 60])
    compare("summarise_curves", curves(2, 6), [1, 2, 8, 13, 21, 100])
    compare("summarise_curves", curves(3, 1), [11])


@pytest.mark.exercise("ex06_choice")
def test_choice(compare):
    """Says what happens to the accuracy for very large k."""
    compare.choice("ex06_choice")
