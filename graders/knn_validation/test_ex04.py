import pytest

from heldout.leakage import add_outliers, flip_labels

pytestmark = pytest.mark.exercise("ex04")

K_VALUES = [4, 7, 13, 22]
# With seed 4496, k = 7 and k = 22 tie. The second grid keeps a constant from passing.
TIED_THEN_NOT = [K_VALUES, [13, 22]]


@pytest.fixture
def study(rows):
    """Draws the training, validation and test rows, as six arrays."""
    return lambda seed: (*rows(70, seed), *rows(41, seed + 1), *rows(53, seed + 2))


@pytest.mark.weight(2)
def test_holdout(compare, study, example):
    """best_k_on_holdout fits on the training rows, and picks the best k on the held-out rows."""
    example("best_k_on_holdout(X, y, X_new, y_new, [1, 3, 5])")
    compare("best_k_on_holdout", *study(38)[:4], K_VALUES)


def test_holdout_tie(compare, study):
    """best_k_on_holdout finds the best k, and the smallest of them on a tie."""
    for k_values in TIED_THEN_NOT:
        compare.using(part=0)("best_k_on_holdout", *study(4496)[:4], k_values)


def test_holdout_scaling(compare, study):
    """best_k_on_holdout is right with an outlier held out, which the scaler must not see."""
    X_train, y_train, X_hold, y_hold, _, _ = study(38)
    compare("best_k_on_holdout", X_train, y_train, add_outliers(X_hold), y_hold, [1, 5, 9])


@pytest.mark.weight(2)
def test_study(compare, study):
    """select_then_test chooses k on the validation rows, refits, and scores on the test rows."""
    compare("select_then_test", *study(38), K_VALUES)


def test_study_tie(compare, study):
    """select_then_test finds the best k, and the smallest of them on a tie."""
    for k_values in TIED_THEN_NOT:
        compare.using(part=0)("select_then_test", *study(4496), k_values)


def test_test_labels_have_no_say(compare, study):
    """The test labels have no say in the choice of k."""
    for seed, k_values in [(44, [6, 11, 27]), (50, [8, 15])]:
        *rest, y_test = study(seed)
        compare.using(part=0).unaffected(
            "select_then_test",
            (*rest, y_test, k_values),
            (*rest, flip_labels(y_test), k_values),
            because="Your k changed when only the test labels changed.",
        )


def test_study_scaling(compare, study):
    """select_then_test is right with outliers in the rows that a scaler must not see."""
    X_train, y_train, X_val, y_val, X_test, y_test = study(27)
    X_val, X_test = add_outliers(X_val, column=0), add_outliers(X_test, column=1)
    compare("select_then_test", X_train, y_train, X_val, y_val, X_test, y_test, K_VALUES)
