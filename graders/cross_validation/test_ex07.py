import pytest
from sklearn.model_selection import KFold, ShuffleSplit

pytestmark = pytest.mark.exercise("ex07")


def test_depths(compare, draw, example):
    """Gives the mean of the fold accuracies for each depth, in order."""
    example("depth_scores(X, y, [1, 2], KFold(4))")
    compare("depth_scores", *draw(83, 4), [3, 1, 5], KFold(4, shuffle=True, random_state=3))
    compare("depth_scores", *draw(61, 5), [2], KFold(3))


def test_no_limit(compare, draw):
    """Is right with `None` as a depth, and with any splitter."""
    compare("depth_scores", *draw(150, 6), [None, 2], ShuffleSplit(4, test_size=47, random_state=1))
    compare("depth_scores", *draw(90, 7), [None], ShuffleSplit(2, test_size=41, random_state=2))
