import pytest

from heldout.leakage import add_outliers

exercise = pytest.mark.exercise("ex05")


@exercise
@pytest.mark.weight(3)
def test_curves(compare, rows, example):
    """Draws and splits a sample for each seed, and gives a row per seed and a column per k."""
    example("accuracy_curves(X, y, 20, [1, 9], [3])")
    compare("accuracy_curves", *rows(3000, seed=1), 180, [1, 4, 15], [12, 5])


@exercise
def test_large_sample(compare, rows):
    """Is right for a sample larger than the population, which needs replacement."""
    compare("accuracy_curves", *rows(90, seed=2), 203, [3, 20], [7])


@exercise
def test_scaling(compare, rows):
    """Is right with an outlier among the validation rows, which the scaler must not see."""
    X, y = rows(400, seed=3)
    # Seed 31 puts this row among its validation rows only.
    compare("accuracy_curves", add_outliers(X, rows=[7]), y, 160, [5, 9], [31, 2, 40])


@pytest.mark.exercise("ex05_choice")
def test_choice(compare):
    """Says what larger samples do to the curves."""
    compare.choice("ex05_choice")
