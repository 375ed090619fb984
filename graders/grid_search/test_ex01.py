import pytest

pytestmark = pytest.mark.exercise("ex01")


@pytest.mark.weight(2)
def test_scores(compare, draw, example):
    """Gives the held-out accuracy for each k."""
    example("holdout_scores(X, y, X_new, y_new, [1, 3, 5])")
    compare("holdout_scores", *draw(70, 1), *draw(43, 2), [1, 4, 9, 30])
    compare("holdout_scores", *draw(50, 3), *draw(31, 4), [7])


def test_order(compare, draw):
    """Gives the accuracies in the order of `k_values`."""
    compare("holdout_scores", *draw(70, 1), *draw(43, 2), [30, 1, 9])
    compare("holdout_scores", *draw(50, 3), *draw(31, 4), [15, 2])
