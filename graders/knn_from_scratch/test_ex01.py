import pytest

pytestmark = [pytest.mark.exercise("ex01"), pytest.mark.forbid("sklearn", "scipy")]


def test_euclidean(compare, pairs, example):
    """Gives the Euclidean distance in any number of dimensions."""
    example("euclidean(np.array([1.0, 5.0, 2.0]), np.array([3.0, 2.0, 8.0]))")
    for a, b in reversed(pairs):
        compare("euclidean", a, b)


def test_manhattan(compare, pairs):
    """Gives the Manhattan distance in any number of dimensions."""
    for a, b in reversed(pairs):
        compare("manhattan", a, b)


def test_even_order(compare, pairs):
    """Gives the Minkowski distance for an even p."""
    for (a, b), p in zip(reversed(pairs), [2, 6, 4], strict=True):
        compare("minkowski", a, b, p)


def test_other_orders(compare, pairs):
    """Gives the Minkowski distance for an odd or fractional p."""
    for p in (1, 3, 1.5):
        for a, b in reversed(pairs):
            compare("minkowski", a, b, p)
