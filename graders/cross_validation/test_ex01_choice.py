import pytest

pytestmark = pytest.mark.exercise("ex01_choice")


def test_choice(compare):
    """Tells regression, classification and clustering apart."""
    compare.choice("ex01_choice")
