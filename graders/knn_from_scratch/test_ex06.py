import pytest

from heldout.leakage import add_outliers

pytestmark = [pytest.mark.exercise("ex06"), pytest.mark.forbid("sklearn", "scipy")]


def test_training_set(compare, blobs, example):
    """Gives each training column mean 0 and standard deviation 1."""
    example("standardise(X, X_new)", part=0)
    for rows in (6, 25):
        compare.using(part=0)("standardise", blobs.X_train[:rows], blobs.X_test[:5])


def test_test_set(compare, blobs):
    """Scales the test set with the training set's numbers, even a single row."""
    for rows in (5, 1):
        compare.using(part=1)("standardise", blobs.X_train[:25], blobs.X_test[:rows])


def test_no_leak(compare, blobs):
    """An outlier in the test set changes only its own row."""
    X_train, X_test = blobs.X_train[:12], blobs.X_test[:8]
    compare.using(part=0).unaffected(
        "standardise",
        (X_train, X_test),
        (X_train, add_outliers(X_test)),
        because="Your scaled training set changed when only the test set changed.",
    )
    compare("standardise", blobs.X_train[:20], add_outliers(X_test))
