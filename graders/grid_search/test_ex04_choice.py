import pytest

pytestmark = pytest.mark.exercise("ex04_choice")


def test_choice(compare):
    """Says what to report after a search."""
    compare.choice("ex04_choice")
