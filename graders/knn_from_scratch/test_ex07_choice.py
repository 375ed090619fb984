import pytest

pytestmark = pytest.mark.exercise("ex07_choice")


def test_choice(compare):
    """Says why one neighbour does not get every training flower right."""
    compare.choice("ex07_choice")
