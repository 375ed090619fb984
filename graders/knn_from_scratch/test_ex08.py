import pytest

pytestmark = pytest.mark.exercise("ex08")


def test_k(compare, blobs, example):
    """Has a row for each k, in order."""
    example("accuracy_table(X, y, X_new, y_new, [1, 3])", part="k")
    for k_values in ([1, 4, 25], [3, 7]):
        compare.using(part="k")("accuracy_table", *blobs, k_values)


def test_training_accuracy(compare, blobs, example):
    """Scores each model on the training set."""
    example("accuracy_table(X, y, X_new, y_new, [1, 3])", part="train_accuracy")
    for k_values in ([1, 4, 25], [3, 7]):
        compare.using(part="train_accuracy")("accuracy_table", *blobs, k_values)


def test_test_accuracy(compare, blobs, example):
    """Scores the same model, fitted on the training set only, on the test set."""
    example("accuracy_table(X, y, X_new, y_new, [1, 3])", part="test_accuracy")
    for k_values in ([1, 4, 25], [3, 7]):
        compare.using(part="test_accuracy")("accuracy_table", *blobs, k_values)
