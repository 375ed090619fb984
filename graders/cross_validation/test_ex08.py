import pytest

pytestmark = [pytest.mark.exercise("ex08"), pytest.mark.forbid("sklearn", "scipy")]


@pytest.mark.weight(2)
def test_nearest_centres(compare, draw, example):
    """Gives minus the sum of squared distances to the nearest centres."""
    example("kmeans_score(X, np.array([[1.0, 20.0], [6.0, 60.0]]))")
    X, _ = draw(30, 8)
    compare("kmeans_score", X[:20], X[20:23])
    compare("kmeans_score", X[:5, :2], X[20:, :2])


def test_one_centre(compare, draw):
    """Works with a single centre."""
    X, _ = draw(30, 9)
    compare("kmeans_score", X[:12], X[12:13])
    compare("kmeans_score", X[:1], X[1:2])
