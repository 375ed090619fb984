import pytest

pytestmark = pytest.mark.exercise("ex08")


def test_k(compare, blobs):
    """Has a row for each k, in order."""
    for k_values in ([1, 4, 25], [3, 7]):
        compare.using(part="k")("accuracy_table", *blobs, k_values)


def test_training_accuracy(compare, blobs):
    """Scores each model on the training set."""
    for k_values in ([1, 4, 25], [3, 7]):
        compare.using(part="train_accuracy")("accuracy_table", *blobs, k_values)


def test_test_accuracy(compare, blobs):
    """Scores the same model, fitted on the training set only, on the test set."""
    for k_values in ([1, 4, 25], [3, 7]):
        compare.using(part="test_accuracy")("accuracy_table", *blobs, k_values)
