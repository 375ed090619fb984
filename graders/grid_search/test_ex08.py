import pytest
from sklearn.model_selection import KFold

from heldout.leakage import add_outliers, flip_labels

pytestmark = pytest.mark.exercise("ex08")

SEEDS = [29, 28]  # each has one best k, with outliers or without
SEARCH = [1, 5, 13], KFold(3, shuffle=True, random_state=4)


def test_best_k(compare, draw):
    """Chooses k by cross-validating on the training set."""
    for seed in SEEDS:
        compare.using(part=0)("fair_search", *draw(70, seed), *draw(45, 1), *SEARCH)


def test_test_set_has_no_say(compare, draw):
    """The test set has no say in the choice of k or in its validation accuracy."""
    X_test, y_test = draw(45, 1)
    for part, seed in enumerate(SEEDS):
        compare.using(part=part).unaffected(
            "fair_search",
            (*draw(70, seed), X_test, y_test, *SEARCH),
            (*draw(70, seed), add_outliers(X_test), flip_labels(y_test), *SEARCH),
            because="Your search found something else when only the test set changed.",
        )


def test_scaling_inside_the_folds(compare, draw):
    """Gives the validation accuracy, with each fold scaled by its own training rows."""
    for seed in SEEDS:
        X_train, y_train = draw(70, seed)
        compare.using(part=1)("fair_search", add_outliers(X_train), y_train, *draw(45, 1), *SEARCH)


def test_test_accuracy(compare, draw, example):
    """Scores the test set with a scaler and a model that were fitted on the training set."""
    example("fair_search(X, y, X_new, y_new, [3], StratifiedKFold(4))", part=2)
    X_test, y_test = draw(90, 1)
    for seed in SEEDS:
        compare.using(part=2)("fair_search", *draw(70, seed), add_outliers(X_test), y_test, *SEARCH)
