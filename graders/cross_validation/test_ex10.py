import pytest

READY_MADE = ("cross_val_score", "cross_validate", "cross_val_predict", "GridSearchCV")
pytestmark = [pytest.mark.exercise("ex10"), pytest.mark.forbid(*READY_MADE)]


@pytest.fixture(scope="session")
def cases(draw):
    """Folds of unequal size, so that the mean of their scores is not the share of rows right."""
    return [(*draw(47, 11), 3, 4), (*draw(53, 12), 9, 6)]


def test_scores(compare, cases, example):
    """Gives one accuracy for each unshuffled fold."""
    example("knn_cross_validation(X, y, 3, 4)", part=0)
    for case in cases:
        compare.using(part=0)("knn_cross_validation", *case)


def test_mean(compare, cases):
    """Gives their mean, with each fold counted once."""
    for case in cases:
        compare.using(part=1)("knn_cross_validation", *case)
