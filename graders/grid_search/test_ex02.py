import pytest

pytestmark = pytest.mark.exercise("ex02")


def test_clear_winner(compare):
    """Returns the k with the highest score, however narrowly it wins."""
    compare("pick_k", [3, 9, 27, 81], [0.61, 0.7, 0.74, 0.73])
    compare("pick_k", [5, 10, 15], [0.8, 0.9004, 0.9001], prefer="largest")
    compare("pick_k", [5, 10, 15], [0.8, 0.9001, 0.9004], prefer="smallest")
    compare("pick_k", [7], [0.0])


def test_smallest(compare):
    """Gives a tie to the smallest k by default."""
    compare("pick_k", [1, 5, 11, 21, 31], [0.7, 0.85, 0.8, 0.85, 0.85])
    compare("pick_k", [4, 8, 12], [0.5, 0.5, 0.5], prefer="smallest")


def test_largest(compare):
    """Gives a tie to the largest k when `prefer` is "largest"."""
    compare("pick_k", [1, 5, 11, 21, 31], [0.85, 0.85, 0.8, 0.85, 0.7], prefer="largest")
    compare("pick_k", [4, 8, 12], [0.5, 0.5, 0.5], prefer="largest")


def test_any_order(compare):
    """Is right for k in any order: the size of k settles a tie, and not its place."""
    for prefer in ("smallest", "largest"):
        compare("pick_k", [15, 40, 6, 1, 25, 9], [0.9, 0.6, 0.9, 0.7, 0.9, 0.9], prefer=prefer)
