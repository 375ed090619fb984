import numpy as np
import pytest

pytestmark = [pytest.mark.exercise("ex04"), pytest.mark.forbid("sklearn", "scipy")]


def test_shares(compare):
    """Gives each class its share of the votes, and 0 to a class with none."""
    compare("class_probabilities", np.array([1, 0, 1, 2, 1, 0, 1]), np.arange(3))
    compare("class_probabilities", np.array([2, 0, 0, 2, 0]), np.arange(4))


def test_order_of_classes(compare):
    """Gives the shares in the order of `classes`, whatever the labels are."""
    compare("class_probabilities", np.array([7, -1, 7, 7, 30, 30]), np.array([30, -1, 7]))
    compare("class_probabilities", np.array(["oak", "ash", "oak"]), np.array(["oak", "elm", "ash"]))


def test_winner(compare):
    """Returns the label with the most votes."""
    for labels in ([0, 3, 1, 3, 3, 1], [2, 0, 0, 1, 0, 2, 1], [5, 4, 9, 9, 4, 1, 4], [6]):
        compare("majority_vote", np.array(labels))


def test_any_labels(compare):
    """Counts votes for strings and negative numbers too."""
    compare("majority_vote", np.array([1, -1, -1, 1, -1]))
    compare("majority_vote", np.array(["ash", "oak", "elm", "oak"]))


def test_ties(compare):
    """Gives a tied vote to the smallest of the tied labels."""
    for labels in ([8, 7, 9], [5, 3, 0, 3, 5], [1, 4, 4, 1], [8, 8, 7, 7]):
        compare("majority_vote", np.array(labels))
