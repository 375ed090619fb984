import pytest

pytestmark = pytest.mark.exercise("ex06")
GRIDS = [
    {"weights": ["uniform", "distance"], "n_neighbors": [9, 1, 5]},
    {"p": [1, 2, 3], "weights": ["uniform", "distance"], "leaf_size": [30], "n_neighbors": [4, 2]},
    {"n_neighbors": [2, 4, 8, 16]},
]


def test_two_names(compare):
    """Lists the combinations of two settings, with the last changing fastest."""
    compare("candidates", GRIDS[0])
    compare("candidates", {"leaf_size": [10, 40, 20], "p": [3, 1]})


def test_any_number_of_names(compare):
    """Lists the combinations of one setting, or of many."""
    for grid in GRIDS[1:]:
        compare("candidates", grid)


@pytest.mark.weight(2)
def test_count(compare):
    """Counts a fit for each candidate in each fold, and the refit."""
    for grid, n_folds in zip(GRIDS, [10, 3, 7], strict=True):
        compare("count_fits", grid, n_folds)
