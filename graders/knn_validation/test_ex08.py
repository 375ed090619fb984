import pytest
from sklearn.model_selection import (
    KFold,
    PredefinedSplit,
    ShuffleSplit,
    StratifiedKFold,
    TimeSeriesSplit,
)

from heldout.leakage import add_outliers

exercise = pytest.mark.exercise("ex08")
by_hand = pytest.mark.forbid("GridSearchCV")


@exercise
def test_folds(compare, rows, example):
    """fold_indices gives the training and validation positions of that fold, counted from 0."""
    example("fold_indices(StratifiedKFold(4), X, y, 1)")
    splitter = KFold(4, shuffle=True, random_state=5)
    for fold in [2, 0, 3]:
        compare("fold_indices", splitter, *rows(22, seed=1), fold)


@exercise
def test_other_splitters(compare, rows):
    """fold_indices works for any splitter, and keeps its order of the positions."""
    compare("fold_indices", StratifiedKFold(3, shuffle=True, random_state=8), *rows(25, seed=2), 1)
    compare("fold_indices", TimeSeriesSplit(5), *rows(19, seed=3), 2)
    compare("fold_indices", ShuffleSplit(3, test_size=0.3, random_state=1), *rows(17, seed=4), 1)


@exercise
@by_hand
@pytest.mark.weight(2)
def test_tables(compare, rows):
    """manual_grid_search gives the best k and both tables, with a row per k."""
    compare(
        "manual_grid_search", *rows(71, seed=5), [3, 10], KFold(3, shuffle=True, random_state=2)
    )


@exercise
@by_hand
@pytest.mark.weight(2)
def test_best_k(compare, rows):
    """manual_grid_search picks the k with the best mean validation score, the smallest on a tie."""
    best_k = compare.using(part="best_k")
    splitter = StratifiedKFold(4, shuffle=True, random_state=3)
    best_k("manual_grid_search", *rows(82, seed=233), [2, 7, 15], splitter)
    # k = 11 and k = 13 have the same score in each fold, so their means are equal as floats too.
    splitter = KFold(3, shuffle=True, random_state=4)
    best_k("manual_grid_search", *rows(60, seed=59), [4, 11, 13], splitter)
    # With folds of 12 and 30 rows, a mean over the rows picks another k than one over the folds.
    splitter = PredefinedSplit([0] * 12 + [1] * 30)
    splitter.n_splits = 2  # as the lesson's splitters have
    best_k("manual_grid_search", *rows(42, seed=34), [1, 5], splitter)


@exercise
@by_hand
@pytest.mark.weight(2)
def test_scaling(compare, rows):
    """manual_grid_search is right with an outlier held out, which the scaler must not see."""
    X, y = rows(90, seed=4)
    splitter = ShuffleSplit(3, train_size=0.5, test_size=0.3, random_state=6)
    _, validation_rows = next(splitter.split(X))
    X = add_outliers(X, rows=validation_rows[:1])
    compare.using(part="test_scores")("manual_grid_search", X, y, [1, 6], splitter)


@pytest.mark.exercise("ex08_choice")
def test_choice(compare):
    """Finds a column of the validation scores in cv_results_."""
    compare.choice("ex08_choice")
