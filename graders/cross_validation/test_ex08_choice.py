import pytest

pytestmark = pytest.mark.exercise("ex08_choice")


def test_choice(compare):
    """Says what a better KMeans score does and does not show."""
    compare.choice("ex08_choice")
