import pytest

pytestmark = [pytest.mark.exercise("ex03"), pytest.mark.forbid("sklearn", "scipy")]


@pytest.mark.weight(2)
def test_equal_folds(compare):
    """Validates on each block of rows in turn, and trains on the rest."""
    compare("kfold_indices", 12, 3)
    compare("kfold_indices", 8, 2)


@pytest.mark.weight(2)
def test_unequal_folds(compare):
    """Gives the right folds when rows are left over: the first folds get one each."""
    for n, n_folds in [(11, 4), (13, 3), (37, 5)]:
        compare("kfold_indices", n, n_folds)


def test_a_fold_for_each_row(compare):
    """Works when there are as many folds as rows."""
    for n in (4, 2):
        compare("kfold_indices", n, n)
