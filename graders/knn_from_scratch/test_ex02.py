import pytest

pytestmark = [pytest.mark.exercise("ex02"), pytest.mark.forbid("sklearn", "scipy")]


def test_default_order(compare, blobs, example):
    """Gives Euclidean distances when p is left out, with a row for each point of A."""
    example("distance_matrix(X_new, X)")
    compare("distance_matrix", blobs.X_test[:3], blobs.X_train[:5])
    compare("distance_matrix", blobs.X_test[:4], blobs.X_train[:4])


def test_other_orders(compare, blobs):
    """Gives the distances of the order p that it is given."""
    for p in (1, 3, 1.5):
        compare("distance_matrix", blobs.X_test[:6], blobs.X_train[:2], p)


def test_one_point(compare, blobs):
    """Gives the right 2-D table when A or B has just one point."""
    compare("distance_matrix", blobs.X_test[:1], blobs.X_train[:3])
    compare("distance_matrix", blobs.X_test[:3], blobs.X_train[:1])
